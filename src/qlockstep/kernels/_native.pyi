"""The C++ kernels.

A state is a contiguous complex64 or complex128 array of 2**n amplitudes; qubit 0 is its lowest index bit. Calls that
take `threads` release the GIL and stop on Ctrl-C. No result depends on `threads` or `simd`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_State: TypeAlias = NDArray[np.complexfloating[Any, Any]]

MAX_QUBITS: int
MIN_GPU_QUBITS: int  # A smaller state is padded with zeros on the device.
BLOCK_BITS: int  # Of the blocks in which probabilities are summed.

def simd_levels() -> list[str]:
    """The instruction sets that this build can use on this CPU, narrowest first."""

class Program:
    """Ordered steps that depend on the gates, the live qubits and the precision alone."""

    @property
    def live_after(self) -> int:
        """Mask of the qubits that may be 1 after the program."""
    @property
    def passes(self) -> int: ...
    @property
    def steps(self) -> int: ...
    @property
    def multiply_adds(self) -> float:
        """Real multiplications and fused multiply-adds in one run."""
    @property
    def amplitudes_moved(self) -> float:
        """Amplitudes that one run carries through the cache, summed over its passes."""

def compile_gates(
    gates: list[Any], positions: Sequence[int] | Mapping[int, int], num_qubits: int, live: int, single: bool
) -> Program:
    """Compiles circuit gates for a state of `num_qubits` in which circuit qubit q is bit `positions[q]`.

    Qubits outside the mask `live` must be 0 when the program starts. A matrix or a diagonal need not be unitary, or
    even invertible. Allocates no state.
    """

class GateList:
    """Gates that are read once and compiled many times. An angle may be open: an object with a `slot`."""

    def __init__(self, gates: list[Any], positions: Sequence[int] | Mapping[int, int], num_qubits: int) -> None: ...
    def compile(self, angles: NDArray[np.float64], live: int, single: bool) -> Program:
        """As `compile_gates`, with `angles[slot]` for each open angle."""

class MapList:
    """Real maps on a density matrix in the Pauli basis, whose index has the choice of part as one more, lowest bit.

    A map is a matrix, its bits, and the mask and the values of the bits that guard it. One that takes bit 0 must also
    take bit 1. One without a matrix stands for the next gate, whose qubit at position p has bits 2p and 2p + 1.
    """

    def __init__(
        self,
        gates: GateList,
        maps: Sequence[tuple[NDArray[np.float64] | None, Sequence[int], int, int]],
        num_qubits: int,
    ) -> None: ...
    def compile(self, angles: NDArray[np.float64], live: int, single: bool) -> Program: ...

MEAN_BITS: int  # Trajectories sum their means as integers with this many bits after the point.
WALK_BYTES: int  # What one walk needs beside its states.
SHOTS_PER_ROUND: int

class NoisyCircuit:
    """Laid out in the order of the circuit. trajectories/circuit.h describes the parts."""

    def __init__(self, num_qubits: int, memory_bytes: int) -> None: ...
    def add_paulis(self, ends: Sequence[float], x_masks: Sequence[int], z_masks: Sequence[int], width: int) -> None: ...
    def add_operators(self, rate: float, operators: NDArray[np.complex128]) -> None: ...
    def add_site(self, gate: int, channel: int, targets: Sequence[int], has_gate: bool, clbit: int) -> None: ...
    def add_segment(self, end_gate: int) -> None: ...
    def add_misreading(self, clbits: Sequence[int], ends: Sequence[float], is_final: bool) -> None: ...
    def add_classical(self, reads: bytes, writes: bytes, starts_turns: bool) -> None: ...
    def add_final_measurement(self, qubit: int, clbit: int) -> None: ...
    def run(self, gates: GateList, single: bool, run: Any) -> tuple[dict[str, int], NDArray[np.int64]]:
        """The counts, and the sums of the means. `run` is a `Run` of engines/trajectories/."""

def expectations_of_each(
    gates: GateList,
    angle_sets: NDArray[np.float64],
    x_masks: Sequence[int],
    z_masks: Sequence[int],
    single: bool,
    simd: str,
    threads: int,
) -> NDArray[np.float64]:
    """Runs the gates from zero for each row of angles, a row to a thread. The rows' means follow one another."""

class Slice:
    """Some passes of a program, on the part of the state in which the qubits that are not listed have `values`.

    `qubits` lists the qubit of each bit of that part's index. The passes must target no others.
    """

    def __init__(
        self, program: Program, qubits: Sequence[int], values: int, first_pass: int, end_pass: int
    ) -> None: ...

def pass_masks(program: Program) -> list[tuple[int, int]]:
    """For each pass, the qubits that may be 1 before it, and its targets."""

def run_program(
    program: Program,
    state: _State,
    simd: str,
    threads: int,
    progress: Callable[[float], None] | None,
    part: Slice | None = None,
) -> None:
    """Runs in place. `progress` gets the share that is done, about ten times a second."""

