"""Xilinx coefficient files, which initialise the program memory."""

import io
import re
import reprlib
import struct
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from qlockstep.mbqc._checks import MAX_ROWS, MAX_WORDS, PatternError, check_size, checked_text
from qlockstep.mbqc._words import MBQCProgramWord

_RADIX = "memory_initialization_radix"
_VECTOR = "memory_initialization_vector"
_TOKEN = re.compile(r"([^\s,=]+)(\s*=)?|=")
_DIGITS = {2: re.compile("[01]+"), 10: re.compile("[0-9]+"), 16: re.compile("[0-9a-fA-F]+")}
_DIGITS_PER_ROW = {2: 16, 16: 4}


class _Value(NamedTuple):
    line: int
    text: str


def write_row(words: Sequence[MBQCProgramWord], row: int) -> str:
    return _file(f"row {row}", 2, [f"{word.to_int():016b}" for word in words])


def write_rows(rounds: Sequence[Sequence[MBQCProgramWord]]) -> str:
    values = ["".join([f"{word.to_int():04x}" for word in reversed(words)]) for words in rounds]
    return _file(f"rows {len(rounds[0]) - 1} to 0", 16, values)


def _file(rows: str, radix: int, values: list[str]) -> str:
    head = f"; MBQC program: {rows}, rounds 0 to {len(values) - 1}\n{_RADIX}={radix};\n{_VECTOR}=\n"
    return head + ",\n".join(values) + ";\n"


def read(text: str, num_rows: int | None) -> list[list[MBQCProgramWord]]:
    """The words by round and row."""
    statements, is_closed = _statements(checked_text("COE", text))
    radix = _radix(_values_of(_RADIX, statements))
    values = _values_of(_VECTOR, statements)
    for line, digits in values:
        if not _DIGITS[radix].fullmatch(digits):
            raise PatternError(
                f"Line {line}: {reprlib.repr(digits)} is not a number in radix {radix}. Write bare digits, and start "
                "a comment with a semicolon."
            )
    if num_rows is None:
        num_rows = _rows_by_width(values, radix)
    else:
        _check_padding(values, radix, num_rows)
    check_size(num_rows, len(values))
    if not is_closed:
        warnings.warn(f"Line {values[-1].line}: no semicolon ends the vector. The file may be cut short.", stacklevel=3)
    return [_words(value, index, radix, num_rows) for index, value in enumerate(values)]


def _statements(text: str) -> tuple[dict[str, list[_Value]], bool]:
    """The values of each keyword, and whether a semicolon follows the last.

    Values run on past a semicolon, because some generators put a comment after every word.
    """
    statements: dict[str, list[_Value]] = {}
    values = None
    is_closed = False
    for number, line in enumerate(io.StringIO(text), 1):
        code, semicolon, _ = line.partition(";")
        for token in _TOKEN.finditer(code):
            is_closed = False
            if token[2]:
                if token[1].lower() in statements:
                    raise PatternError(f"Line {number}: {reprlib.repr(token[1])} is set a second time. Remove one.")
                values = statements[token[1].lower()] = []
            elif values is None or token[1] is None:
                raise PatternError(
                    f"Line {number}: expected a statement such as {_RADIX}=16; but found {reprlib.repr(token[0])}."
                )
            else:
                values.append(_Value(number, token[1]))
                if len(values) > MAX_WORDS:
                    check_size(1, len(values))
        is_closed |= bool(semicolon)
    return statements, is_closed


def _values_of(keyword: str, statements: dict[str, list[_Value]]) -> list[_Value]:
    if not statements.get(keyword):
        raise PatternError(
            f"The COE gives no value for {keyword}. Put that statement on a line of its own: whatever follows a "
            "semicolon is a comment."
        )
    return statements[keyword]


def _radix(values: list[_Value]) -> int:
    if values[0].text not in ("2", "10", "16"):
        raise PatternError(f"Line {values[0].line}: the radix must be 2, 10 or 16, not {reprlib.repr(values[0].text)}.")
    if len(values) > 1:
        line, text = values[1]
        raise PatternError(f"Line {line}: expected {_VECTOR}= after the radix, but found {reprlib.repr(text)}.")
    return int(values[0].text)


def _rows_by_width(values: list[_Value], radix: int) -> int:
    advice = "Give the number of rows (num_logical_qubits, or --rows)."
    if radix not in _DIGITS_PER_ROW:
        raise PatternError(f"Decimal values do not show how wide the memory is. {advice}")
    width = len(values[0].text)
    for line, digits in values:
        if len(digits) != width or width % _DIGITS_PER_ROW[radix]:
            raise PatternError(
                f"Line {line}: the value has {len(digits)} digits, but all values need the same multiple of "
                f"{_DIGITS_PER_ROW[radix]} to show how wide the memory is. Are leading zeros missing? {advice}"
            )
    if width > MAX_ROWS * _DIGITS_PER_ROW[radix]:
        raise PatternError(f"Line {values[0].line}: the value holds more than {MAX_ROWS:,} rows, the limit.")
    return width // _DIGITS_PER_ROW[radix]


def _check_padding(values: list[_Value], radix: int, num_rows: int) -> None:
    """Short values are legal, but zeros that pad all of them to a narrower memory show a file for other rows."""
    widths = {len(value.text) for value in values}
    if radix in _DIGITS_PER_ROW and len(widths) == 1 and any(value.text[0] == "0" for value in values):
        padded_rows, rest = divmod(widths.pop(), _DIGITS_PER_ROW[radix])
        if not rest and padded_rows != num_rows:
            raise PatternError(
                f"Line {values[0].line}: the values are {16 * padded_rows} bits wide, not {16 * num_rows}. "
                f"Read the file with num_logical_qubits={padded_rows}."
            )


def _words(value: _Value, index: int, radix: int, num_rows: int) -> list[MBQCProgramWord]:
    place = f"Line {value.line}, round {index}"
    try:
        numbers = struct.unpack(f"<{num_rows}H", int(value.text, radix).to_bytes(2 * num_rows, "little"))
    except OverflowError:
        raise PatternError(f"{place}: the value does not fit {16 * num_rows} bits. Check the number of rows.") from None
    except ValueError:
        raise PatternError(f"{place}: the decimal value is too long to read. Use radix 16.") from None
    words = []
    for row, number in enumerate(numbers):
        try:
            words.append(MBQCProgramWord.from_int(number))
        except PatternError as error:
            raise PatternError(f"{place}, row {row}: {error}") from None
    return words
