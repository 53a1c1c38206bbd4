"""The state that a simulation puts in column 0."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.mbqc._checks import PatternError, invalid
from qlockstep.mbqc._pattern import ANY_INPUT, MBQCPattern

_NORM_TOLERANCE = 1e-6


class Start(NamedTuple):
    """With amplitudes, the label is all zeros."""

    label: str
    amplitudes: NDArray[np.complex128] | None = None


def checked_start(state: Any, pattern: MBQCPattern) -> Start:
    num_rows = pattern.num_logical_qubits
    if isinstance(state, str):
        if len(state) != num_rows or set(state) - set("01+-rl"):
            raise invalid("initial_state", f"a label of length {num_rows} in 0, 1, +, -, r and l", state)
        start = Start(state)
    else:
        start = Start("0" * num_rows, None if state is None else _checked_amplitudes(state, num_rows))
    for row, letter in enumerate(reversed(pattern.fixed_inputs or "")):
        if letter != ANY_INPUT and not _starts_in(start, row, letter):
            way_out = (
                'pass initial_state="+" * rows, or --plus' if letter == "+" else "leave out initial_state or --plus"
            )
            raise PatternError(
                f"The circuit began by resetting qubit {row}, which a pattern cannot do, so row {row} must start in "
                f"|{letter}>. To run it, {way_out}. For another input, compile the circuit without the reset or the "
                "initialize."
            )
    return start


def _starts_in(start: Start, row: int, letter: str) -> bool:
    if start.amplitudes is None:
        return start.label[-1 - row] == letter
    halves = start.amplitudes.reshape(-1, 2, 1 << row)
    orthogonal = halves[:, 1] if letter == "0" else halves[:, 0] - halves[:, 1]
    return bool(np.linalg.norm(orthogonal) <= _NORM_TOLERANCE)


def _checked_amplitudes(state: Any, num_rows: int) -> NDArray[np.complex128]:
    try:
        amplitudes = np.asarray(state, dtype=np.complex128)
    except (TypeError, ValueError, OverflowError):
        raise invalid("initial_state", "a label or an array of amplitudes", state) from None
    if amplitudes.shape != (2**num_rows,):
        raise PatternError(f"initial_state has the shape {amplitudes.shape}. Give 2**{num_rows} amplitudes in a list.")
    with np.errstate(all="ignore"):
        norm = float(np.sqrt(np.sum(amplitudes.real**2 + amplitudes.imag**2)))
    if not abs(norm - 1) <= _NORM_TOLERANCE:
        raise PatternError(f"initial_state has the norm {norm:.9g}. Normalise it.")
    return amplitudes / norm
