"""The operators and built-in functions of OpenQASM 3."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from qlockstep.circuit import operators, precise
from qlockstep.circuit.limits import MAX_DECLARED_CLBITS
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.tracing import Traced, at_a_jump, chained
from qlockstep.readers.qasm3.values import BOOL, FLOAT, INT, Type, Value, apply, converted, real, smooth, wrapped

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_ON_REALS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": math.fmod}
_ON_REALS["**"] = lambda a, b: _by_mpmath("power", a, b)
_MPMATH_NAMES = {
    "sin": "sin",
    "cos": "cos",
    "tan": "tan",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    # Qiskit's exporter writes these three, and abs, sign and conj.
    "asin": "asin",
    "acos": "acos",
    "atan": "atan",
    "exp": "exp",
    "log": "log",
    "sqrt": "sqrt",
    "floor": "floor",
    "ceiling": "ceil",
}
_EXACT: dict[str, Callable[[Any], Any]] = {"abs": abs, "sign": lambda x: (x > 0) - (x < 0), "conj": operator.pos}
# Along each operand.
_SLOPES: dict[str, tuple[Callable[..., float], ...]] = {
    "+": (lambda a, b: 1.0, lambda a, b: 1.0),
    "-": (lambda a, b: 1.0, lambda a, b: -1.0),
    "*": (lambda a, b: b, lambda a, b: a),
    "/": (lambda a, b: 1 / b, lambda a, b: -a / b / b),
    "%": (lambda a, b: _unless_a_multiple(a, b, 1.0), lambda a, b: _unless_a_multiple(a, b, (math.fmod(a, b) - a) / b)),
    "**": (
        lambda a, b: b and b * _by_mpmath("power", a, b - 1),
        lambda a, b: (power := _by_mpmath("power", a, b)) and power * _by_mpmath("log", a),
    ),
    "sin": (lambda x: _by_mpmath("cos", x),),
    "cos": (lambda x: -_by_mpmath("sin", x),),
    "tan": (lambda x: 1 / (cosine := _by_mpmath("cos", x)) / cosine,),
    "asin": (lambda x: 1 / math.sqrt(1 - x * x),),
    "acos": (lambda x: -1 / math.sqrt(1 - x * x),),
    "atan": (lambda x: 1 / (1 + x * x),),
    "exp": (lambda x: _by_mpmath("exp", x),),
    "log": (lambda x: 1 / x,),
    "sqrt": (lambda x: 0.5 / math.sqrt(x),),
    "abs": (lambda x: x / abs(x),),
    "conj": (lambda x: 1.0,),
}
_NUM_ARGUMENTS = dict.fromkeys([*_MPMATH_NAMES, *_EXACT, "popcount"], 1)
_NUM_ARGUMENTS |= dict.fromkeys(["mod", "pow", "rotl", "rotr"], 2)


def _unless_a_multiple(dividend: float, divisor: float, slope: float) -> float:
    """A remainder has the sign of the dividend, so it passes smoothly through a dividend of 0."""
    if dividend and not math.fmod(dividend, divisor):
        raise at_a_jump()
    return slope


def _check_integer_size(num_bits: int) -> None:
    if num_bits > MAX_DECLARED_CLBITS:
        raise CircuitError(f"an integer grows beyond {MAX_DECLARED_CLBITS:,} bits.")


def _integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise CircuitError("an integer that depends on a measurement is raised to a negative power.")
    _check_integer_size((abs(base) - 1).bit_length() * exponent if base else 0)
    return int(base**exponent)


def _unbounded_shift(value: int, distance: int) -> int:
    _check_integer_size(value.bit_length() + distance)
    return value << operators.checked_distance(distance)


_ON_INTEGERS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operators.divide,
    "%": operators.remainder,
    "**": _integer_power,
    **_BITWISE,
}


def unary(symbol: str, value: Value) -> Value:
    if symbol == "!" or (symbol == "~" and value.type == BOOL):
        return Value(BOOL, apply(operator.not_, value.data))
    if value.type.is_real:
        if symbol == "~":
            raise CircuitError(f"~ does not apply to {value.type}.")
        return Value(FLOAT, chained(-(number := smooth(value)), [number], lambda _: -1.0))
    if symbol == "~":
        return wrapped(apply(operator.invert, value.data), value.type)
    negated = apply(operator.neg, value.data)
    if value.type.name == "angle":
        return wrapped(negated, value.type)
    return Value(INT, negated, value.lost_fraction)


def binary(symbol: str, left: Value, right: Value) -> Value:
    """Every operator but && and ||, which may skip their right side."""
    if symbol in ("<<", ">>"):
        return _shifted(symbol, left, right)
    if _is_sized_angle(left) or _is_sized_angle(right):
        return _on_angles(symbol, left, right)
    is_reciprocal = symbol == "**" and isinstance(right.data, int) and right.data < 0
    if left.type.is_real or right.type.is_real or is_reciprocal:
        return _on_reals(symbol, left, right)
    if symbol in _COMPARISONS:
        return Value(BOOL, apply(_COMPARISONS[symbol], left.data, right.data))
    data = apply(_ON_INTEGERS[symbol], left.data, right.data)
    lost_fraction = left.lost_fraction or right.lost_fraction
    if symbol == "/":
        lost_fraction |= not (isinstance(left.data, int) and isinstance(right.data, int)) or left.data % right.data != 0
    common = _common_type(symbol, left.type, right.type)
    return Value(common, data if common == INT else wrapped(data, common).data, lost_fraction)


def _common_type(symbol: str, left: Type, right: Type) -> Type:
    """Two integers with widths give the wider. Beside a literal or an integer without a width, nothing wraps."""
    names = {left.name, right.name}
    if symbol in _BITWISE and names <= {"bit", "bool"}:
        return max(left, right, key=lambda type_: type_.num_bits)
    if names <= {"int", "uint"} and left.width and right.width:
        return max(left, right, key=lambda type_: (type_.num_bits, type_.name == "uint"))
    return INT


def _shifted(symbol: str, left: Value, right: Value) -> Value:
    if left.type.is_real or right.type.is_real:
        raise CircuitError(f"{symbol} applies to integers and bits only.")
    if symbol == ">>":
        return Value(left.type, apply(operators.shift_right, left.data, right.data))
    if left.type.width is None:
        return Value(INT, apply(_unbounded_shift, left.data, right.data))
    return wrapped(apply(partial(operators.shift_left, left.type.width), left.data, right.data), left.type)


def _is_sized_angle(value: Value) -> bool:
    return value.type.name == "angle" and value.type.width is not None


def _on_angles(symbol: str, left: Value, right: Value) -> Value:
    angles = [value.type for value in (left, right) if _is_sized_angle(value)]
    common = max(angles, key=lambda type_: type_.num_bits)
    if symbol in _COMPARISONS:
        return Value(BOOL, apply(_COMPARISONS[symbol], converted(left, common).data, converted(right, common).data))
    if symbol in ("+", "-") or (len(angles) == 2 and symbol in ("/", *_BITWISE)):
        data = apply(_ON_INTEGERS[symbol], converted(left, common).data, converted(right, common).data)
        return wrapped(data, Type("uint", common.width) if symbol == "/" else common)
    is_scaling = symbol == "*" or (symbol == "/" and _is_sized_angle(left))
    if is_scaling and len(angles) == 1 and not (left.type.is_real or right.type.is_real):
        scaled = wrapped(apply(_ON_INTEGERS[symbol], left.data, right.data), common)
        return Value(common, scaled.data, left.lost_fraction or right.lost_fraction)
    return _on_reals(symbol, left, right)


def _on_reals(symbol: str, left: Value, right: Value) -> Value:
    operands = smooth(left), smooth(right)
    a, b = map(float, operands)
    if symbol in _COMPARISONS:
        if a == b and operands[0] != operands[1]:
            raise at_a_jump()
        return Value(BOOL, int(_COMPARISONS[symbol](a, b)))
    if symbol not in _ON_REALS:
        raise CircuitError(f"{symbol} applies to integers and bits only. For a power, write **.")
    try:
        result = _ON_REALS[symbol](a, b)
    except (ZeroDivisionError, ValueError):
        raise CircuitError(f"{a} {symbol} {b} has no value.") from None
    return Value(FLOAT, chained(result, operands, lambda place: _SLOPES[symbol][place](a, b)))


def _by_mpmath(name: str, *arguments: float) -> float:
    mp = precise.context()
    try:
        result = getattr(mp, name)(*map(mp.mpf, arguments))
        if isinstance(result, mp.mpf) and math.isfinite(result):
            return float(result)
    except (ArithmeticError, ValueError):
        pass
    raise CircuitError(f"{name}({', '.join(map(str, arguments))}) is not a finite real number.")


def built_in(name: str, *arguments: Value) -> Value:
    if name not in _NUM_ARGUMENTS:
        raise CircuitError(f"{name} is not a subroutine or a supported function.")
    if len(arguments) != _NUM_ARGUMENTS[name]:
        raise CircuitError(f"{name} takes {_NUM_ARGUMENTS[name]} arguments, not {len(arguments)}.")
    if isinstance(traced := arguments[0].data, Traced) and (slopes := _SLOPES.get(_MPMATH_NAMES.get(name, name))):
        result = real(built_in(name, Value(FLOAT, float(traced))))
        return Value(FLOAT, chained(result, [traced], lambda _: slopes[0](float(traced))))
    if name in _MPMATH_NAMES:
        return Value(FLOAT, _by_mpmath(_MPMATH_NAMES[name], real(arguments[0])))
    if name in _EXACT:
        return _exactly(_EXACT[name], arguments[0])
    if name in ("mod", "pow"):
        return binary("%" if name == "mod" else "**", *arguments)
    if any(argument.type.is_real for argument in arguments):
        raise CircuitError(f"{name} applies to integers and bits only.")
    value, width = arguments[0], arguments[0].type.num_bits
    if name == "popcount":
        return Value(INT, apply(lambda bits: operators.low_bits(width, bits).bit_count(), value.data))
    distance = arguments[1].data if name == "rotl" else apply(operator.neg, arguments[1].data)
    return wrapped(apply(partial(_rotated_left, width), value.data, distance), value.type)


def undisputed_mod(*arguments: Value) -> Value:
    """Braket's mod has the sign of the divisor, and that of OpenQASM the sign of the dividend."""
    result = built_in("mod", *arguments)
    remainder, divisor = result.known("mod"), arguments[1].known("mod")
    if remainder and (remainder < 0) != (divisor < 0):
        raise CircuitError(
            "for these signs, mod(a, b) means one thing to Braket and another in OpenQASM. Write "
            "a - b * floor(1.0 * a / b) for Braket's, or a % b."
        )
    return result


def _exactly(function: Callable[[Any], Any], value: Value) -> Value:
    if value.type.name in ("float", "angle"):
        return Value(FLOAT, float(function(real(value))))
    return Value(INT, apply(function, value.data), value.lost_fraction)


def _rotated_left(width: int, value: int, distance: int) -> int:
    if not width:
        return 0
    bits = operators.low_bits(width, value)
    return bits << distance % width | bits >> width - distance % width
