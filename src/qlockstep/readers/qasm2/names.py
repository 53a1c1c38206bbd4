"""The names that Qiskit cannot take from a program, and those that stand in for them."""

import re
from itertools import count

from qiskit.circuit import CircuitInstruction, Gate

# The parser has these as keywords, yet Qiskit's exporter gives them to gates.
_WORDS_OF_EXPRESSIONS = frozenset({"pi", "sin", "cos", "tan", "exp", "ln", "sqrt"})


def is_reserved(name: str) -> bool:
    """Whether Qiskit refuses a gate of this name, or takes it for one of its own operations."""
    if not name[0].islower() or name in _WORDS_OF_EXPRESSIONS:
        return not name[0].isdigit()
    # Qiskit knows some operations by their names alone, and each release adds more. So it is asked.
    try:
        return any(type(CircuitInstruction(Gate(name, 1, angles)).operation) is not Gate for angles in ([], [1.0]))
    except (AttributeError, IndexError, TypeError, ValueError):
        return True


class StandIns:
    """Makes names that the program does not have. Each kind of thing has a letter, and so names of its own."""

    def __init__(self, code: str) -> None:
        taken = set(re.findall(r"own([0-9]+)", code))
        self._prefix = next(f"own{number}" for number in count() if str(number) not in taken)

    def of_gate(self, name: str) -> str:
        return f"{self._prefix}g_{name}"

    def of_register(self, name: str) -> str:
        return f"{self._prefix}r_{name}"

    def of_assumed_gate(self, name: str, num_qubits: int) -> str:
        return f"{self._prefix}a{num_qubits}_{name}"

    def of_marker(self) -> str:
        return f"{self._prefix}m_marker"

    def restored(self, message: str) -> str:
        return re.sub(rf"{self._prefix}[a-z][0-9]*_", "", message)
