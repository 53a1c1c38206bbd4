"""Serves Pauli products from their light cones. Products share a state where that is less work."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.wires import bits_of
from qlockstep.engines import work
from qlockstep.engines.interface import Product, Task
from qlockstep.planner.strategies.cones import Cones, Letter
from qlockstep.planner.strategies.factorized import Factor, Factorized, Strategy

# In work units: tracing one instruction, and placing one letter of one product.
_TRACING = 1.5e5
_PLACING = 6e4
# The masks take about one bit for each letter and instruction.
MAX_TRACED_BITS = 1 << 32


class _Cone(NamedTuple):
    """A mask of qubits in a product, with the masks of their letters and of the wires that those reach."""

    qubits: int
    letters: int
    wires: int


@dataclass(slots=True)
class _Share:
    """Products that one state serves."""

    letters: int = 0
    wires: int = 0
    products: list[Product] = field(default_factory=list)


def tracing_work(task: Task) -> float:
    letters = sum((x | z).bit_count() for x, z in task.products)
    return _TRACING * (task.used.gates + len(task.circuit.body)) + _PLACING * letters


def by_light_cones(whole: Task, serve: Callable[[Task], Strategy]) -> Factorized | None:
    """None if there is too much to trace."""
    flipping = reading = 0
    for x, z in whole.products:
        flipping |= x
        reading |= z & ~x
    letters = [Letter(qubit, flips) for flips, mask in ((True, flipping), (False, reading)) for qubit in bits_of(mask)]
    # Turning the masks around takes a byte for each letter and qubit.
    if len(letters) * (whole.used.gates + len(whole.circuit.body) + 8 * len(whole.used.driven)) > MAX_TRACED_BITS:
        return None
    cones = Cones(whole.before_final_measurements(), letters)
    alone = {
        letter: _Cone(1 << letter.qubit, 1 << bit, wires)
        for bit, (letter, wires) in enumerate(zip(letters, cones.wires_of_letter, strict=True))
    }

    cone_of: dict[Product, _Cone] = {}
    pieces: list[list[Product]] = []
    for x, z in whole.products:
        own = _disjoint([alone[Letter(qubit, bool(x >> qubit & 1))] for qubit in bits_of(x | z)])
        pieces.append([(x & cone.qubits, z & cone.qubits) for cone in own])
        cone_of.update(zip(pieces[-1], own, strict=True))

    tasks: list[Task] = []
    place_of: dict[Product, Factor] = {}
    for share in _shares(cone_of, cones, is_mixed=whole.used.is_noisy):
        body = cones.body(share.letters, bits_of(share.wires))
        used = footprint(body)
        # A qubit whose gates all commute with the product is still 0, but the state must have it.
        used.driven.update(qubit for x, z in share.products for qubit in bits_of(x | z))
        place_of.update((product, (len(tasks), index)) for index, product in enumerate(share.products))
        circuit = Circuit(whole.circuit.num_qubits, (), body)
        tasks.append(
            Task(circuit, used, products=share.products, trajectories=whole.trajectories, has_final_measurements=False)
        )
        tasks[-1].gradient_rows, tasks[-1].cuts = whole.gradient_rows_of(body, share.products), whole.cuts
    return Factorized(whole, tasks, list(map(serve, tasks)), [[place_of[piece] for piece in own] for own in pieces])


def _disjoint(cones: list[_Cone]) -> list[_Cone]:
    """Merges the cones that share a wire. The means on those that remain multiply."""
    apart: list[_Cone] = []
    covered = 0
    for qubits, letters, wires in cones:
        if wires & covered:
            for other in [other for other in apart if other.wires & wires]:
                apart.remove(other)
                qubits, letters, wires = qubits | other.qubits, letters | other.letters, wires | other.wires
        apart.append(_Cone(qubits, letters, wires))
        covered |= wires
    return apart


def _shares(cone_of: dict[Product, _Cone], cones: Cones, is_mixed: bool) -> list[_Share]:
    """From the widest cone down, each product joins the overlapping share that grows least, if that beats a new one."""
    gates_per_qubit = cones.elements / max(cones.qubits.bit_length(), 1)

    def work_of(wires: int, products: int) -> float:
        qubits = (wires & cones.qubits).bit_count()
        # A mixed state has two bits of index for each qubit.
        return work.state_work(qubits << is_mixed, gates_per_qubit * qubits, products, products)

    shares: list[_Share] = []
    latest_on_wire: dict[int, _Share] = {}
    for product, cone in sorted(cone_of.items(), key=lambda item: -item[1].wires.bit_count()):
        chosen, least = _Share(), work_of(cone.wires, 1)
        rest = cone.wires
        while rest:
            bit = rest.bit_length() - 1
            rest ^= 1 << bit
            if share := latest_on_wire.get(bit):
                rest &= ~share.wires
                count = len(share.products)
                if (extra := work_of(share.wires | cone.wires, count + 1) - work_of(share.wires, count)) < least:
                    chosen, least = share, extra
        if not chosen.products:
            shares.append(chosen)
        latest_on_wire.update(dict.fromkeys(bits_of(cone.wires & ~chosen.wires), chosen))
        chosen.letters |= cone.letters
        chosen.wires |= cone.wires
        chosen.products.append(product)
    return shares
