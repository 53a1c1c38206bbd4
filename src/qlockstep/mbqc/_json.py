"""The JSON form of a pattern. Files of every version that was ever released must stay readable."""

import json
import math
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from qlockstep.mbqc._checks import (
    PatternError,
    check_size,
    checked_integer,
    checked_list,
    checked_round,
    checked_rows,
    checked_text,
    invalid,
)
from qlockstep.mbqc._words import MBQCProgramWord

_FORMAT = "qlockstep-mbqc-pattern"
_VERSION = 2
# A pattern is written in the lowest version that holds it, which the most releases can read.
_OPTIONAL_KEYS = {1: ("readout",), 2: ("readout", "fixed_inputs")}
_KEYS = ("format", "version", "num_logical_qubits", "edges", "rounds")
_KEPT_CELLS = 4096
_WORD = re.compile(r"[0-9a-fA-F]{4}")


class Stored(NamedTuple):
    """The last three are as the file has them, for the pattern to check."""

    num_rows: int
    rounds: list[list[Any]]
    edges: Any
    readout: Any
    fixed_inputs: Any


def write(
    num_rows: int,
    rounds: Iterable[tuple[Sequence[MBQCProgramWord], Sequence[float | None]]],
    edges: object,
    readout: object,
    fixed_inputs: str | None,
) -> str:
    """One round on each line, so that two files can be compared by line."""
    head = {"format": _FORMAT, "version": 1, "num_logical_qubits": num_rows, "readout": readout, "edges": edges}
    if fixed_inputs:
        head |= {"version": 2, "fixed_inputs": fixed_inputs}
    fields = "".join(f' "{key}": {json.dumps(value)},\n' for key, value in head.items())
    lines = (
        json.dumps({"words": [f"{word.to_int():04x}" for word in words], "theta": theta}) for words, theta in rounds
    )
    return "{\n" + fields + ' "rounds": [\n  ' + ",\n  ".join(lines) + "\n ]\n}\n"


def read(text: str, make_cell: Callable[[Any, MBQCProgramWord], Any]) -> Stored:
    document = _parsed(checked_text("JSON", text))
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise PatternError(f'The JSON is not a pattern: it lacks "format": "{_FORMAT}". Write one with to_json.')
    if checked_integer('"version"', document.get("version"), 1, 2**31) > _VERSION:
        raise PatternError(
            f"The pattern has version {document['version']}, and this release reads up to {_VERSION}. "
            "Upgrade qlockstep."
        )
    _check_keys("The pattern", document, _KEYS, _OPTIONAL_KEYS[document["version"]])
    num_rows = checked_rows(document["num_logical_qubits"])
    entries = checked_list("rounds", document["rounds"])
    check_size(num_rows, len(entries))
    reader = _CellReader(make_cell)
    rounds = [_cells(f"rounds[{index}]", entry, num_rows, reader) for index, entry in enumerate(entries)]
    return Stored(num_rows, rounds, document["edges"], document.get("readout"), document.get("fixed_inputs"))


def _parsed(text: str) -> object:
    try:
        return json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise PatternError(f"Line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}).") from None
    except PatternError:
        raise
    except (RecursionError, ValueError):
        raise PatternError("The JSON is not a pattern: it is nested too deeply, or a number is too long.") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise PatternError(f"The key {reprlib.repr(key)} appears twice in one object. Remove one.")
        members[key] = value
    return members


def _check_keys(name: str, members: object, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> None:
    if not isinstance(members, dict):
        raise invalid(name, "an object with the keys " + ", ".join(required), members)
    for key in required:
        if key not in members:
            raise PatternError(f"{name} lacks the key {key!r}. Add it.")
    for key in members:
        if key not in required + optional:
            raise PatternError(f"{name} has the unknown key {reprlib.repr(key)}. Correct or remove it.")


class _CellReader:
    """Shares equal cells, of which the idle rows of a wide pattern have millions."""

    def __init__(self, make_cell: Callable[[Any, MBQCProgramWord], Any]) -> None:
        self._make_cell = make_cell
        self._kept: dict[tuple[str, float, float], Any] = {}

    def read(self, word: object, theta: object) -> Any:
        if type(word) is not str or type(theta) is not float:
            return self._checked(word, theta)
        # The sign keeps the two zeros apart, so that a file reads back to the same bits.
        key = word, theta, math.copysign(1, theta)
        if (cell := self._kept.get(key)) is None:
            if len(self._kept) == _KEPT_CELLS:
                self._kept.clear()
            cell = self._kept[key] = self._checked(word, theta)
        return cell

    def _checked(self, word: object, theta: object) -> Any:
        if not isinstance(word, str) or not _WORD.fullmatch(word):
            raise invalid("A word", "a string of four hexadecimal digits", word)
        return self._make_cell(theta, MBQCProgramWord.from_int(int(word, 16)))


def _cells(name: str, entry: Any, num_rows: int, reader: _CellReader) -> list[Any]:
    _check_keys(name, entry, ("words", "theta"))
    words, angles = (checked_round(f"{name}.{key}", entry[key], num_rows) for key in ("words", "theta"))
    cells = []
    for row, (word, theta) in enumerate(zip(words, angles, strict=True)):
        try:
            cells.append(reader.read(word, theta))
        except PatternError as error:
            raise PatternError(f"{name}, row {row}: {error}") from None
    return cells
