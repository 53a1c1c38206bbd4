"""Raises a list of gates to a real power, on the principal branch: eigenvalues have phases in (-pi, pi]."""

import math
from typing import Any

import numpy as np

from qlockstep.circuit import precise
from qlockstep.circuit.gate_table import PRIMITIVES
from qlockstep.circuit.gates import MAX_EVOLUTION_NORM, Gate, GateKind, hamiltonian_in, with_hamiltonian
from qlockstep.circuit.limits import check_size
from qlockstep.circuit.modifiers import controlled, inverse, moved
from qlockstep.circuit.open_angles import OpenAngle, ValueNeededError, is_open
from qlockstep.errors import CircuitError

MAX_EXPONENT = 1e15
MAX_POWER_QUBITS = 4
# Gates times matrix entries: a few seconds of mpmath.
_MAX_MATRIX_WORK = 1 << 18
# Up to here, repeating gates is quicker than taking the power of their matrix.
_CHEAP_REPETITION = 10_000
# A phase this close above -pi is a rounded -1, and counts as +pi. Qiskit's Operator.power allows the same.
_BRANCH_CUT_SLACK = math.pi * 1e-12
# What mpmath's rounding leaves where a matrix has a zero.
_NOISE = 1e-35


def power(gates: list[Gate], exponent: float) -> list[Gate]:
    if not abs(exponent) <= MAX_EXPONENT:
        raise CircuitError(f"the exponent of a gate must be finite and at most {MAX_EXPONENT:g} in size.")
    if not gates or exponent == 0:
        return []
    if exponent == int(exponent):
        return _integer_power(gates if exponent > 0 else inverse(gates), abs(int(exponent)))
    if len(gates) == 1 and (single := _fractional_power_by_angle(gates[0], exponent)):
        return [single]
    if any(map(is_open, gates)):
        raise ValueNeededError
    if by_matrix := _power_by_matrix(gates, exponent):
        return by_matrix
    raise CircuitError(
        f"a fractional power needs the gate's matrix, so the gate may act on at most {MAX_POWER_QUBITS} qubits "
        f"besides its controls, with at most {_MAX_MATRIX_WORK >> 2 * MAX_POWER_QUBITS:,} gates in its definition."
    )


def _integer_power(gates: list[Gate], count: int) -> list[Gate]:
    if count == 1:
        return gates
    if len(gates) == 1 and gates[0].kind == GateKind.EVOLUTION:
        if (longer := hamiltonian_in(gates[0]).times(count)).norm_bound <= MAX_EVOLUTION_NORM:
            return [with_hamiltonian(gates[0], longer)]
    elif len(gates) == 1:
        (gate,) = gates
        if len(gate.values) == 0:
            # Every gate without an angle has an order that divides 8.
            return gates * (count % 8)
        if len(gate.values) == 1:
            return [gate._replace(values=(_multiple(gate.values[0], count),))]
    if len(gates) * count > _CHEAP_REPETITION and (by_matrix := _power_by_matrix(gates, count)):
        return by_matrix
    check_size(len(gates) * count)
    return gates * count


def _multiple(angle: float, factor: float) -> float:
    """The product, less whole periods where its size would cost accuracy."""
    if abs(angle * factor) <= 4 * math.pi or isinstance(angle, OpenAngle):
        return angle * factor
    mp = precise.context()
    return float(mp.fmod(mp.mpf(angle) * factor, 4 * mp.pi))


def _fractional_power_by_angle(gate: Gate, exponent: float) -> Gate | None:
    if gate.kind not in PRIMITIVES:
        return None
    facts = PRIMITIVES[gate.kind]
    if facts.phase is not None:
        # These have an order that divides 8, and fmod is exact.
        return gate._replace(kind=GateKind.PHASE, values=(facts.phase * math.fmod(exponent, 8),))
    if len(gate.values) == 1:
        angle = gate.values[0]
        largest_phase = abs(angle) / 2 if facts.axis else abs(angle)
        if largest_phase < math.pi - _BRANCH_CUT_SLACK:
            return gate._replace(values=(_multiple(angle, exponent),))
    return None


def _power_by_matrix(gates: list[Gate], exponent: float) -> list[Gate] | None:
    """The power as one gate, or None if the matrix is too much work or has open angles."""
    # Controls that all gates share stay controls, since any power of the identity is the identity.
    controls = set(gates[0].controls).intersection(*(gate.controls for gate in gates))
    opens = set(gates[0].open_controls).intersection(*(gate.open_controls for gate in gates))
    qubits = {qubit for gate in gates for qubit in gate.targets + gate.controls + gate.open_controls}
    targets = tuple(sorted(qubits - controls - opens))
    if len(targets) > MAX_POWER_QUBITS or len(gates) << 2 * len(targets) > _MAX_MATRIX_WORK or any(map(is_open, gates)):
        return None
    bare = [
        gate._replace(
            controls=tuple(qubit for qubit in gate.controls if qubit not in controls),
            open_controls=tuple(qubit for qubit in gate.open_controls if qubit not in opens),
        )
        for gate in gates
    ]
    matrix = precise.matrix_of(moved(bare, {qubit: place for place, qubit in enumerate(targets)}), len(targets))
    return controlled([_matrix_power(matrix, targets, exponent)], tuple(sorted(controls)), tuple(sorted(opens)))


def _matrix_power(matrix: Any, targets: tuple[int, ...], exponent: float) -> Gate:
    mp = precise.context()
    if not targets:
        phase = _principal_phase(matrix[0, 0]) * exponent
        return Gate(GateKind.GLOBAL_PHASE, (), (float(mp.arg(mp.expj(phase))),))
    # A unitary's Schur form is diagonal, and its basis is orthonormal even where eigenvalues repeat.
    basis, triangle = mp.schur(matrix)
    eigenvalues = [mp.expj(_principal_phase(triangle[index, index]) * exponent) for index in range(matrix.rows)]
    result = basis * mp.diag(eigenvalues) * basis.H
    entries = [[complex(mp.chop(entry, _NOISE)) for entry in row] for row in result.tolist()]
    return Gate(GateKind.MATRIX, targets, np.array(entries, dtype=np.complex128))


def _principal_phase(eigenvalue: Any) -> Any:
    mp = precise.context()
    phase = mp.arg(eigenvalue)
    return phase + 2 * mp.pi if phase < _BRANCH_CUT_SLACK - mp.pi else phase
