"""Turns a waveform, as Bloqade saves it, into pieces of polynomials. It raises ValueError for any other."""

import math
from bisect import bisect_right
from itertools import pairwise
from typing import Any

from numpy.polynomial import Polynomial, polynomial

from qlockstep.bench.physics.programs import Piece

MOST_PIECES = 1000
_MOST_COEFFICIENTS = 20
_FUNCTION = "a Python function, which no file holds. Add .sample(dt) to it, and give the program itself"
_REFUSED = {
    "null_waveform": _FUNCTION,
    "sample": _FUNCTION,
    "smooth": "a smoothed waveform. Write it as a piecewise linear one",
}


def pieces_of(waveform: Any) -> list[Piece]:
    ((kind, parts),) = waveform.items()
    match kind:
        case "constant":
            return joined([(parts["duration"], [parts["value"]])])
        case "linear":
            return joined([ramp(number(parts["duration"]), number(parts["start"]), number(parts["stop"]))])
        case "poly":
            return joined([(parts["duration"], parts["coeffs"])])
        case "append_waveform":
            pieces = [piece for own in parts["waveforms"] for piece in pieces_of(own)]
            return joined([(piece.stop - piece.start, piece.coefficients) for piece in pieces])
        case "record":
            return pieces_of(parts["waveform"])
        case "scale" | "negative_waveform":
            factor, pieces = number(parts.get("scalar", -1)), pieces_of(parts["waveform"])
            return joined([(stop - start, [factor * own for own in terms]) for start, stop, terms in pieces])
        case "add_waveform":
            left, right = pieces_of(parts["left"]), pieces_of(parts["right"])
            spans = pairwise(sorted({0.0, *(piece.stop for piece in left + right)}))
            return joined(
                [(end - at, polynomial.polyadd(seen_from(left, at), seen_from(right, at))) for at, end in spans]
            )
        case "slice_waveform":
            whole, ends = pieces_of(parts["waveform"]), parts["interval"]["interval"]
            stops = [0.0, *(piece.stop for piece in whole)]
            first, last = _time(number(ends["start"] or 0)), _time(number(ends["stop"] or stops[-1]))
            if not 0 <= first <= last <= stops[-1]:
                raise ValueError(f"a slice from {first:g} to {last:g} lies outside its waveform of {stops[-1]:g} us")
            spans = pairwise([first, *(stop for stop in stops if first < stop < last), last])
            return joined([(end - at, seen_from(whole, at)) for at, end in spans])
    raise ValueError("it has " + _REFUSED.get(kind, f"a waveform that is not read, {kind}. Write it in linear pieces"))


def seen_from(pieces: list[Piece] | tuple[Piece, ...], time: float) -> Any:
    """The coefficients of the waveform just after `time`, in the time since then."""
    index = bisect_right(pieces, time, key=lambda piece: piece.stop)
    if index == len(pieces):
        return [0.0]
    return Polynomial(pieces[index].coefficients)(Polynomial([time - pieces[index].start, 1])).coef


def ramp(duration: float, first: float, last: float) -> tuple[float, list[float]]:
    return duration, [first] if first == last or not duration else [first, (last - first) / duration]


def joined(stretches: list[tuple[Any, Any]]) -> list[Piece]:
    """From durations and coefficients."""
    if len(stretches) > MOST_PIECES or any(len(terms) > _MOST_COEFFICIENTS for _, terms in stretches):
        raise ValueError(f"a waveform is past the limit of {MOST_PIECES:,} pieces of {_MOST_COEFFICIENTS} terms")
    pieces, clock = [], 0.0
    for duration, terms in stretches:
        start, clock = clock, clock + number(duration)
        if _time(clock) < _time(start):
            raise ValueError(f"a waveform has a negative duration at {start:g} us")
        if _time(clock) > _time(start):
            pieces.append(Piece(_time(start), _time(clock), tuple(map(number, terms)) or (0.0,)))
    return pieces


def number(scalar: Any) -> float:
    """Bloqade works out every expression before it saves a program."""
    if isinstance(scalar, dict):
        ((kind, parts),) = scalar.items()
        if kind not in ("literal", "assigned_variable"):
            raise ValueError(f"it has an expression that is not read, {kind}. Write a number")
        scalar = parts["value"]
    if not math.isfinite(value := float(scalar)):
        raise ValueError(f"it holds the number {scalar}. Write a finite one")
    return value


def _time(microseconds: float) -> float:
    """Rounded, so that sums of durations that are equal on paper are equal here."""
    return round(microseconds, 10)
