"""Values that depend on measurements: how real numbers are computed at run time, and which values can come out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from qlockstep.circuit.classical import Bits, Choice, Expression, Operation
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.values import Number, Type, Value, evaluated

# Each outcome of a gate's angles is written out as a case of its own.
MAX_OUTCOMES = 4096


@dataclass(frozen=True, slots=True)
class BitsAmong(Bits):
    """Clbits that can spell only one of a few numbers."""

    possible: frozenset[int] = field(compare=False)


def at_run_time(function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """What a function of known values gives for operands that are not all known."""
    # A trial gives the type, and the errors that no outcome avoids. Every function is defined at 1.
    trial = function(*(it if isinstance(it.data, Number) else it._replace(data=1) for it in operands))
    return Value(trial.type, one_operation(function, operands))


def one_operation(function: Callable[..., Value], operands: Sequence[Value]) -> Operation:
    types = tuple(operand.type for operand in operands)
    return Operation(partial(_call, function, types), tuple(operand.expression for operand in operands))


def _call(function: Callable[..., Value], types: tuple[Type, ...], *operands: int) -> int:
    return function(*map(evaluated, types, operands)).expression.evaluate(0)


def possible_values(expressions: Sequence[Expression]) -> tuple[list[tuple[int, ...]] | None, int]:
    """All that the expressions can give together, or None if that is too much to list; and the work that it took."""
    memories = _memories({leaf: None for expression in expressions for leaf in _leaves(expression)})
    if memories is None:
        return None, 0
    values = set()
    for memory in memories:
        # A condition may rule this outcome out. If not, the run raises the same error.
        with suppress(CircuitError):
            values.add(tuple(expression.evaluate(memory) for expression in expressions))
    return sorted(values), len(memories)


def _leaves(expression: Expression) -> Iterator[Bits]:
    match expression:
        case Bits():
            yield expression
        case Operation():
            for operand in expression.operands:
                yield from _leaves(operand)
        case Choice():
            for operand in (expression.condition, expression.then, expression.otherwise):
                yield from _leaves(operand)


def _memories(leaves: dict[Bits, None]) -> list[int] | None:
    """Every way to fill the clbits that are read. Leaves may share clbits."""
    memories, filled = [0], 0
    for leaf in sorted((it for it in leaves if isinstance(it, BitsAmong)), key=lambda it: -len(it.clbits)):
        mask = sum(1 << clbit for clbit in set(leaf.clbits))
        shared, fitting = mask & filled, dict[int, list[int]]()
        for number in leaf.possible:
            spread = sum({(number >> place & 1) << clbit for place, clbit in enumerate(leaf.clbits)})
            fitting.setdefault(spread & shared, []).append(spread)
        if sum(len(fitting.get(memory & shared, ())) for memory in memories) > MAX_OUTCOMES:
            return None
        memories = [memory | spread for memory in memories for spread in fitting.get(memory & shared, ())]
        filled |= mask
    for clbit in {clbit for leaf in leaves for clbit in leaf.clbits if not filled >> clbit & 1}:
        if 2 * len(memories) > MAX_OUTCOMES:
            return None
        memories += [memory | 1 << clbit for memory in memories]
    return memories
