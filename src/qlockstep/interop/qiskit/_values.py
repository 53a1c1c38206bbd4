"""Checks of single values."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError


def checked_integer(name: str, value: Any, least: int) -> int:
    """A whole float counts, as 1e4 does in Aer."""
    is_whole = isinstance(value, Integral) or (isinstance(value, float | np.floating) and value.is_integer())
    if not is_whole or isinstance(value, bool):
        raise InvalidTypeError(f"{name} must be an integer, not {value!r}.")
    if int(value) < least:
        raise InvalidValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def checked_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InvalidValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    return value


def checked_seed(seed: Any) -> int | np.random.Generator | None:
    return seed if seed is None or isinstance(seed, np.random.Generator) else checked_integer("seed", seed, 0)
