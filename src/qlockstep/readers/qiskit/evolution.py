"""Reads a PauliEvolutionGate as exp(-i t H) itself, never as a product formula that only approximates it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, cast

from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift

from qlockstep.circuit import exponential
from qlockstep.circuit.gate_table import ROTATIONS, TO_Z_BASIS
from qlockstep.circuit.gates import MAX_EVOLUTION_NORM, Gate, GateKind, PauliSum, evolution_gate
from qlockstep.circuit.modifiers import inverse
from qlockstep.circuit.observables import PauliTerm
from qlockstep.circuit.open_angles import OpenAngle
from qlockstep.circuit.wires import bits_of
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.observables import pauli_terms

# Up to here a matrix is less work than the kernels' series. Past it, a matrix only repays a long time.
_MATRIX_QUBITS = 5
_LONG_NORM = 1e4

_small_exponential = lru_cache(maxsize=256)(exponential.exponential)


def exact_gates(gate: Any, read_angle: Callable[[Any], float]) -> list[Gate]:
    """The evolution is the product of those of its clusters of terms, since these commute with each other."""
    time = read_angle(gate.time)
    terms = _terms_of(gate)
    angles = [read_angle(2 * time * term.coefficient.real) for term in terms]
    gates = []
    for cluster in _clusters(terms):
        if len(cluster) == 1:
            gates += _rotation(terms[cluster[0]], angles[cluster[0]])
        elif isinstance(time, OpenAngle):
            # A little more time is, to first order, a little rotation about each term, in any order.
            gates.append(_joint_gate([(*terms[i][:2], time.value * terms[i].coefficient.real) for i in cluster]))
            gates += (it for i in cluster for it in _rotation(terms[i], cast(Any, angles[i]).change()))
        else:
            gates.append(_joint_gate([(terms[i].x_mask, terms[i].z_mask, angles[i] / 2) for i in cluster]))
    return gates


def has_joint_gate(exact: list[Gate]) -> bool:
    """Whether these are the gates of an evolution whose terms do not all commute."""
    return any(gate.kind in (GateKind.MATRIX, GateKind.EVOLUTION) for gate in exact)


def has_other_answer(gate: Any, exact: list[Gate]) -> bool:
    """Whether the gate was given a synthesis that is not exact. Qiskit's default cannot be told from its absence."""
    synthesis = gate.synthesis
    if isinstance(synthesis, QDrift):
        return len(_terms_of(gate)) > 1
    is_default = type(synthesis) is LieTrotter and vars(synthesis) == vars(LieTrotter())
    return has_joint_gate(exact) and not is_default and not isinstance(synthesis, MatrixExponential)


def _terms_of(gate: Any) -> list[PauliTerm]:
    parts = gate.operator if isinstance(gate.operator, list) else [gate.operator]
    try:
        terms = [term for part in parts for term in pauli_terms(part, gate.num_qubits) if term.coefficient]
    except RequestError as error:
        raise CircuitError(str(error)) from None
    if any(term.coefficient.imag for term in terms):
        raise CircuitError("the operator has complex coefficients, so its evolution is not unitary.")
    return terms


def _clusters(terms: Sequence[PauliTerm]) -> Iterator[list[int]]:
    """The indices of terms that chains of anticommuting pairs join, in the order of their first terms."""
    x_qubits = z_qubits = 0
    for x, z, _ in terms:
        x_qubits, z_qubits = x_qubits | x, z_qubits | z
    contested = x_qubits & z_qubits
    # For each qubit, the terms whose X mask has it, and those whose Z mask has.
    with_x: defaultdict[int, int] = defaultdict(int)
    with_z: defaultdict[int, int] = defaultdict(int)
    for index, (x, z, _) in enumerate(terms):
        for table, mask in ((with_x, x), (with_z, z)):
            for qubit in bits_of(mask & contested):
                table[qubit] |= 1 << index
    found: set[int] = set()
    joined = 0
    for first in range(len(terms)):
        if first in found:
            continue
        cluster = [first]
        for index in cluster:
            anticommuting = 0
            for table, mask in ((with_z, terms[index].x_mask), (with_x, terms[index].z_mask)):
                for qubit in bits_of(mask & contested):
                    anticommuting ^= table[qubit]
            if anticommuting:
                cluster += bits_of(anticommuting & ~joined)
                joined |= anticommuting | 1 << index
        found.update(cluster)
        yield sorted(cluster)


def _joint_gate(strings: list[tuple[int, int, float]]) -> Gate:
    qubits = tuple(sorted({qubit for x, z, _ in strings for qubit in bits_of(x | z)}))
    bits = {qubit: 1 << place for place, qubit in enumerate(qubits)}

    def local(mask: int) -> int:
        return sum(map(bits.__getitem__, bits_of(mask)))

    hamiltonian = PauliSum(tuple((local(x), local(z), weight) for x, z, weight in strings))
    if len(qubits) <= _MATRIX_QUBITS:
        return Gate(GateKind.MATRIX, qubits, _small_exponential(hamiltonian, len(qubits)))
    if len(qubits) <= exponential.MAX_QUBITS and hamiltonian.norm_bound > _LONG_NORM * 4 ** (len(qubits) - 8):
        return Gate(GateKind.MATRIX, qubits, exponential.exponential(hamiltonian, len(qubits)))
    if hamiltonian.norm_bound > MAX_EVOLUTION_NORM:
        raise CircuitError(
            f"its terms do not commute, and their sizes times the time add up to {hamiltonian.norm_bound:.3g}. On more "
            f"than {exponential.MAX_QUBITS} qubits the limit is {MAX_EVOLUTION_NORM:g}. Check their units, or use a "
            "shorter time."
        )
    return evolution_gate(hamiltonian, qubits)


def _rotation(term: PauliTerm, angle: float) -> list[Gate]:
    """exp(-i angle P / 2) for the term's Pauli string P."""
    support = term.x_mask | term.z_mask
    qubits = tuple(qubit for qubit in range(support.bit_length()) if support >> qubit & 1)
    letters = "".join("IXZY"[(term.x_mask >> qubit & 1) + 2 * (term.z_mask >> qubit & 1)] for qubit in qubits)
    if not qubits:
        return [Gate(GateKind.GLOBAL_PHASE, (), (-angle / 2,))]
    if letters in ROTATIONS:
        return [Gate(ROTATIONS[letters], qubits, (angle,))]
    to_z = [Gate(TO_Z_BASIS[letter], (q,)) for q, letter in zip(qubits, letters, strict=True) if letter != "Z"]
    ladder = _ladder(qubits)
    return [*to_z, *ladder, Gate(GateKind.RZ, qubits[-1:], (angle,)), *reversed(ladder), *inverse(to_z)]


@lru_cache(maxsize=16)
def _ladder(qubits: tuple[int, ...]) -> tuple[Gate, ...]:
    """Leaves the parity on the last qubit. Neighbouring terms often have the same qubits."""
    return tuple(Gate(GateKind.X, (target,), (), (control,)) for control, target in pairwise(qubits))
