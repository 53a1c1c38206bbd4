"""Carries an assignment that Qiskit's `expr` cannot express through a Qiskit circuit."""

from qiskit.circuit import Instruction

from qlockstep.circuit.model import Store


class ReadyStore(Instruction):  # type: ignore[misc]
    """Its clbits are numbered as those of the outermost circuit."""

    def __init__(self, store: Store) -> None:
        super().__init__("assignment", 0, 0, [])
        self.store = store
