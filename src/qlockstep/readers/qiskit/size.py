"""Counts what a Qiskit circuit expands to, without expanding it."""

from collections.abc import Hashable
from typing import Any

from qiskit.circuit import (
    AnnotatedOperation,
    CircuitInstruction,
    ControlFlowOp,
    ForLoopOp,
    IfElseOp,
    Measure,
    Reset,
    library,
)

from qlockstep.circuit.limits import MAX_GATES, check_nesting, check_size
from qlockstep.errors import CircuitError
from qlockstep.readers.qiskit.errors import placed
from qlockstep.readers.qiskit.library import definition_of, is_plainly_controlled, native_reader
from qlockstep.readers.qiskit.noise import is_channel

# The classes of the shared instances. Exact types are far quicker to test than abstract classes.
_COUNT_AS_ONE = (type(Measure()), type(Reset()))


class SizeCounter:
    """Refuses a circuit that is too large or too deep. Powers are counted later, when they are taken."""

    def __init__(self, names_identify_gates: bool) -> None:
        self._names_identify_gates = names_identify_gates
        # The operation is kept so that its id is not used again.
        self._sizes: dict[Hashable, tuple[int, Any]] = {}

    def count(self, circuit: Any, depth: int = 0) -> int:
        check_nesting(depth)
        total = 0
        for index, instruction in enumerate(circuit.data):
            if instruction.is_standard_gate():
                total += 1
                continue
            try:
                total += self._count_operation(instruction.operation, depth + 1)
                check_size(total)
            except CircuitError as error:
                raise placed(error, index, instruction.name) from None
        # An empty definition still takes time to visit.
        return max(total, 1)

    def _count_operation(self, operation: Any, depth: int) -> int:
        if type(operation) in _COUNT_AS_ONE:
            return 1
        if type(operation) is not IfElseOp and isinstance(operation, ForLoopOp):
            return len(operation.params[0][: MAX_GATES + 1]) * self.count(operation.blocks[0], depth)
        if isinstance(operation, ControlFlowOp):
            return 1 + sum(self.count(block, depth) for block in operation.blocks)
        read_whole = library.Initialize | library.StatePreparation | library.PauliEvolutionGate
        if native_reader(operation) or is_channel(operation) or isinstance(operation, read_whole):
            return 1
        if isinstance(operation, AnnotatedOperation):
            return self._count_base(operation.base_op, depth)
        if is_plainly_controlled(operation):
            return self._count_base(operation.base_gate, depth)
        key = self._key(operation)
        if key not in self._sizes:
            definition = definition_of(operation)
            self._sizes[key] = (1 if definition is None else self.count(definition, depth), operation)
        return self._sizes[key][0]

    def _count_base(self, base: Any, depth: int) -> int:
        check_nesting(depth)
        if type(base) is library.UGate or CircuitInstruction(base).is_standard_gate():
            return 1
        return self._count_operation(base, depth + 1)

    def _key(self, operation: Any) -> Hashable:
        if self._names_identify_gates:
            return str(operation.name)
        if getattr(operation, "_definition", True) is None:
            # A class that builds its definition on demand makes new objects at every level, so ids never repeat.
            state = [*operation.params, *(value for name, value in vars(operation).items() if name != "_params")]
            if all(isinstance(value, int | float | str | None) for value in state):
                return (id(type(operation)), *state)
        return id(operation)
