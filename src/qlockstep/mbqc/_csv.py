"""The testbench's trace as CSV, also as a spreadsheet saves it."""

import csv
import io
import re
import reprlib
from collections.abc import Iterator
from typing import NamedTuple

from qlockstep.mbqc._checks import MAX_ROWS, PatternError, Table, check_size, checked_text

_COLUMNS = ("line", "meas", "ops", "s")
_BITS_PER_ROW = {"meas": 1, "ops": 2, "s": 1}
_OPS_DIGITS = ("00", "01", "10", "11")
_BINARY = re.compile("[01]+")
_FORMATTED_NUMBER = re.compile(r"[0-9]+[.,'\s][0-9.,'\s]*(E[+-]?[0-9]+)?|[0-9]+E[+-]?[0-9]+", re.IGNORECASE)
# Spreadsheets keep this many digits of a number, and turn the rest into zeros.
_SPREADSHEET_DIGITS = 15
_AS_TEXT = "Use the testbench's own file, or import the columns as text."
_AS_NUMBER = f"A spreadsheet has formatted it as a number, which can lose digits. {_AS_TEXT}"
_IN_ORDER = "Rounds count from 0, in order and without gaps, and nothing may follow them."


class _Record(NamedTuple):
    line: int
    meas: str
    ops: str
    s: str


def write(outcomes: Table, ops: Table, settings: Table) -> str:
    lines = [",".join(_COLUMNS)]
    for index, (round_outcomes, round_ops, round_settings) in enumerate(zip(outcomes, ops, settings, strict=True)):
        ops_digits = "".join([_OPS_DIGITS[value] for value in reversed(round_ops)])
        lines.append(f"{index},{bit_string(round_outcomes)},{ops_digits},{bit_string(round_settings)}")
    return "\n".join(lines) + "\n"


def bit_string(bits: tuple[int, ...]) -> str:
    return "".join(map(str, reversed(bits)))


def by_row(digits: str, num_rows: int, bits_per_row: int) -> tuple[int, ...]:
    padded = digits.zfill(num_rows * bits_per_row)
    return tuple([int(padded[end - bits_per_row : end], 2) for end in range(len(padded), 0, -bits_per_row)])


def read(text: str, num_rows: int | None) -> tuple[Table, Table, Table]:
    """Outcomes, byproducts and settings, each by round and row."""
    records = []
    for record in _records(checked_text("CSV", text)):
        records.append(record)
        check_size(num_rows or len(records[0].meas), len(records))
    if not records:
        raise PatternError("The CSV has a header but no rounds. Check that the testbench ran.")
    rows = num_rows or _rows_by_width(records)
    has_lost_zeros = any(
        len(getattr(record, name)) < bits * rows for record in records for name, bits in _BITS_PER_ROW.items()
    )
    for name in _BITS_PER_ROW:
        _check_column(name, records, rows, has_lost_zeros)
    outcomes, ops, settings = (
        tuple(by_row(getattr(record, name), rows, bits) for record in records) for name, bits in _BITS_PER_ROW.items()
    )
    return outcomes, ops, settings


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """The lines that hold something, with their numbers."""
    # No name or valid value holds a separator, so the first one in the file is the file's.
    separator = re.search("[,;\t|]", text)
    reader = csv.reader(io.StringIO(text), delimiter=separator[0] if separator else ",", skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped) and stripped[0].lower() != "sep=":
                yield reader.line_num, stripped
    except csv.Error as error:
        raise PatternError(f"Line {reader.line_num}: not valid CSV ({error}).") from None


def _records(text: str) -> Iterator[_Record]:
    lines = _lines(text)
    number, header = next(lines, (1, []))
    names = [name.lower() for name in header]
    if any(names.count(name) != 1 for name in _COLUMNS):
        found = reprlib.repr(",".join(header)) if header else "nothing"
        raise PatternError(
            f"Line {number}: expected the header line,meas,ops,s but found {found}. Start the file with that header, "
            "with each name once and commas between them."
        )
    places = [names.index(name) for name in _COLUMNS]
    for index, (number, cells) in enumerate(lines):
        if len(cells) <= max(places) or any(cells[len(names) :]):
            raise PatternError(
                f"Line {number}: expected {len(names)} fields as in the header, but found {len(cells)}. "
                "Is the line cut short, or is its separator another?"
            )
        label, *fields = (cells[place] for place in places)
        if not label or label.lstrip("0") != str(index).lstrip("0"):
            cause = _AS_NUMBER if _FORMATTED_NUMBER.fullmatch(label) else _IN_ORDER
            raise PatternError(f"Line {number}: the field line is {reprlib.repr(label)}, not {index}. {cause}")
        for name, digits in zip(_BITS_PER_ROW, fields, strict=True):
            if not _BINARY.fullmatch(digits):
                raise PatternError(f"Line {number}: the field {name} is {reprlib.repr(digits)}. {_cause(digits)}")
        yield _Record(number, *fields)


def _cause(digits: str) -> str:
    if _FORMATTED_NUMBER.fullmatch(digits):
        return _AS_NUMBER
    if digits and set(digits.lower()) <= set("01xzu"):
        return "The testbench wrote undefined bits. Check that it resets the controller and drives every input."
    return "Write it in the digits 0 and 1."


def _rows_by_width(records: list[_Record]) -> int:
    rows = len(records[0].meas)
    if rows > MAX_ROWS:
        raise PatternError(f"Line {records[0].line}: the field meas holds more than {MAX_ROWS:,} rows, the limit.")
    for record in records:
        if (len(record.meas), len(record.ops), len(record.s)) != (rows, 2 * rows, rows):
            raise PatternError(
                f"Line {record.line}: the widths of the fields do not show one number of rows, as when a spreadsheet "
                "has dropped leading zeros. Give num_logical_qubits."
            )
    return rows


def _check_column(name: str, records: list[_Record], num_rows: int, has_lost_zeros: bool) -> None:
    """A field may be short only in the way that a spreadsheet makes it: with every leading zero of its column gone."""
    width = _BITS_PER_ROW[name] * num_rows
    shortened = padded = rounded = None
    keeps_all_digits = False
    for record in records:
        digits = getattr(record, name)
        has_padding = len(digits) > 1 and digits[0] == "0"
        if len(digits) > width or (len(digits) < width and has_padding):
            raise PatternError(
                f"Line {record.line}: the field {name} has {len(digits)} digits, not {width}. "
                f"Check that the trace is of a pattern with {num_rows} rows."
            )
        if len(digits) < width:
            shortened = shortened or record.line
        if has_padding:
            padded = padded or record.line
        if len(digits) > _SPREADSHEET_DIGITS:
            rounded = rounded or record.line
            keeps_all_digits |= "1" in digits[_SPREADSHEET_DIGITS:]
    if shortened and padded:
        raise PatternError(
            f"Line {shortened}: the field {name} has fewer than {width} digits, though line {padded} has its leading "
            f"zeros. Is the file cut short, or has a spreadsheet changed some cells? {_AS_TEXT}"
        )
    if has_lost_zeros and rounded and not padded and not keeps_all_digits:
        raise PatternError(
            f"Line {rounded}: the field {name} may have lost bits. Its column has no leading zeros, and only zeros "
            f"after {_SPREADSHEET_DIGITS} digits, which is all that a spreadsheet keeps of a number. {_AS_TEXT}"
        )
