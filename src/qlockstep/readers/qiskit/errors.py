"""Places an error at an instruction of a Qiskit circuit."""

from qlockstep.errors import CircuitError


class InstructionError(CircuitError):
    """An error in `circuit.data[index]`. `cause` is the reason without that place."""

    def __init__(self, index: int, name: str, cause: str) -> None:
        super().__init__(f"instruction {index} ({name}): {cause}")
        self.args = (index, name, cause)
        self.index = index
        self.name = name
        self.cause = cause
        # Set where the index is already that of the outermost circuit.
        self.is_final = False


def placed(error: CircuitError, index: int, name: str) -> InstructionError:
    """Names the outermost instruction and the innermost. Those between would bury the reason."""
    if not isinstance(error, InstructionError):
        return InstructionError(index, name, error.reason)
    if error.is_final:
        return error
    is_innermost = not error.cause.startswith("inside it, ")
    return InstructionError(index, name, f"inside it, {error.name}: {error.cause}" if is_innermost else error.cause)
