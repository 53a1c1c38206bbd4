"""Turns Aer's form of an error, a choice among small circuits, into channels."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import channels
from qlockstep.circuit.channels import MAX_TRANSFER_QUBITS, Channel, PauliMixture, channel_of
from qlockstep.circuit.gates import Gate, GateKind, channel_gate, channel_in
from qlockstep.circuit.modifiers import moved
from qlockstep.circuit.precise import matrix_of
from qlockstep.circuit.wires import bits_of
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import ABSOLUTE_TOLERANCE
from qlockstep.readers.noise.operations import Operation, gates_of, pauli_masks
from qlockstep.readers.noise.relaxation import decayed

Steps: TypeAlias = tuple[tuple[Operation, tuple[int, ...]], ...]


class Term(NamedTuple):
    """Each step is an operation and its qubits. `weight` is a probability, or a rate."""

    weight: float
    steps: Steps


def mixture(terms: Sequence[Term], width: int) -> list[Gate]:
    """One of the terms acts."""
    total = _checked_total(term.weight for term in terms)
    terms = [Term(weight / total, steps) for weight, steps in terms if weight > 0]
    if len(terms) == 1:
        return [gate for operation, qubits in terms[0].steps for gate in moved(gates_of(operation), qubits)]
    products = []
    for term in terms:
        if (product := _product(term.steps)) is None:
            channel = channel_of(_Summer(width).transfer(terms))
            return [channel_gate(channel, tuple(range(width)))] if channel else []
        products.append((product, term.weight))
    return _pauli_gates(products)


def lindblad(terms: Sequence[Term]) -> list[Gate]:
    """Each term is a Pauli product, which acts at its rate whatever the others do."""
    gates = []
    for rate, steps in terms:
        if (product := _product(steps)) is None:
            raise CircuitError("a generator is no Pauli product.")
        if not rate >= -ABSOLUTE_TOLERANCE:
            raise CircuitError(f"a rate is {rate:g}, which no channel has. Sample an inverse channel as circuits.")
        gates += _pauli_gates([(product, decayed(2 * rate) / 2)])
    return gates


def as_one_channel(gates: list[Gate]) -> Channel | None:
    """For gates and channels that are all on one qubit."""
    if len(gates) == 1 and gates[0].kind == GateKind.CHANNEL:
        return channel_in(gates[0])
    return channel_of(_transfer(moved(gates, defaultdict(int)), 1)) if gates else None


def _checked_total(probabilities: Iterable[float]) -> float:
    listed = list(probabilities)
    if not all(-ABSOLUTE_TOLERANCE <= probability < 2 for probability in listed):
        raise CircuitError("a probability is not from 0 to 1.")
    if abs((total := math.fsum(listed)) - 1) > ABSOLUTE_TOLERANCE:
        raise CircuitError(f"the probabilities add up to {total:.12g}, not 1, so the trace is not preserved.")
    return total


def _product(steps: Steps) -> tuple[int, int] | None:
    """The X mask and the Z mask, if all steps are Paulis."""
    x = z = 0
    for operation, qubits in steps:
        if (masks := pauli_masks(operation)) is None:
            return None
        for place, qubit in enumerate(qubits):
            x ^= (masks[0] >> place & 1) << qubit
            z ^= (masks[1] >> place & 1) << qubit
    return x, z


@lru_cache(maxsize=1024)
def _cached_number(steps: Steps) -> int:
    return channels.pauli_number(*_product(steps) or (0, 0))


def _pauli_number(steps: Steps) -> int | None:
    for operation, _ in steps:
        if operation.name != "pauli":
            return None
    return _cached_number(steps)


def _pauli_gates(products: Iterable[tuple[tuple[int, int], float]]) -> list[Gate]:
    """A channel on just the qubits that the products touch."""
    weights: defaultdict[tuple[int, int], float] = defaultdict(float)
    touched = 0
    for (x, z), weight in products:
        if weight > 0 and x | z:
            weights[x, z] += weight
            touched |= x | z
    qubits = tuple(sorted(bits_of(touched)))

    def packed(mask: int) -> int:
        return sum((mask >> qubit & 1) << place for place, qubit in enumerate(qubits))

    paulis = tuple((packed(x), packed(z)) for x, z in weights)
    return [channel_gate(PauliMixture(len(qubits), paulis, tuple(weights.values())), qubits)] if qubits else []


class _Summer:
    """Errors that are composed have a term for each choice in each part, so most terms end as others do."""

    def __init__(self, width: int) -> None:
        if width > MAX_TRANSFER_QUBITS:
            raise CircuitError(
                f"only a mixture of Paulis may have more than {MAX_TRANSFER_QUBITS} qubits, and this one has {width}. "
                "Split it into errors on fewer qubits."
            )
        self._width = width
        self._transfers: dict[Operation, NDArray[np.float64]] = {}

    def transfer(self, terms: Sequence[tuple[float, Steps]]) -> NDArray[np.float64]:
        paulis = [0.0] * 4**self._width
        by_last_step: defaultdict[Any, list[tuple[float, Steps]]] = defaultdict(list)
        for weight, steps in terms:
            if (number := _pauli_number(steps)) is None:
                by_last_step[steps[-1]].append((weight, steps[:-1]))
            else:
                paulis[number] += weight
        total = np.diag(channels.with_signs(np.array(paulis), self._width) if any(paulis) else paulis)
        for (operation, qubits), starts in by_last_step.items():
            before = self.transfer(starts)
            if pauli_masks(operation) == (0, 0):
                total += before
                continue
            if operation not in self._transfers:
                self._transfers[operation] = _transfer(gates_of(operation), len(qubits))
            total += channels.followed_by(before, self._transfers[operation], qubits)
        return total


def _transfer(gates: list[Gate], width: int) -> NDArray[np.float64]:
    if len(gates) == 1 and gates[0].kind == GateKind.CHANNEL and gates[0].targets == tuple(range(width)):
        return channel_in(gates[0]).matrix
    total = np.eye(4**width)
    for gate in gates:
        if gate.kind == GateKind.CHANNEL:
            total = channels.followed_by(total, channel_in(gate).matrix, gate.targets)
        elif gate.kind == GateKind.MATRIX and not gate.controls and not gate.open_controls:
            total = channels.followed_by(total, channels.transfer_of_kraus([np.asarray(gate.values)]), gate.targets)
        else:
            unitary = np.array(matrix_of([gate], width).tolist(), np.complex128)
            total = channels.followed_by(total, channels.transfer_of_kraus([unitary]), range(width))
    return total
