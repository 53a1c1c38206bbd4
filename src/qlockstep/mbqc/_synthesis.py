"""Expresses every gate in CNOTs and one-qubit gates, exactly up to rounding and a global phase.

Qiskit's synthesis and optimisation passes round small angles away, by far more than 1e-12, so they are used only where
the result is checked. In every list of qubits, the first is the lowest bit of an index.
"""

import cmath
import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.exponential import exponential
from qlockstep.circuit.gate_table import ROTATIONS, TO_Z_BASIS, target_matrix
from qlockstep.circuit.gates import Gate, hamiltonian_in
from qlockstep.circuit.gates import GateKind as Kind
from qlockstep.circuit.model import Gates
from qlockstep.errors import CircuitError
from qlockstep.mbqc._matrices import IDENTITY, ROUNDING, H, Matrix, X, matrix_of, phase, ry, rz, without_rounding
from qlockstep.mbqc._wires import Wires
from qlockstep.readers import read_circuit

Angles: TypeAlias = NDArray[np.floating[Any]]
Qubits: TypeAlias = tuple[int, ...]

# A general matrix on more qubits needs more words than a pattern may have.
_MAX_MATRIX_QUBITS = 7
# Up to here a multiplexer's 2^k CNOTs are fewer than those of Toffoli ladders.
_MAX_MULTIPLEXED_CONTROLS = 7
_TWO_QUBIT_TOLERANCE = 1e-14
_PREPARATION_TOLERANCE = 1e-13
# Rounding in a wider preparation adds up to more than that.
_MAX_CHECKED_QUBITS = 9
_AXIS_TO_Z = {ROTATIONS[2 * letter]: matrix_of(change) for letter, change in TO_Z_BASIS.items()} | {Kind.RZZ: IDENTITY}
_PAULI_BASES = (IDENTITY, H, matrix_of(Kind.SXDG))


def add_gate(wires: Wires, gate: Gate) -> None:
    for qubit in gate.open_controls:
        wires.rotate(X, qubit)
    _add_controlled(wires, gate, gate.controls + gate.open_controls)
    for qubit in gate.open_controls:
        wires.rotate(X, qubit)


def add_preparation(wires: Wires, amplitudes: Matrix, qubits: Qubits) -> None:
    """Takes qubits that are 0 to a state."""
    if len(qubits) <= _MAX_CHECKED_QUBITS and _try_qiskit_preparation(wires, amplitudes, qubits):
        return
    weights = np.abs(amplitudes) ** 2
    for place in reversed(range(len(qubits))):
        halves = np.sqrt(weights.reshape(-1, 2, 1 << place).sum(axis=2))
        _multiplex(wires, ry, 2 * np.arctan2(halves[:, 1], halves[:, 0]), qubits[place + 1 :], qubits[place])
    _diagonal(wires, np.angle(amplitudes), qubits, ())


def _try_qiskit_preparation(wires: Wires, amplitudes: Matrix, qubits: Qubits) -> bool:
    """Adds Qiskit's circuit, which has fewer than half the CNOTs, unless it has rounded the state."""
    from qiskit import QuantumCircuit
    from qiskit.circuit.library import StatePreparation
    from qiskit.exceptions import QiskitError
    from qiskit.quantum_info import Statevector

    try:
        definition = StatePreparation(amplitudes).definition
        if not np.linalg.norm(Statevector(definition).data - amplitudes) <= _PREPARATION_TOLERANCE:
            return False
    except (QiskitError, ValueError):
        return False
    placed = QuantumCircuit(len(wires.wire_of)).compose(definition, qubits)
    for instruction in read_circuit(placed).body:
        assert isinstance(instruction, Gates)
        for gate in instruction.gates:
            add_gate(wires, gate)
    return True


