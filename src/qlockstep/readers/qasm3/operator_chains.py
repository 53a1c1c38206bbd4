"""The value of a long chain of operators, as an expression that is not as deep as the chain is long."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from qlockstep.readers.qasm3 import arithmetic
from qlockstep.readers.qasm3.long_forms import balanced
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.outcomes import one_operation
from qlockstep.readers.qasm3.values import INT, Number, Value

# Up to here the engines see each operator, which the Pauli frames need to follow a parity.
_MOST_NESTED = 64


def joined(machine: Machine, symbols: Sequence[str], operands: Sequence[Value]) -> Value:
    result, steps = operands[0], list[tuple[str, Value]]()
    first = result
    for symbol, run in groupby(zip(symbols, operands[1:], strict=True), key=lambda step: step[0]):
        rights = [operand for _, operand in run]
        if symbol == "^" and _xor_in_any_order([result, *rights]):
            rights = [balanced(rights, partial(arithmetic.binary, "^"))]
        for right in rights:
            result = machine.computed(partial(arithmetic.binary, symbol), result, right)
            if isinstance(result.data, Number):
                first = result
            else:
                steps.append((symbol, right))
    if len(steps) <= _MOST_NESTED:
        return result
    whole = partial(_folded, [symbol for symbol, _ in steps])
    return result._replace(data=one_operation(whole, [first, *(right for _, right in steps)]))


def _xor_in_any_order(values: Sequence[Value]) -> bool:
    """Mixed widths wrap on the way."""
    types = {value.type for value in values}
    if len(types) == 1:
        return values[0].type.name in ("bit", "bool", "int", "uint")
    return all(type_ == INT or type_.name in ("bit", "bool") for type_ in types)


def _folded(symbols: Sequence[str], result: Value, *operands: Value) -> Value:
    for symbol, operand in zip(symbols, operands, strict=True):
        result = arithmetic.binary(symbol, result, operand)
    return result
