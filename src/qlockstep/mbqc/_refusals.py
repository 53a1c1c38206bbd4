"""Rewords the engines' refusals, which advise options that a pattern does not have."""

from collections.abc import Iterator
from contextlib import contextmanager

from qlockstep._sizes import format_bytes
from qlockstep.errors import NotEnoughMemoryError, TooEntangledError
from qlockstep.mbqc._arrays import NOT_CLIFFORD, Geometry

_STATELESS = "Compiling, replaying and verifying need no state."
_SUITED_TO = {"near_clifford": "few of them matter at once", "mps": "the rows entangle little"}


@contextmanager
def explaining_state(num_rows: int) -> Iterator[None]:
    try:
        yield
    except NotEnoughMemoryError as error:
        way_out = "Each row doubles it, so use fewer rows, or ask only for counts, with sample or --shots."
        raise _shortage(f"The state of {num_rows:,} rows", error, f"{way_out} {_STATELESS}") from None


@contextmanager
def explaining_counts(geometry: Geometry, engine: str) -> Iterator[None]:
    try:
        yield
    except NotEnoughMemoryError as error:
        job = f"Sampling {geometry.turns.shape[1]:,} rows"
        raise _shortage(job, error, _way_out(geometry, engine, tried=engine, smaller="rows or shots")) from None
    except TooEntangledError:
        raise TooEntangledError(
            f"The pattern's {geometry.turns.shape[1]:,} rows are too entangled for a matrix product state. "
            + _way_out(geometry, engine, tried="mps", smaller="rows or gates")
        ) from None


def _way_out(geometry: Geometry, engine: str, tried: str, smaller: str) -> str:
    first = f"Use fewer {smaller}" + ("." if engine == "auto" else ", or leave the engine to 'auto'.")
    if not (others := int((geometry.turns == NOT_CLIFFORD).sum())):
        return first
    choices = ", or ".join(f"{name!r} if {case}" for name, case in _SUITED_TO.items() if name != tried)
    found = "1 is not a multiple" if others == 1 else f"{others:,} are not multiples"
    return f"{first} Of its angles, {found} of pi/2. With engine= or --engine, try {choices}. {_STATELESS}"


def _shortage(job: str, error: NotEnoughMemoryError, way_out: str) -> NotEnoughMemoryError:
    free = "the system refused it" if error.available is None else f"{format_bytes(error.available)} is free"
    message = f"{job} needs {format_bytes(error.needed)}, but {free}. {way_out}"
    return NotEnoughMemoryError(message, error.needed, error.available)