def _add_controlled(wires: Wires, gate: Gate, controls: Qubits) -> None:
    targets = gate.targets
    if gate.kind == Kind.GLOBAL_PHASE:
        _phase_where_all_set(wires, cmath.phase(cmath.exp(1j * gate.values[0])), controls)
    elif gate.kind == Kind.X and controls:
        _controlled_x(wires, controls, targets[0])
    elif gate.kind == Kind.SWAP and not controls:
        wires.swap(*targets)
    elif gate.kind == Kind.SWAP:
        wires.cnot(targets[1], targets[0])
        _controlled_x(wires, (*controls, targets[0]), targets[1])
        wires.cnot(targets[1], targets[0])
    elif gate.kind in _AXIS_TO_Z:
        for qubit in targets:
            wires.rotate(_AXIS_TO_Z[gate.kind], qubit)
        wires.cnot(*targets)
        _controlled_matrix(wires, rz(float(gate.values[0])), targets[1:], controls)
        wires.cnot(*targets)
        for qubit in targets:
            wires.rotate(_AXIS_TO_Z[gate.kind].conj().T, qubit)
    elif gate.kind == Kind.DIAGONAL:
        _diagonal(wires, np.angle(gate.values), targets, controls)
    elif gate.kind == Kind.EVOLUTION:
        if len(targets) > _MAX_MATRIX_QUBITS:
            raise CircuitError(
                f"an evolution has terms on {len(targets)} qubits that do not commute, and a pattern has room for the "
                f"exact one on at most {_MAX_MATRIX_QUBITS}. For its product formula, decompose the circuit first."
            )
        _controlled_matrix(wires, exponential(hamiltonian_in(gate), len(targets)), targets, controls)
    elif len(targets) > _MAX_MATRIX_QUBITS:
        raise CircuitError(
            f"a gate is given as a matrix on {len(targets)} qubits, and a pattern has room for one on at most "
            f"{_MAX_MATRIX_QUBITS}. Write it as smaller gates."
        )
    else:
        _controlled_matrix(wires, target_matrix(gate), targets, controls)


def _controlled_matrix(wires: Wires, matrix: Matrix, targets: Qubits, controls: Qubits) -> None:
    if not controls:
        _unitary(wires, matrix, targets)
        return
    basis, angles = _pauli_eigenbasis(matrix) or _eigenbasis(matrix)
    _unitary(wires, basis.conj().T, targets)
    _diagonal(wires, angles, targets, controls)
    _unitary(wires, basis, targets)


def _pauli_eigenbasis(matrix: Matrix) -> tuple[Matrix, Angles] | None:
    """For a turn about X, Y or Z. A computed basis has arbitrary phases, which are not Clifford angles."""
    for basis in _PAULI_BASES if len(matrix) == 2 else ():
        first, upper, lower, second = (basis.conj().T @ matrix @ basis).ravel().tolist()
        if max(abs(upper), abs(lower)) <= 2 * ROUNDING:
            return basis, np.array([without_rounding(cmath.phase(value)) for value in (first, second)])
    return None


def _eigenbasis(matrix: Matrix) -> tuple[Matrix, Angles]:
    from scipy.linalg import schur

    # Unlike eig, this keeps the basis orthonormal where eigenvalues coincide.
    triangle, basis = schur(matrix, output="complex")
    return basis, np.angle(np.diagonal(triangle))


def _controlled_x(wires: Wires, controls: Qubits, target: int) -> None:
    if len(controls) == 1:
        wires.cnot(controls[0], target)
    else:
        wires.rotate(H, target)
        _phase_where_all_set(wires, math.pi, (*controls, target))
        wires.rotate(H, target)


def _diagonal(wires: Wires, angles: Angles, targets: Qubits, controls: Qubits) -> None:
    if len(targets) == len(controls) == 1 and abs(abs(angles[1] - angles[0]) - math.pi) <= ROUNDING:
        wires.rotate(phase(float(angles[0])), controls[0])
        wires.rotate(H, targets[0])
        wires.cnot(controls[0], targets[0])
        wires.rotate(H, targets[0])
        return
    while targets:
        (*others, target), (zero, one) = targets, angles.reshape(2, -1)
        targets, angles = tuple(others), (zero + one) / 2
        turn = partial(_controlled_rz, wires, controls=controls, target=target)
        _for_each_parity(wires, one - zero, targets, target, turn)
    _phase_where_all_set(wires, float(angles[0]), controls)


def _phase_where_all_set(wires: Wires, angle: float, qubits: Qubits) -> None:
    while qubits and angle:
        _controlled_rz(wires, angle, qubits[:-1], qubits[-1])
        qubits, angle = qubits[:-1], angle / 2


