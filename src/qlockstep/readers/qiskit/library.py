"""What is known of Qiskit's classes beyond their definitions. Classes match exactly, since a subclass may differ."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import Barrier, ControlledGate, Delay, library
from qiskit.exceptions import QiskitError
from qiskit.quantum_info import Clifford

from qlockstep.circuit.gates import MAX_MATRIX_QUBITS, Gate, GateKind
from qlockstep.circuit.multiplexers import multiplexer_gates
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import NOT_UNITARY, checked_diagonal, first_non_unitary


def square_matrix(entries: Any, num_qubits: int) -> NDArray[np.complex128]:
    """A copy of a gate's matrix, not yet checked for unitarity."""
    _check_matrix_width(num_qubits)
    matrix = np.array(entries, np.complex128, order="C")
    if matrix.shape != (1 << num_qubits, 1 << num_qubits):
        raise CircuitError(f"a matrix of shape {matrix.shape} does not fit {num_qubits} qubits.")
    return matrix


def _check_matrix_width(num_qubits: int) -> None:
    if num_qubits > MAX_MATRIX_QUBITS:
        raise CircuitError(f"a matrix may act on at most {MAX_MATRIX_QUBITS} qubits, not {num_qubits}.")


def matrix_gates(operation: Any) -> list[Gate]:
    _check_matrix_width(operation.num_qubits)
    matrix = square_matrix(operation.to_matrix(), operation.num_qubits)
    if first_non_unitary([matrix]) is not None:
        raise CircuitError(NOT_UNITARY)
    if operation.num_qubits == 0:
        raise CircuitError("a matrix must act on at least one qubit. Use global_phase for a phase.")
    return [Gate(GateKind.MATRIX, tuple(range(operation.num_qubits)), matrix)]


def _diagonal_gates(gate: Any) -> list[Gate]:
    return [Gate(GateKind.DIAGONAL, tuple(range(gate.num_qubits)), checked_diagonal(gate.params, gate.num_qubits))]


def permutation_gates(sources: Iterable[int]) -> list[Gate]:
    """Place k receives what the k-th source holds. Each swap along a cycle settles one place."""
    pattern = [int(source) for source in sources]
    swaps = []
    for start in range(len(pattern)):
        place = start
        while pattern[place] != start:
            source = pattern[place]
            swaps.append(Gate(GateKind.SWAP, (place, source)))
            pattern[place], place = place, source
        pattern[place] = place
    return swaps


def _multiplexer_gates(gate: Any) -> list[Gate]:
    """Qubit 0 is the target. The gate has dropped the controls on which its matrices do not depend."""
    is_simplified, kept = gate.simp_contr
    controls = sorted(gate.num_qubits - level for level in kept) if is_simplified else range(1, gate.num_qubits)
    matrices = np.array(gate.params, np.complex128)
    if matrices.shape != (1 << len(controls), 2, 2):
        raise CircuitError(f"{len(controls)} controls need {1 << len(controls):,} matrices of 2 by 2.")
    if first_non_unitary(list(matrices)) is not None:
        raise CircuitError(NOT_UNITARY)
    gates = multiplexer_gates(matrices, 0, tuple(controls))
    if gate.up_to_diagonal and controls:
        # Qiskit's synthesis decides which diagonal the gate lacks.
        lacking = checked_diagonal(gate._dec_ucg_help()[1], 1 + len(controls))
        gates.append(Gate(GateKind.DIAGONAL, (0, *controls), lacking.conj()))
    return gates


_NATIVE: dict[type, Callable[[Any], list[Gate]]] = {
    Barrier: lambda barrier: [],
    Delay: lambda delay: [],
    library.UnitaryGate: matrix_gates,
    library.DiagonalGate: _diagonal_gates,
    library.UCGate: _multiplexer_gates,
    library.PermutationGate: lambda gate: permutation_gates(gate.pattern),
}


def native_reader(operation: Any) -> Callable[[Any], list[Gate]] | None:
    """The function that reads an operation without its definition, if there is one."""
    return _NATIVE.get(type(operation))


def is_plainly_controlled(operation: Any) -> bool:
    """Whether a gate is its `base_gate`, on each target, under its controls, and nothing more."""
    if not isinstance(operation, ControlledGate) or operation.base_gate is None:
        return False
    base = operation.base_gate
    # Assigning parameters reaches the definition of a controlled gate, but not that of its base.
    if getattr(getattr(base, "_definition", None), "num_parameters", 0):
        return False
    kind = operation.base_class
    if kind is library.MCMTGate:
        return True
    if operation.num_qubits != operation.num_ctrl_qubits + base.num_qubits:
        return False
    if kind is ControlledGate:
        return _is_made_by_control(operation) or operation._definition is None
    # A V-chain may leave relative phases, even where it needs no ancillas.
    return bool(kind.__module__.startswith("qiskit.circuit.library.") and kind.__name__ != "MCXVChain")


def _is_made_by_control(gate: Any) -> bool:
    """Whether the gate has the marks that `Gate.control` leaves. Others may pair any base with any definition."""
    if gate._name == "c-unitary":
        return type(gate.base_gate) is library.UnitaryGate
    prefix = "c" * gate.num_ctrl_qubits if gate.num_ctrl_qubits <= 2 else f"c{gate.num_ctrl_qubits}"
    registers = [register.name for register in getattr(gate._definition, "qregs", ())]
    return bool(gate._name == prefix + gate.base_gate.name and registers == ["control", "target"])


def definition_of(operation: Any) -> Any:
    """The circuit that defines an operation, or None."""
    try:
        return operation.to_circuit() if isinstance(operation, Clifford) else getattr(operation, "definition", None)
    except (QiskitError, ValueError, TypeError) as error:
        raise CircuitError(f"Qiskit cannot build its definition: {getattr(error, 'message', error)}") from error
