"""The C++ kernels of the near-Clifford engine. No result depends on `threads` or `simd`."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from qlockstep.kernels._frames import Circuit

MAX_WIDTH: int

class UnfitError(Exception):
    """Its text tells a user why the circuit cannot run."""

def simd_levels() -> list[str]:
    """The instruction sets that this module can use on this CPU, narrowest first."""

def trace(circuit: Circuit, outputs: int, /) -> Trace:
    """Takes the rotations and the outputs back to the start of the circuit."""

class Trace:
    @property
    def faults(self) -> int: ...
    def term_bits(self) -> int:
        """No mean has more than two to this power of terms at once."""

    def means(
        self, outputs: NDArray[np.uint32], *, noisy: bool, most_steps: float, progress: Callable[[float], None] | None
    ) -> NDArray[np.float64]:
        """Of +1 where an output is 0, and -1 where it is 1. A mean that takes more than `most_steps` is NaN."""

    def compile(self) -> Program: ...

class FixedFaults: ...

class Program:
    """If its `peak` of active qubits is above MAX_WIDTH, it has only the first three attributes, and cannot run."""

    peak: int
    peak_rotation: int
    is_peak_exact: bool
    outputs: int
    sites: int
    thread_bytes: int
    # For one shot: passes over its amplitudes, the amplitudes in all of those, and faults and coins that are 1.
    passes: int
    work: float
    hits: float

    def outputs_with_coins(self) -> NDArray[np.uint32]:
        """These are 0 and 1 equally often."""

    def outputs_with_outcomes(self) -> NDArray[np.uint32]:
        """The amplitudes have a say in these."""

    def count_probabilities(self) -> NDArray[np.float64]: ...
    def fixed_faults(self, faults: int, /) -> FixedFaults | None: ...

class Runner:
    """It keeps each thread's memory between calls, of which it takes one at a time."""

    def __init__(self, program: Program, /) -> None: ...
    def sample(
        self,
        *,
        key: int,
        first_shot: int,
        outputs: NDArray[np.uint8],
        columns: int,
        finals: NDArray[np.uint8] | None,
        packed: bool,
        reference: NDArray[np.uint8] | None,
        noisy: bool,
        faults: FixedFaults | None,
        simd: str,
        threads: int,
        progress: Callable[[float], None] | None,
    ) -> None: ...
    def count(
        self,
        *,
        key: int,
        first_shot: int,
        shots: int,
        postselected: NDArray[np.uint64] | None,
        reference: NDArray[np.uint8] | None,
        faults: FixedFaults | None,
        simd: str,
        threads: int,
        progress: Callable[[float], None] | None,
    ) -> NDArray[np.uint64]: ...