class Launch:
    """A call of a kernel in dense/cuda/. Its `arguments` follow the addresses of the state and of a batch's data."""

    @property
    def kernel(self) -> str: ...
    @property
    def blocks(self) -> int: ...
    @property
    def threads(self) -> int: ...
    @property
    def shared_bytes(self) -> int: ...
    @property
    def arguments(self) -> bytes: ...

class GpuLowering:
    """Groups a program's steps into launches, for a device whose blocks may have `shared_bytes` of shared memory.

    The two flags serve comparisons: a launch for each step, and the generic kernel for every matrix.
    """

    def __init__(
        self,
        program: Program,
        shared_bytes: int,
        step_by_step: bool = False,
        generic_matrices: bool = False,
        part: Slice | None = None,
    ) -> None: ...
    @property
    def done(self) -> float:
        """The share of the steps that the batches so far hold."""
    def next_batch(self) -> tuple[list[Launch], NDArray[np.uint8], int]:
        """Launches of a bounded amount of work, the data that they read, and the bytes that they use after it.

        No launches are left after the last step.
        """

def workspace_bytes(num_qubits: int, threads: int) -> int:
    """A bound on the memory that `run_program` needs beside the state, the circuit's matrices and its evolutions."""

def zero_state(num_qubits: int, single: bool) -> _State:
    """All qubits 0. Pages take up memory only once they are written. Raises MemoryError."""

def copy_state(state: _State, threads: int) -> _State: ...
def outcome_weights(state: _State, qubit: int, threads: int) -> tuple[float, float]:
    """The squared norms of the halves in which the qubit is 0 and 1."""

def block_weights(state: _State, qubit: int, threads: int) -> NDArray[np.float64]:
    """The blocks' sums that `outcome_weights` folds: those where the qubit is 0, then those where it is 1."""

def permute(state: _State, positions: Sequence[int], threads: int) -> None:
    """Moves bit `positions[q]` of the index to bit q, in place."""

def pack(state: _State, base: int, qubits: int, buffer: _State, threads: int) -> None:
    """Fills the buffer with the amplitudes at `base` plus each subset of the mask `qubits`, in order."""

def unpack(state: _State, base: int, qubits: int, buffer: _State, threads: int) -> None: ...
def release(state: _State) -> None:
    """Gives the memory of these amplitudes back to the system, as far as it can. Their values are lost."""

def rescale(state: _State, scale: float, threads: int) -> None:
    """Rounds as `collapse` does."""

def collapse(state: _State, qubit: int, outcome: int, weight: float, reset: bool, threads: int) -> None:
    """Keeps the half with this outcome and weight, normalised. With `reset`, the qubit ends as 0."""

def prepare(state: _State, qubits: Sequence[int], amplitudes: NDArray[np.complex128], threads: int) -> None:
    """Puts qubits that are 0 in the given state."""

def spread(state: _State, qubits: int, threads: int) -> None:
    """Moves the state at the start of the array onto the qubits of a mask, in order. All other qubits end as 0."""

def reduced_matrix(state: _State, qubits: Sequence[int], threads: int) -> _State:
    """The density matrix of these qubits, row after row. The first is the lowest bit of both its indices."""

def branch_place(place: int, outcome: int) -> int:
    """The 64-bit place that keys the random numbers after an outcome. A run starts at place 0."""

def count_ones(shots: int, weights: tuple[float, float], seed: int, place: int, threads: int) -> int:
    """How many of the shots give the outcome 1. The seed has 64 bits."""

def sample(
    state: _State, qubits: int, shots: int, seed: int, place: int, threads: int
) -> tuple[NDArray[np.uint64], NDArray[np.uint64]]:
    """Draws indices and keeps their bits in the mask `qubits`. Returns the distinct ones, ascending, with tallies."""

class SumTree:
    """The probabilities of a state's blocks."""

    def __init__(self, state: _State, threads: int) -> None: ...
    @staticmethod
    def over(sums: NDArray[np.float64]) -> SumTree: ...
    @property
    def total(self) -> float: ...

def sample_slice(
    state: _State,
    blocks: SumTree,
    totals: Sequence[float],
    own: int,
    qubits: int,
    shots: int,
    seed: int,
    place: int,
    threads: int,
) -> NDArray[np.uint64]:
    """The part of `sample` that falls in slice `own`, given all slices' totals: each index followed by its tally."""

def sample_elsewhere(
    locate: Callable[[NDArray[np.uint64], NDArray[np.float64]], NDArray[np.uint64]],
    blocks: SumTree,
    totals: Sequence[float],
    own: int,
    qubits: int,
    shots: int,
    seed: int,
    place: int,
    threads: int,
) -> NDArray[np.uint64]:
    """As `sample_slice`. `locate` takes ascending blocks and a point in each, and gives the indices of the points."""

def add_counts(
    counts: dict[str, int],
    template: str,
    columns: Sequence[tuple[int, int]],
    indices: NDArray[np.uint64],
    tallies: NDArray[np.uint64],
) -> None:
    """Adds each tally under `template` with, for each (column, bit), that column set to that bit of the index."""

def pauli_expectations(
    state: _State, x_masks: Sequence[int], z_masks: Sequence[int], threads: int, simd: str = ..., live: int = ...
) -> NDArray[np.float64]:
    """One value for each Pauli product. A qubit in both masks carries Y. Qubits outside `live` may be taken as 0."""