def _controlled_rz(wires: Wires, angle: float, controls: Qubits, target: int) -> None:
    if len(controls) <= _MAX_MULTIPLEXED_CONTROLS:
        angles = np.zeros(1 << len(controls))
        angles[-1] = angle
        _multiplex(wires, rz, angles, controls, target)
        return
    # The quarter turns add up if both halves flip the target, and cancel otherwise.
    lower, upper = controls[: len(controls) // 2], controls[len(controls) // 2 :]
    for half, spare, sign in [(lower, upper, -1), (upper, lower, 1)] * 2:
        _toffoli_ladder(wires, half, spare, target)
        wires.rotate(rz(sign * angle / 4), target)


def _toffoli_ladder(wires: Wires, controls: Qubits, spare: Qubits, target: int) -> None:
    """An X with three or more controls. It borrows spare qubits in any state, and gives them back."""
    chain = (*spare[: len(controls) - 2], target)
    rungs = [(control, chain[place], chain[place + 1]) for place, control in enumerate(controls[2:])]
    for ladder in rungs, rungs[:-1]:
        for first, second, flipped in [*reversed(ladder), (controls[0], controls[1], chain[0]), *ladder]:
            _controlled_x(wires, (first, second), flipped)


def _multiplex(
    wires: Wires, rotation: Callable[[float], Matrix], angles: Angles, controls: Qubits, target: int
) -> None:
    """Rotates the target about Y or Z by `angles[i]` where the controls are i."""
    _for_each_parity(wires, angles, controls, target, lambda angle: wires.rotate(rotation(angle), target))


def _for_each_parity(
    wires: Wires, angles: Angles, controls: Qubits, target: int, turn: Callable[[float], None]
) -> None:
    """Splits the angles into one turn for each parity of the controls, whose sign CNOTs onto the target set."""
    for place in range(len(controls)):
        pairs = angles.reshape(-1, 2, 1 << place)
        angles = np.stack([pairs[:, 0] + pairs[:, 1], pairs[:, 0] - pairs[:, 1]], axis=1).ravel() / 2
    # In the order of a Gray code, successive parities differ by one control.
    held = 0
    for step in range(len(angles)):
        parity = step ^ step >> 1
        if angles[parity]:
            _add_parity(wires, held ^ parity, controls, target)
            turn(float(angles[parity]))
            held = parity
    _add_parity(wires, held, controls, target)


def _add_parity(wires: Wires, mask: int, controls: Qubits, target: int) -> None:
    for place, control in enumerate(controls):
        if mask >> place & 1:
            wires.cnot(control, target)


def _unitary(wires: Wires, matrix: Matrix, qubits: Qubits) -> None:
    """The quantum Shannon decomposition."""
    from scipy.linalg import cossin

    if len(qubits) == 1:
        wires.rotate(matrix, qubits[0])
    elif np.count_nonzero(matrix) == np.count_nonzero(np.diagonal(matrix)):
        _diagonal(wires, np.angle(np.diagonal(matrix)), qubits, ())
    elif len(qubits) > 2 or not _try_three_cnots(wires, matrix, qubits):
        after, angles, before = cossin(matrix, p=len(matrix) // 2, q=len(matrix) // 2, separate=True)
        _select(wires, before, qubits)
        _multiplex(wires, ry, 2 * angles, qubits[:-1], qubits[-1])
        _select(wires, after, qubits)


def _select(wires: Wires, choices: tuple[Matrix, Matrix], qubits: Qubits) -> None:
    """The last qubit picks the matrix that acts on the others."""
    if_zero, if_one = choices
    basis, angles = _eigenbasis(if_zero @ if_one.conj().T)
    _unitary(wires, np.exp(0.5j * angles)[:, None] * (basis.conj().T @ if_one), qubits[:-1])
    _multiplex(wires, rz, -angles, qubits[:-1], qubits[-1])
    _unitary(wires, basis, qubits[:-1])


def _try_three_cnots(wires: Wires, matrix: Matrix, qubits: Qubits) -> bool:
    """Adds Qiskit's decomposition, unless it has rounded the matrix to a nearby special one."""
    from qiskit.exceptions import QiskitError
    from qiskit.quantum_info import Operator

    try:
        circuit = _two_qubit_decomposer()(matrix, approximate=False)
    except (QiskitError, ValueError):
        return False
    if not np.abs(Operator(circuit).data - matrix).max() <= _TWO_QUBIT_TOLERANCE:
        return False
    for instruction in circuit.data:
        places = [qubits[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
        if len(places) == 2:
            wires.cnot(*places)
        else:
            wires.rotate(instruction.matrix, places[0])
    return True


@cache
def _two_qubit_decomposer() -> Any:
    from qiskit.circuit.library import CXGate
    from qiskit.synthesis import TwoQubitBasisDecomposer

    return TwoQubitBasisDecomposer(CXGate(), euler_basis="U")
