"""Reads Initialize and StatePreparation without synthesising gates for them."""

from typing import Any

import numpy as np

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Gates, Prepare
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_state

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


class FreshQubits:
    """Tells which qubits are surely 0 before an instruction of the outermost circuit."""

    def __init__(self, circuit: Any, is_noisy: bool) -> None:
        self._idle = ("barrier",) if is_noisy else ("barrier", "delay", "reset")
        self._data = circuit.data
        self._scanned = 0
        self._used: set[Any] = set()

    def are_fresh(self, index: int) -> list[bool]:
        """For each qubit of instruction `index`. Indices must be asked for in order."""
        for instruction in self._data[self._scanned : index]:
            # The definition is checked too, since a custom instruction may have any name.
            if instruction.name not in self._idle or instruction.operation.definition is not None:
                self._used.update(instruction.qubits)
            elif instruction.name == "reset":
                self._used.difference_update(instruction.qubits)
        self._scanned = index
        return [qubit not in self._used for qubit in self._data[index].qubits]