def add_products(
    state: _State,
    x_masks: Sequence[int],
    z_masks: Sequence[int],
    weights: Sequence[float],
    receiving: int,
    value: int,
    threads: int,
    simd: str,
) -> None:
    """Adds the weighted products' image to the half in which the qubit `receiving` has this value. Each flips it."""

def rotation_slopes(
    weights: _State, state: _State, rotations: Sequence[tuple[int, int, int, int]], threads: int
) -> NDArray[np.float64]:
    """For a density matrix as `MapList` has it, the derivative of its weighted entries by the a of each exp(-iaP).

    A rotation is the X mask and the Z mask of P, and the mask and the values of the bits that guard it.
    """

def weighted_sums(
    rows: NDArray[np.float64], weights: NDArray[np.float64], columns: NDArray[np.int64], /
) -> NDArray[np.float64]:
    """For each row, what `math.fsum` gives for the weights times those columns. NaN where that overflows."""

def chain_of_places(place: int, count: int, /) -> NDArray[np.uint64]:
    """Each is `branch_place` of the one before, with the outcome 0."""

LANE_MATRIX_QUBITS: int
LANE_OPERANDS: int  # That an expression may hold at once.
LANE_ROUND_BYTES: int

_Progress: TypeAlias = Callable[[float], None] | None

class LaneBuilder:
    """kernels/lanes/program.h describes it. Qubits are positions in the state."""

    def __init__(self, num_qubits: int, memory_words: int, /) -> None: ...
    def add_gates(self, gates: list[Any], positions: Mapping[int, int], num_qubits: int, /) -> None: ...
    def add_barrier(self) -> None: ...
    def add_measurement(self, qubit: int, clbit: int, resets: bool, /) -> None: ...
    def add_reset(self, qubit: int, /) -> None: ...
    def add_sample(self) -> None: ...
    def add_copy(self, qubit_mask: int, clbit: int, /) -> None: ...
    def add_paulis(self, ends: Sequence[float], x_masks: Sequence[int], z_masks: Sequence[int], /) -> None: ...
    def add_operators(self, rate: float, qubits: Sequence[int], operators: NDArray[np.complex128], /) -> None: ...
    def add_misreading(self, clbits: Sequence[int], ends: Sequence[float], /) -> None: ...
    def add_store(self, expression: Sequence[int], clbits: Sequence[int], /) -> None: ...
    def add_branch(self, expression: Sequence[int], otherwise: int, labels: Mapping[int, int], /) -> None: ...
    def add_label(self, label: int, /) -> None: ...
    def add_loop_label(self, label: int, /) -> None: ...
    def add_turn(self) -> None: ...
    def finish(self) -> LaneProgram: ...

class LaneMeans:
    def __init__(self, x_masks: Sequence[int], z_masks: Sequence[int], num_qubits: int, /) -> None: ...

class LaneSlopes:
    """kernels/lanes/cpu/slopes.h describes it."""

    def __init__(self, program: LaneProgram, means: LaneMeans, /) -> None: ...
    def run(
        self,
        angle_sets: NDArray[np.float64],
        starts: NDArray[np.int64],
        products: NDArray[np.int64],
        weights: NDArray[np.float64],
        means: NDArray[np.float64],
        by_slot: NDArray[np.float64],
        simd: str,
        threads: int,
        progress: _Progress,
    ) -> None: ...

class LaneTallies:
    """`columns` has the clbit of each character of a key, or -1 for a space."""

    def __init__(self, columns: Sequence[int], memory_words: int, /) -> None: ...
    def add(self, memories: NDArray[np.uint64], /) -> None: ...
    def counts(self) -> dict[str, int]:
        """Sorted by key."""

class LaneProgram:
    """Steps that hold for any angles. Threads may share one."""

    num_qubits: int
    memory_words: int
    steps: int
    multiply_adds: float

    def run(
        self,
        angles: NDArray[np.float64],
        means: LaneMeans | None,
        state: _State | None,
        simd: str,
        threads: int,
        progress: _Progress,
    ) -> list[float]:
        """Returns the means, and writes the state to the start of the array."""
    def finish(
        self,
        angles: NDArray[np.float64],
        means: LaneMeans | None,
        state: _State | None,
        simd: str,
        pairs: NDArray[np.float64],
    ) -> list[float]:
        """The same, from the parts of the state that a GPU has computed."""
    def means_of_each(
        self, angle_sets: NDArray[np.float64], means: LaneMeans, simd: str, threads: int, progress: _Progress
    ) -> NDArray[np.float64]:
        """Row after row."""
    def add_shots(
        self,
        angles: NDArray[np.float64],
        key: int,
        first: int,
        count: int,
        tallies: LaneTallies,
        simd: str,
        threads: int,
        progress: _Progress,
    ) -> bool:
        """False if a shot has met a long loop or an undefined value."""
    def arrays(self, angles: NDArray[np.float64], simd: str, /) -> tuple[bytes, bytes, bytes, bytes]:
        """Those of `Steps` in kernels/lanes/portable/program.h, for a GPU."""
