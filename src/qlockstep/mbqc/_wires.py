"""A circuit of CNOTs, with each run of one-qubit gates merged into a matrix."""

from typing import NamedTuple

from qlockstep.mbqc._checks import check_size
from qlockstep.mbqc._matrices import IDENTITY, Matrix, is_identity

CNOT_ROUNDS = 6
ROTATION_ROUNDS = 4


class Cnot(NamedTuple):
    """A CNOT, and the run that comes just before it on each of its wires, unless that run does nothing."""

    control: int
    target: int
    before_control: Matrix | None = None
    before_target: Matrix | None = None


class Wires:
    """Takes gates on qubits. A distant swap only renames two wires, so qubit q ends on wire `wire_of[q]`."""

    def __init__(self, num_qubits: int) -> None:
        self.cnots: list[Cnot] = []
        self.wire_of = list(range(num_qubits))
        self._runs = [IDENTITY] * num_qubits

    def rotate(self, matrix: Matrix, qubit: int) -> None:
        self._runs[qubit] = matrix @ self._runs[qubit]

    def cnot(self, control: int, target: int) -> None:
        self.cnots.append(Cnot(self.wire_of[control], self.wire_of[target], self.take(control), self.take(target)))
        num_rows = len(self.wire_of)
        check_size(num_rows, CNOT_ROUNDS * len(self.cnots) // (num_rows // 2))

    def swap(self, first: int, second: int) -> None:
        if abs(self.wire_of[first] - self.wire_of[second]) == 1:
            # A circuit that is written for a line stays as it is.
            for control, target in (first, second), (second, first), (first, second):
                self.cnot(control, target)
        else:
            self.wire_of[first], self.wire_of[second] = self.wire_of[second], self.wire_of[first]
            self._runs[first], self._runs[second] = self._runs[second], self._runs[first]

    def take(self, qubit: int) -> Matrix | None:
        """Ends the qubit's current run."""
        run, self._runs[qubit] = self._runs[qubit], IDENTITY
        return None if run is IDENTITY or is_identity(run) else run
