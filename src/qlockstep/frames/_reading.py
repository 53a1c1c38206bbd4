"""Takes shots that the caller has: from arrays, and from files in Stim's formats, a batch at a time."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import UnsupportedOperation
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep._warnings import warn
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.errors import RequestError
from qlockstep.kernels import _frames

Origin: TypeAlias = os.PathLike[str] | str | BinaryIO

_CHUNK_BYTES = 1 << 20
_TEXT_FORMATS = ("01", "hits", "dets")


def checked_rows(name: str, rows: object, columns: int, shots: int | None = None) -> NDArray[Any]:
    """A row for each shot, of booleans or of packed bytes."""
    if isinstance(rows, np.ndarray):
        is_row = rows.shape[1:] == (row_bytes(columns, rows.dtype == np.uint8),) and rows.dtype in (np.bool_, np.uint8)
        if is_row and shots in (None, len(rows)):
            return rows
        found = f"one of shape {rows.shape} and type {rows.dtype}"
    else:
        found = f"a {type(rows).__name__}"
    count = "shots" if shots is None else shots
    raise RequestError(
        f"{name} must be an array of shape ({count}, {columns}) and type bool, or packed, of shape "
        f"({count}, {row_bytes(columns)}) and type uint8, not {found}."
    )


def packed_rows(rows: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(rows if rows.dtype == np.uint8 else np.packbits(rows, axis=1, bitorder="little"))


class ShotReader:
    """`noun` is what a column is, in the plural."""

    def __init__(self, file: BinaryIO, name: object, format: str, columns: int, noun: str) -> None:
        self.name, self.shots, self.width = name, 0, f"{columns:,} {noun}"
        # Then a file cannot say how many shots it has.
        self.is_blank = not columns and format in ("b8", "ptb64")
        self._file, self._format, self._columns = file, format, columns
        self._data, self._has_ended, self._is_at_start = np.zeros(0, np.uint8), False, True
        self._has_warned = False

    def read(self, rows: NDArray[np.uint8]) -> int:
        """Fills the rows, unless the file ends first. Returns how many it filled."""
        if self.is_blank:
            return len(rows)
        if self._format == "b8":
            return self._read_bytes(rows)
        filled = 0
        while True:
            shots, used, problem = _frames.parse(
                self._data, self._has_ended, self._format, rows[filled:], self._columns
            )
            filled, self.shots, self._data = filled + shots, self.shots + shots, self._data[used:]
            if problem:
                raise self._refusal(problem)
            if filled == len(rows) or self._has_ended:
                return filled
            self._read_more()

    def share_read(self) -> float:
        """It is 0 for a pipe, which has no size."""
        try:
            return self._file.tell() / os.fstat(self._file.fileno()).st_size
        except (OSError, ZeroDivisionError):
            return 0.0

    def _read_more(self) -> None:
        held = len(self._data)
        # Doubling keeps the time for one very long shot linear.
        data = np.empty(held + max(held, _CHUNK_BYTES), np.uint8)
        data[:held] = self._data
        end = held + self._fill(data[held:])
        self._data, self._has_ended = data[:end], end < len(data)
        if self._is_at_start and self._format in _TEXT_FORMATS:
            start = self._data[:3].tobytes()
            if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise RequestError(f"{self.name}: the file is UTF-16 text. Save it as UTF-8.")
            self._data = self._data[3 * (start == codecs.BOM_UTF8) :]
        self._is_at_start = False

    def _read_bytes(self, rows: NDArray[np.uint8]) -> int:
        shots, rest = divmod(self._fill(rows.reshape(-1)), int(rows.shape[1]))
        self.shots += shots
        if rest:
            raise self._refusal(f"is cut off after {rest:,} of its {rows.shape[1]:,} bytes")
        if self._columns % 8 and not self._has_warned and rows[:shots, -1].max(initial=0) >> self._columns % 8:
            self._has_warned = True
            warn(
                f"{self.name}: bits past the {self.width} of a shot are set. They are ignored, as "
                "in Stim. Check that the file has this width and the format b8."
            )
        return shots

    def _fill(self, octets: NDArray[np.uint8]) -> int:
        """A pipe may give only a part at a time."""
        filled = 0
        with _failures_of(self.name):
            while filled < len(octets) and (count := self._file.readinto(octets[filled:].data)):  # type: ignore[attr-defined]
                filled += count
        return filled

    def _refusal(self, problem: str) -> RequestError:
        return RequestError(
            f"{self.name}: shot {self.shots + 1:,} {problem}. Each shot should have {self.width}, in "
            f"the format {self._format}. Check the format, and that the file is whole and of this experiment."
        )


@contextmanager
def shot_reader(origin: Origin, format: str, columns: int, noun: str) -> Iterator[ShotReader]:
    """A file that the caller opened is left open."""
    if not isinstance(origin, str | os.PathLike):
        if not hasattr(origin, "readinto"):
            raise RequestError(f"The {noun} come from a path or a binary file, not from a {type(origin).__name__}.")
        yield ShotReader(origin, getattr(origin, "name", "the file"), format, columns, noun)
        return
    with _failures_of(name := os.fspath(origin)):
        file = open(origin, "rb")  # noqa: SIM115 (a failure of the caller's block is not this file's)
    with file:
        yield ShotReader(file, name, format, columns, noun)


@contextmanager
def _failures_of(name: object) -> Iterator[None]:
    try:
        yield
    except UnsupportedOperation:
        raise RequestError(f"Cannot read {name}: it is not open for reading.") from None
    except OSError as error:
        raise RequestError(f"Cannot read {name}: {(error.strerror or str(error)).lower()}.") from None
