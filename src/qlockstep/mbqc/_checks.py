"""The limits on patterns, and the checks that several modules share."""

import reprlib
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from qlockstep.errors import QlockstepError

# docs/internals/mbqc.md lists the same numbers. The router's table of distances grows with the square of the rows.
MAX_ROWS = 1024
# A word is up to four gates, so the largest pattern fits the readers' limit on gates, and its JSON the next one.
MAX_WORDS = 2_000_000
MAX_TEXT_CHARACTERS = 128 << 20

Progress: TypeAlias = Callable[[float], None]
Table: TypeAlias = tuple[tuple[int, ...], ...]


class PatternError(QlockstepError, ValueError):
    """A word, pattern, trace or argument is invalid."""


class ToolError(QlockstepError):
    """Icarus Verilog is missing or has failed."""


def invalid(name: str, expected: str, value: object) -> PatternError:
    is_huge = isinstance(value, int) and value.bit_length() > 256
    return PatternError(f"{name} must be {expected}, not {'a huge number' if is_huge else reprlib.repr(value)}.")


def checked_integer(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    raise invalid(name, f"an integer from {least} " + ("up" if most is None else f"to {most:,}"), value)


def checked_bit(name: str, value: object) -> int:
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return int(value)
    raise invalid(name, "0 or 1", value)


def checked_rows(value: object) -> int:
    return checked_integer("num_logical_qubits", value, 1, MAX_ROWS)


def checked_list(name: str, value: object) -> Sequence[Any]:
    if isinstance(value, np.ndarray) and value.ndim:
        return list(value) if value.ndim > 1 else list(value.tolist())
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return value
    raise invalid(name, "a list", value)


def checked_round(name: str, value: object, num_rows: int) -> Sequence[Any]:
    cells = checked_list(name, value)
    if len(cells) != num_rows:
        raise PatternError(f"{name} has length {len(cells)}, not {num_rows}. Give one entry for each row.")
    return cells


def check_size(num_rows: int, num_rounds: int) -> None:
    if num_rows * num_rounds > MAX_WORDS:
        raise PatternError(
            f"A pattern may have at most {MAX_WORDS:,} words, which is {MAX_WORDS // num_rows:,} rounds of "
            f"{num_rows:,} rows, and this one has more. Use a shorter or narrower circuit."
        )


def checked_text(form: str, text: object) -> str:
    """The text without a byte order mark, and with Unix line endings."""
    if not isinstance(text, str):
        raise invalid(f"The {form}", "a str that holds the file's text", text)
    if len(text) > MAX_TEXT_CHARACTERS:
        raise PatternError(f"The {form} is longer than {MAX_TEXT_CHARACTERS >> 20} MiB, the limit.")
    if "\0" in text:
        raise PatternError(f"The {form} holds NUL characters, as UTF-16 does. Save it as UTF-8.")
    text = text.removeprefix("\ufeff")
    if not text or text.isspace():
        raise PatternError(f"The {form} is empty. Check that whatever writes it ran to its end.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def checked_progress(progress: Progress | None) -> Progress:
    if progress is not None and not callable(progress):
        raise invalid("progress", "a function of one number", progress)
    return (lambda done: None) if progress is None else progress


def stage(progress: Progress, start: float, end: float) -> Progress:
    """Reports one stage's progress as a share of the whole."""
    return lambda done: progress(start + (end - start) * done)


def report_round(progress: Progress, index: int, num_rounds: int) -> None:
    if index % (num_rounds // 100 + 1) == 0:
        progress(index / num_rounds)
