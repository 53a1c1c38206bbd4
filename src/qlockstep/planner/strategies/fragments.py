"""Rewrites a circuit as fragments that share no qubit, and links that say how they belong together.

A link is one extra qubit in each of two fragments. Projecting every such pair onto |00> + |11> gives the circuit's
state, divided by the square root of two for each link. A gate runs in one fragment, and borrows the qubits it lacks:

- One that it only reads takes one link. The owner copies the qubit's value to its end; the gate reads the other end,
  which is in |+>. Later gates share the link until the qubit is flipped.
- One that it may flip takes two links, which teleport the qubit there and back.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.gate_table import ROTATIONS, TO_Z_BASIS
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Block, Gates, Prepare
from qlockstep.circuit.modifiers import inverse
from qlockstep.circuit.wires import roles_of
from qlockstep.planner.strategies.partition import Graph

_CHANGES_TO_RZZ = {
    kind: [TO_Z_BASIS[letter] for letter in axis]
    for axis, kind in ROTATIONS.items()
    if len(axis) == 2 and "Z" not in axis
}
# More links than any cut may have.
_UNCUTTABLE = 1000


@dataclass(slots=True)
class Fragment:
    """`ends` gives this fragment's extra qubit for each of its links."""

    qubits: Sequence[int]
    builder: BlockBuilder = field(default_factory=BlockBuilder)
    ends: dict[int, int] = field(default_factory=dict)


def link_graph(body: Block, qubits: set[int]) -> Graph:
    """The links that parting each pair of qubits takes. It is exact for gates on two qubits that share no link."""
    graph: dict[int, Counter[int]] = {qubit: Counter() for qubit in sorted(qubits)}
    readers: defaultdict[int, set[int]] = defaultdict(set)

    def add(first: int, second: int, links: int) -> None:
        graph[first][second] += links
        graph[second][first] += links

    for item in _operations(body):
        if isinstance(item, Prepare):
            for qubit in item.qubits[1:]:
                add(item.qubits[0], qubit, _UNCUTTABLE)
            continue
        flipped, read = roles_of(item)
        for qubit in flipped:
            readers.pop(qubit, None)
        if len(flipped) + len(read) > 1:
            host = _host(flipped, read)
            for qubit in flipped[1:]:
                add(host, qubit, 2)
            for qubit in read:
                if qubit != host and host not in readers[qubit]:
                    readers[qubit].add(host)
                    add(host, qubit, 1)
    return graph


def cut_into(body: Block, partition: Sequence[Sequence[int]], first_extra_qubit: int) -> list[Fragment]:
    """The body holds gates and preparations, and no preparation spans two fragments."""
    cutter = _Cutter(partition, first_extra_qubit)
    for item in _operations(body):
        if isinstance(item, Prepare):
            cutter.home[item.qubits[0]].builder.add(item)
            cutter.forget_copies(item.qubits)
        else:
            cutter.add(item)
    return cutter.fragments


def _operations(body: Block) -> Iterator[Gate | Prepare]:
    """Leaves out global phases, which no expectation sees."""
    for instruction in body:
        if isinstance(instruction, Prepare):
            yield instruction
        elif isinstance(instruction, Gates):
            for gate in instruction.gates:
                if gate.kind in _CHANGES_TO_RZZ:
                    changes = list(map(Gate, _CHANGES_TO_RZZ[gate.kind], zip(gate.targets)))
                    yield from (*changes, gate._replace(kind=GateKind.RZZ), *inverse(changes[::-1]))
                elif gate.targets or gate.controls or gate.open_controls:
                    yield gate


def _host(flipped: Sequence[int], read: Sequence[int]) -> int:
    """The qubit in whose fragment a gate runs."""
    return flipped[0] if flipped else read[-1]


class _Cutter:
    def __init__(self, partition: Sequence[Sequence[int]], first_extra_qubit: int) -> None:
        self.fragments = [Fragment(qubits) for qubits in partition]
        self.home = {qubit: fragment for fragment in self.fragments for qubit in fragment.qubits}
        self._first_extra_qubit = first_extra_qubit
        self._links = 0
        # For each qubit, the ends that hold its present value, by the identity of their fragment.
        self._copies: defaultdict[int, dict[int, int]] = defaultdict(dict)

    def add(self, gate: Gate) -> None:
        flipped, read = roles_of(gate)
        host = self.home[_host(flipped, read)]
        self.forget_copies(flipped)
        borrowed = {qubit: self._copy(qubit, host) for qubit in read if self.home[qubit] is not host}
        borrowed |= {qubit: self._borrow(qubit, host) for qubit in flipped if self.home[qubit] is not host}
        host.builder.gates.append(_renamed(gate, borrowed) if borrowed else gate)

    def forget_copies(self, qubits: Sequence[int]) -> None:
        for qubit in qubits:
            self._copies.pop(qubit, None)

    def _copy(self, qubit: int, host: Fragment) -> int:
        copies, owner = self._copies[qubit], self.home[qubit]
        if id(host) not in copies:
            source, copies[id(host)] = self._link(owner, host)
            owner.builder.gates.append(_cx(qubit, source))
            host.builder.gates.append(Gate(GateKind.H, (copies[id(host)],)))
        return copies[id(host)]

    def _borrow(self, qubit: int, host: Fragment) -> int:
        """Each side makes a Bell pair. The host's gate acts on the half that then goes back."""
        owner = self.home[qubit]
        sent, received = self._link(owner, host)
        returned, guest = self._link(owner, host)
        host.builder.gates += Gate(GateKind.H, (received,)), _cx(received, guest)
        owner.builder.gates += Gate(GateKind.SWAP, (qubit, sent)), Gate(GateKind.H, (returned,)), _cx(returned, qubit)
        return guest

    def _link(self, first: Fragment, second: Fragment) -> tuple[int, int]:
        link, self._links = self._links, self._links + 1
        for fragment in (first, second):
            fragment.ends[link] = self._first_extra_qubit + len(fragment.ends)
        return first.ends[link], second.ends[link]


def _cx(control: int, target: int) -> Gate:
    return Gate(GateKind.X, (target,), (), (control,))


def _renamed(gate: Gate, names: Mapping[int, int]) -> Gate:
    targets, controls, open_controls = (
        tuple(names.get(qubit, qubit) for qubit in role) for role in (gate.targets, gate.controls, gate.open_controls)
    )
    return Gate(gate.kind, targets, gate.values, controls, open_controls)
