"""The C++ kernels of the Pauli-frame engine. No result depends on `threads` or `simd`."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

BLOCK_SHOTS: int

def simd_levels() -> list[str]:
    """The instruction sets that this module can use on this CPU, narrowest first."""

class Work:
    """What one block of shots takes, with every turn of a loop counted."""

    steps: float
    batches: float
    rows: float
    random_rows: float
    hits: float
    outputs: float

class Program:
    @property
    def work(self) -> Work: ...
    @property
    def block_bytes(self) -> int:
        """The memory that a block of shots works in."""
    @property
    def final_columns(self) -> int: ...
    def export(self) -> tuple[bytes, bytes, bytes, bytes]:
        """The layout, steps, operands and tables, as frames/portable/step.h lays them out."""

class Circuit:
    """The arrays that engines/frames/encoding.py describes."""

    def __init__(
        self,
        instructions: NDArray[np.uint64],
        targets: NDArray[np.uint32],
        arguments: NDArray[np.float64],
        qubits: int,
        observables: int,
    ) -> None: ...

def reference_sample(circuit: Circuit, waiting: Callable[[], None] | None) -> NDArray[np.uint8]:
    """The packed record of a run without noise. Calls `waiting` about ten times a second, and stops on Ctrl-C."""

def compile(circuit: Circuit, detectors: bool) -> Program:
    """Schedules a circuit for blocks of shots.

    With `detectors`, the outputs are the detectors and then the observables, and the finals are the observables.
    Without, the outputs are the flips of the measurements, and the finals are the X and Z frame of each qubit in turn.
    """

def sample(
    program: Program,
    *,
    seed: int,
    first_shot: int,
    outputs: NDArray[np.uint8],
    columns: int,
    finals: NDArray[np.uint8] | None,
    packed: bool,
    reference: NDArray[np.uint8] | None,
    start: NDArray[np.uint32] | None,
    noisy: bool,
    randomized: bool,
    simd: str,
    threads: int,
    progress: Callable[[float], None] | None,
) -> None:
    """Fills a row for each shot, as `Job` in frames/cpu/block.h describes. Releases the GIL and stops on Ctrl-C."""

def encode(rows: NDArray[np.uint8], columns: int, format: str, labels: Sequence[tuple[str, int]]) -> bytes:
    """Packed rows in one of Stim's formats other than b8. `labels` gives the letter and length of runs of columns."""
