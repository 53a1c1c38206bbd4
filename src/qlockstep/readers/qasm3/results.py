"""Chooses the variables that a count key holds."""

from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.scope import Variable

KeyGroups = tuple[tuple[int, ...], ...]


class Results:
    """The `output` variables; or if there are none, the global `bit` variables; or else all that can be counted."""

    def __init__(self, machine: Machine, may_need_numbers: bool, can_end_early: bool) -> None:
        self.outputs: list[Variable] = []
        self.bits: list[Variable] = []
        self._numbers: list[Variable] = []
        self._machine = machine
        self._may_need_numbers, self._can_end_early = may_need_numbers, can_end_early

    def add_numbers(self, variables: list[Variable]) -> None:
        if self._may_need_numbers:
            countable = [variable for variable in variables if not variable.type.is_real]
            self._numbers += countable
            if self._can_end_early:
                # Some shots will not reach what `key_groups` writes.
                self._machine.move_to_clbits(countable)

    def key_groups(self) -> KeyGroups:
        """Call it at the end of the program, where it may write the values that reading has worked out."""
        variables = self.outputs or self.bits
        # If no number can depend on a measurement, the outcomes are lost, and asking for counts is an error.
        if not variables and any(variable.clbits for variable in self._numbers):
            variables = self._numbers
            self._machine.move_to_clbits(variables)
        groups = tuple((variable.clbits or ())[::-1] for variable in reversed(variables))
        # Qiskit imports single bits as loose clbits, and puts no spaces between those.
        if any(groups) and all(variable.type.num_bits <= 1 and not variable.type.width for variable in variables):
            return (*(group for group in groups if not group), tuple(clbit for group in groups for clbit in group))
        return groups
