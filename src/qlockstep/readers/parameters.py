"""Matches the values that a caller gives to the parameters that a circuit has."""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.errors import CircuitError

_NAMES_SHOWN = 8
_FLOAT = np.dtype(np.float64)


def values_by_name(names: Sequence[str], parameters: Any) -> dict[str, int | float]:
    """A finite real value for each name, from a mapping or from a sequence in the order of the names."""
    if parameters is None:
        given = {}
    elif isinstance(parameters, Mapping):
        given = _from_mapping(set(names), parameters)
    else:
        values = _as_list(parameters, "parameters must be a mapping or a sequence of numbers")
        if len(values) != len(names):
            raise CircuitError(f"{len(values)} parameter values are given, but the circuit has {_listed(names)}.")
        given = dict(zip(names, values, strict=True))
    if unknown := sorted(given.keys() - set(names)):
        raise CircuitError(f"unknown parameter {unknown[0]}: the circuit has {_listed(names)}.")
    if unbound := [name for name in names if name not in given]:
        raise CircuitError(f"no value is given for {_listed(unbound)}. Pass values as parameters.")
    return {name: _checked_value(name, given[name]) for name in names}


def values_in_order(names: Sequence[str], parameters: Any) -> NDArray[np.float64]:
    """The same values as floats. One that is too large for a float becomes infinite."""
    if (values := plain_values(len(names), parameters)) is not None and np.isfinite(values).all():
        return values
    checked = values_by_name(names, parameters).values()
    return np.array([value if abs(value) <= sys.float_info.max else math.inf for value in checked], np.float64)


def plain_values(width: int, parameters: Any) -> NDArray[np.float64] | None:
    """The parameters as an array, if they are just so many floats. Those may not be finite."""
    if type(parameters) is np.ndarray:
        return parameters if parameters.dtype is _FLOAT and parameters.shape == (width,) else None
    return np.array(parameters, np.float64) if _is_floats(parameters) and len(parameters) == width else None


def rows_in_order(width: int, parameter_sets: Any) -> NDArray[np.float64] | None:
    """The sets as rows, if each has just so many floats. Those may not be finite."""
    if type(parameter_sets) is np.ndarray:
        return parameter_sets if _is_floats(parameter_sets) and parameter_sets.shape[1:] == (width,) else None
    is_plain = all(_is_floats(it) and getattr(it, "ndim", 1) == 1 and len(it) == width for it in parameter_sets)
    return np.array(parameter_sets, np.float64) if is_plain else None


def _is_floats(values: Any) -> bool:
    if type(values) is np.ndarray:
        return bool(values.dtype == _FLOAT)
    return isinstance(values, list | tuple) and set(map(type, values)) <= {float, np.float64}


def _from_mapping(names: set[str], parameters: Mapping[Any, Any]) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for key, value in parameters.items():
        name = str(getattr(key, "name", key))
        pairs = [(name, value)]
        # The elements of a ParameterVector are named after it. A circuit need not use them all.
        if name not in names and any(other.startswith(f"{name}[") for other in names):
            values = _as_list(value, f"the vector {name} needs a sequence of numbers")
            if not isinstance(key, str) and hasattr(key, "__len__") and len(key) != len(values):
                raise CircuitError(f"the vector {name} has {len(key)} elements, but {len(values)} values are given.")
            pairs = [(f"{name}[{index}]", element) for index, element in enumerate(values)]
            if not isinstance(key, str):
                pairs = [pair for pair in pairs if pair[0] in names]
        for name, element in pairs:
            if name in given:
                raise CircuitError(f"the parameter {name} is given twice.")
            given[name] = element
    return given


def _as_list(values: Any, requirement: str) -> list[Any]:
    if isinstance(values, str | bytes | set) or not isinstance(values, Iterable) or getattr(values, "ndim", 1) != 1:
        raise CircuitError(f"{requirement}, not {values!r:.40}.")
    return list(values)


def _checked_value(name: str, value: Any) -> int | float:
    if isinstance(value, Integral):
        return int(value)
    try:
        number = complex(math.nan if isinstance(value, str) else value)
    except (TypeError, ValueError, RuntimeError):
        number = complex(math.nan)
    if number.imag != 0 or not math.isfinite(number.real):
        raise CircuitError(f"the parameter {name} must be a finite real number, not {value!r:.40}.")
    return number.real


def _listed(names: Sequence[str]) -> str:
    if not names:
        return "no parameters"
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return f"the parameter{'s' * (len(names) > 1)} {', '.join(names[:_NAMES_SHOWN])}{more}"
