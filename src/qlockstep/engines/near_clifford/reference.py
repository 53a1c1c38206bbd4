"""Finds the outputs that are certainly 1 without noise."""

import numpy as np
from numpy.typing import NDArray

from qlockstep._warnings import warn
from qlockstep.engines.frames.runner import ShotRange, row_bytes
from qlockstep.engines.near_clifford.runner import ActiveRunner
from qlockstep.kernels._near_clifford import Program, Trace

_FIRST_SHOTS, _MORE_SHOTS = 8, 1024
# A second or two for each output.
_MOST_STEPS = 1 << 22
_ROUNDING = 1e-12


def certain_ones(trace: Trace, program: Program, threads: int) -> NDArray[np.uint8]:
    """Packed. A few shots rule most outputs out, and the exact mean decides for those that amplitudes could flip."""
    ones = _always_one(program, threads, _FIRST_SHOTS)
    ones[program.outputs_with_coins()] = False
    varying = program.outputs_with_outcomes()
    suspects = varying[ones[varying]]
    if suspects.size:
        means = trace.means(suspects, noisy=False, most_steps=_MOST_STEPS, progress=None)
        ones[suspects[means > _ROUNDING - 1]] = False
        if (unproven := suspects[np.isnan(means)]).size:
            ones[unproven] = _always_one(program, threads, _MORE_SHOTS)[unproven]
            if (taken := unproven[ones[unproven]]).size:
                warn(
                    f"{taken.size:,} of the detectors and observables, from number {taken[0]:,} on, are 1 in "
                    f"{_MORE_SHOTS:,} shots without noise, and are reported against that value. A proof that it is "
                    "certain would take too long. Invert one measurement of each to silence this."
                )
    return np.packbits(ones, bitorder="little")


def _always_one(program: Program, threads: int, shots: int) -> NDArray[np.bool_]:
    rows = np.zeros((shots, row_bytes(program.outputs)), np.uint8)
    trial = ShotRange(key=0, first_shot=0, outputs=rows, columns=program.outputs, noisy=False)
    ActiveRunner(program, threads, None).run(trial, None)
    return np.unpackbits(np.bitwise_and.reduce(rows), count=program.outputs, bitorder="little").astype(np.bool_)
