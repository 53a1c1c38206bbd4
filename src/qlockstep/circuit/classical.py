"""Expressions over classical memory. Memory is one integer, whose bit i is clbit i."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Constant:
    value: int

    @property
    def clbits(self) -> tuple[int, ...]:
        return ()

    def evaluate(self, memory: int) -> int:
        return self.value


@dataclass(frozen=True, slots=True)
class Bits:
    """The unsigned integer that some clbits spell, lowest bit first."""

    clbits: tuple[int, ...]

    def evaluate(self, memory: int) -> int:
        return sum((memory >> clbit & 1) << place for place, clbit in enumerate(self.clbits))


@dataclass(frozen=True, slots=True)
class Operation:
    function: Callable[..., int]
    operands: tuple["Expression", ...]

    @property
    def clbits(self) -> tuple[int, ...]:
        return tuple(clbit for operand in self.operands for clbit in operand.clbits)

    def evaluate(self, memory: int) -> int:
        return int(self.function(*(operand.evaluate(memory) for operand in self.operands)))


@dataclass(frozen=True, slots=True)
class Choice:
    """Evaluates only the side that the condition picks, so that `n != 0 && 8 / n > 1` never divides by zero."""

    condition: "Expression"
    then: "Expression"
    otherwise: "Expression"

    @property
    def clbits(self) -> tuple[int, ...]:
        return self.condition.clbits + self.then.clbits + self.otherwise.clbits

    def evaluate(self, memory: int) -> int:
        return (self.then if self.condition.evaluate(memory) else self.otherwise).evaluate(memory)


Expression = Constant | Bits | Operation | Choice
