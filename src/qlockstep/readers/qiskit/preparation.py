"""Reads Initialize and StatePreparation without synthesising gates for them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from qiskit import circuit as qk
from qiskit.circuit import library

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Gates, Prepare
from qlockstep.circuit.modifiers import inverse, moved
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_state
from qlockstep.readers.reading import Reading

_MAX_WRAPPERS = 4
_LEAST_MULTIPLEXED_QUBITS = 4

_KINDS_OF_LETTER = {
    "0": (),
    "1": (GateKind.X,),
    "+": (GateKind.H,),
    "-": (GateKind.X, GateKind.H),
    "r": (GateKind.H, GateKind.S),
    "l": (GateKind.H, GateKind.SDG),
}


def preparation(params: list[Any], qubits: tuple[int, ...]) -> Gates | Prepare:
    """Takes qubits from 0 to the state that `params` gives: a label's letters, one integer, or amplitudes."""
    if isinstance(params[0], str):
        letters = params[::-1]
    elif len(params) == 1:
        number = int(params[0].real)
        if not 0 <= number < 1 << len(qubits):
            raise CircuitError(f"the basis state {number} does not fit {len(qubits)} qubits.")
        if number >= 1 << 53:
            raise CircuitError("Qiskit rounds a basis state this large to a float. Give it as a label of 0s and 1s.")
        letters = [str(number >> place & 1) for place in range(len(qubits))]
    elif len(qubits) == 1:
        zero, one = checked_state(params, 1).tolist()
        matrix = np.array([[zero, -one.conjugate()], [one, zero.conjugate()]], dtype=np.complex128)
        return Gates([Gate(GateKind.MATRIX, qubits, matrix)])
    else:
        return Prepare(qubits, checked_state(params, len(qubits)))
    pairs = zip(qubits, letters, strict=True)
    return Gates([Gate(kind, (qubit,)) for qubit, letter in pairs for kind in _KINDS_OF_LETTER[letter]])


def is_forward_preparation(operation: Any) -> bool:
    return type(operation) is library.StatePreparation and not operation._inverse


def starts_with_preparation(operation: Any, depth: int = 0) -> bool:
    """Whether a wrapped circuit may gain from knowing which of its qubits are 0."""
    is_wrapper = type(operation) in (qk.Gate, qk.Instruction) or operation.name == "ParameterizedInitialize"
    if not is_wrapper or depth == _MAX_WRAPPERS or not (definition := operation.definition):
        return False
    first = definition.data[0]
    return not definition.count_ops().keys().isdisjoint(("state_preparation", "initialize")) or (
        not first.is_standard_gate() and starts_with_preparation(first.operation, depth + 1)
    )


def synthesised_gates(gate: Any, gates_of: Callable[[Any], list[Gate]]) -> list[Gate] | None:
    """A wide StatePreparation on any state: the multiplexers that Qiskit's definition would take apart into gates."""
    if gate.num_qubits < _LEAST_MULTIPLEXED_QUBITS or gate._from_label or gate._from_int:
        return None
    circuit = library.Isometry(checked_state(gate.params, gate.num_qubits), 0, 0)._gates_to_uncompute()
    undoing: list[Gate] = []
    for instruction in circuit.data:
        undoing += moved(gates_of(instruction.operation), [circuit.find_bit(it).index for it in instruction.qubits])
    return undoing if gate._inverse else inverse(undoing)


class FreshQubits:
    """Tells which qubits are surely 0 before an instruction of a circuit that lies `depth` circuits deep."""

    def __init__(self, circuit: Any, how: Reading, depth: int = 1) -> None:
        self.depth, self._circuit, self._how = depth, circuit, how
        self._idle = ("barrier", "delay", "reset") if how.noise is None else ("barrier",)
        self._scanned = 0
        self._used: set[Any] | None = None

    def are_fresh(self, index: int) -> list[bool]:
        """For each qubit of instruction `index`. Indices must be asked for in order."""
        data = self._circuit.data
        if self._used is None:
            is_zero = self._how.starts_at_zero and "save_unitary" not in self._circuit.count_ops()
            self._used = set() if is_zero else set(self._circuit.qubits)
        for instruction in data[self._scanned : index]:
            # The definition is checked too, since a custom instruction may have any name.
            if instruction.name not in self._idle or instruction.operation.definition is not None:
                self._used.update(instruction.qubits)
            elif instruction.name == "reset":
                self._used.difference_update(instruction.qubits)
        self._scanned = index
        return [qubit not in self._used for qubit in data[index].qubits]

    def within(self, definition: Any, fresh: list[bool]) -> "FreshQubits":
        inner = FreshQubits(definition, self._how, self.depth + 1)
        inner._used = {qubit for qubit, is_fresh in zip(definition.qubits, fresh, strict=False) if not is_fresh}
        return inner
