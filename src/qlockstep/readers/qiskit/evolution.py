"""Reads a PauliEvolutionGate as exp(-i t H) itself, never as a product formula that only approximates it."""

from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any

from qiskit.circuit.library import HamiltonianGate
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from qlockstep.circuit.gate_table import ROTATIONS, TO_Z_BASIS
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.modifiers import inverse
from qlockstep.circuit.observables import PauliTerm
from qlockstep.circuit.open_angles import OpenAngle, ValueNeededError
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.observables import pauli_terms

MAX_EXPONENTIAL_QUBITS = 10


def evolution_gates(gate: Any, read_angle: Callable[[Any], float]) -> list[Gate] | Any:
    """Rotations if the terms commute, or else a Qiskit gate whose matrix is the exponential."""
    time = read_angle(gate.time)
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    try:
        terms = [term for part in parts for term in pauli_terms(part, gate.num_qubits) if term.coefficient]
    except RequestError as error:
        raise CircuitError(str(error)) from None
    if any(term.coefficient.imag for term in terms):
        raise CircuitError("the operator has complex coefficients, so its evolution is not unitary.")
    angles = [read_angle(2 * time * term.coefficient.real) for term in terms]
    if _all_commute(terms, gate.num_qubits):
        return [part for term, angle in zip(terms, angles, strict=True) for part in _rotation(term, angle)]
    if isinstance(time, OpenAngle):
        raise ValueNeededError
    if gate.num_qubits > MAX_EXPONENTIAL_QUBITS:
        raise CircuitError(
            f"its terms do not commute, and the exact evolution is limited to {MAX_EXPONENTIAL_QUBITS} qubits. "
            "To run its product formula, which is approximate, pass circuit.decompose()."
        )
    sums = (SparsePauliOp.from_sparse_observable(p) if isinstance(p, SparseObservable) else p for p in parts)
    return HamiltonianGate(sum(part.to_matrix() for part in sums), time)


def _all_commute(terms: list[PauliTerm], num_qubits: int) -> bool:
    """Checks only independent generators of the terms, since there may be far fewer of those."""
    by_highest_bit: dict[int, int] = {}
    generators = []
    for term in terms:
        rest = term.x_mask << num_qubits | term.z_mask
        while rest.bit_length() in by_highest_bit:
            rest ^= by_highest_bit[rest.bit_length()]
        if rest:
            by_highest_bit[rest.bit_length()] = rest
            generators.append(term)
    return not any((a.x_mask & b.z_mask ^ a.z_mask & b.x_mask).bit_count() & 1 for a, b in combinations(generators, 2))


def _rotation(term: PauliTerm, angle: float) -> list[Gate]:
    """exp(-i angle P / 2) for the term's Pauli string P."""
    support = term.x_mask | term.z_mask
    qubits = tuple(qubit for qubit in range(support.bit_length()) if support >> qubit & 1)
    letters = "".join("IXZY"[(term.x_mask >> qubit & 1) + 2 * (term.z_mask >> qubit & 1)] for qubit in qubits)
    if not qubits:
        return [Gate(GateKind.GLOBAL_PHASE, (), (-angle / 2,))]
    if letters in ROTATIONS:
        return [Gate(ROTATIONS[letters], qubits, (angle,))]
    to_parity = [Gate(TO_Z_BASIS[letter], (q,)) for q, letter in zip(qubits, letters, strict=True) if letter != "Z"]
    to_parity += [Gate(GateKind.X, (target,), (), (control,)) for control, target in pairwise(qubits)]
    return [*to_parity, Gate(GateKind.RZ, qubits[-1:], (angle,)), *inverse(to_parity)]
