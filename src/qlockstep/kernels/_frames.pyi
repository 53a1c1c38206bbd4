"""The C++ kernels of the Pauli-frame engine. No result depends on `threads` or `simd`."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

BLOCK_SHOTS: int
MAX_FIXED_FAULTS: int
IGNORED: int
EVEN_SETS: int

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
    @property
    def error_columns(self) -> int: ...
    def export(self) -> tuple[bytes, bytes, bytes, bytes]:
        """The layout, steps, operands and tables, as frames/portable/step.h lays them out."""

class FaultProgram:
    """Gives the outputs and finals of a program of detectors, from the faults that occur."""

    @property
    def work(self) -> Work: ...
    @property
    def block_bytes(self) -> int: ...
    @property
    def final_columns(self) -> int: ...
    @property
    def error_columns(self) -> int:
        """The number of effects. Those of an error model are its errors."""
    def export(self) -> tuple[bytes, bytes, bytes, bytes]:
        """The layout, starts, columns and tables, as frames/portable/faults.h lays them out."""

class Sites:
    """The places at which a fault can occur, as frames/faults/sites.h and program.h describe them."""

    def __len__(self) -> int: ...
    @property
    def random_output(self) -> int | None:
        """An output that is random without noise, if any is. Then faults alone do not give the shots."""
    def count_probabilities(self) -> NDArray[np.float64]: ...
    def independent_faults(self) -> FaultProgram | None: ...
    def fixed_faults(self, faults: int, /) -> FaultProgram | None: ...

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
    program: Program | FaultProgram,
    *,
    seed: int,
    first_shot: int,
    outputs: NDArray[np.uint8],
    columns: int,
    finals: NDArray[np.uint8] | None,
    errors: NDArray[np.uint8] | None,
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

def count(
    program: Program | FaultProgram,
    *,
    seed: int,
    first_shot: int,
    shots: int,
    postselected: NDArray[np.uint64] | None,
    randomized: bool,
    simd: str,
    threads: int,
    progress: Callable[[float], None] | None,
) -> NDArray[np.uint64]:
    """The kept shots, those of them with any final flipped, and those with each."""

def sample_listed(
    program: FaultProgram,
    seed: int,
    first_shot: int,
    outputs: NDArray[np.uint8],
    finals: NDArray[np.uint8],
    lists: NDArray[np.uint32],
    simd: str,
    threads: int,
) -> None:
    """Packed detectors and observables. A shot's list has its number of hits, and the effects of as many as fit."""

class Margins:
    """See frames/margins.h."""

    def prepare(self, nodes: int, /) -> bool: ...
    def settle(
        self, lists: NDArray[np.uint32], events: NDArray[np.uint8], predictions: NDArray[np.uint8]
    ) -> tuple[int, int]: ...

def find_margins(
    sites: Sites,
    detectors: NDArray[np.uint32],
    ends: NDArray[np.uint32],
    weights: NDArray[np.float64],
    flips: NDArray[np.uint64],
    rounding: float,
) -> Margins | None: ...
def trace_sites(circuit: Circuit, budget: int) -> Sites | None:
    """None if the walk would handle more than `budget` numbers."""

def error_sites(
    probabilities: NDArray[np.float64],
    starts: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    detectors: int,
    observables: int,
) -> Sites:
    """Error e flips `columns[starts[e] : starts[e + 1]]`, in which the observables follow the detectors."""

def replay(
    program: FaultProgram,
    errors: NDArray[np.uint8],
    outputs: NDArray[np.uint8],
    finals: NDArray[np.uint8],
    packed: bool,
    threads: int,
) -> None:
    """Fills the detectors and observables that packed rows of errors flip."""

class Parities:
    def convert(
        self,
        measurements: NDArray[np.uint8],
        sweeps: NDArray[np.uint8] | None,
        *,
        outputs: NDArray[np.uint8],
        columns: int,
        finals: NDArray[np.uint8] | None,
        packed: bool,
        simd: str,
        threads: int,
    ) -> None:
        """From packed rows to the tables that `sample` fills."""

def find_parities(circuit: Circuit, sweep_bits: int, reference: NDArray[np.uint8], budget: int) -> Parities | None:
    """See frames/faults/parities.h."""

class Syndromes:
    """See frames/syndromes.h. A role is a column, IGNORED, or EVEN_SETS plus a number below 64."""

    def __init__(self, roles: NDArray[np.uint32], columns: int, most_answers: int) -> None: ...
    def predict(
        self,
        events: NDArray[np.uint8],
        predictions: NDArray[np.uint8],
        decode: Callable[[NDArray[np.uint8]], NDArray[np.uint8]],
    ) -> bool:
        """XORs in each shot's answer. `decode` gets the unknown syndromes, end to end. False if an even set is odd."""

def parse(
    data: NDArray[np.uint8], is_last: bool, format: str, rows: NDArray[np.uint8], columns: int
) -> tuple[int, int, str]:
    """Fills packed rows from a format other than b8. Returns the shots, their bytes, and any fault of the next."""

def encode(rows: NDArray[np.uint8], columns: int, format: str, labels: Sequence[tuple[str, int]]) -> bytes:
    """Packed rows in one of Stim's formats other than b8. `labels` gives the letter and length of runs of columns."""
