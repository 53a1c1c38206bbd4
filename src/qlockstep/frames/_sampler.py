"""What the samplers share: the circuit, the options, the ranks, and memory checks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep._options import checked, default_threads, seed_or_drawn
from qlockstep._sizes import format_bytes
from qlockstep.circuit.clifford import translate
from qlockstep.circuit.record import RecordBlock
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.frames.faults import quickest_program
from qlockstep.engines.frames.runner import AnyProgram, Runner, row_bytes
from qlockstep.engines.frames.sharing import SharedRunner, own_shots
from qlockstep.engines.frames.shots import Shots
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.frames._rotations import ActiveRunners
from qlockstep.frames._runners import Runners
from qlockstep.frames._spare import SpareShots
from qlockstep.hardware import free_memory
from qlockstep.hardware.ranks import Ranks, together
from qlockstep.kernels import _frames
from qlockstep.readers import reading
from qlockstep.readers.stim.reader import read_stim
from qlockstep.runtime.cluster import require_same
from qlockstep.runtime.seeds import generator_key

StimSource: TypeAlias = stim.Circuit | os.PathLike[str] | str | BinaryIO
AnyRunners: TypeAlias = Runners | ActiveRunners

# Asking the system what is free takes longer than a small request.
_SMALL_BYTES = 32 << 20
# In amplitudes. Longer shots are not taken ahead.
_MOST_WORK_OF_SPARE_SHOT = 1 << 14


class Sampler:
    """With a communicator, the constructor and the methods that take shots run inside `_together`."""

    _runners: AnyRunners
    # The same runners, if the circuit has non-Clifford gates.
    _active: ActiveRunners | None = None

    def __init__(self, comm: object) -> None:
        self._comm = comm
        self._ranks: Ranks | None = None

    @contextmanager
    def _together(self) -> Iterator[None]:
        if self._comm is None:
            yield
            return
        with together(self._comm) as self._ranks:
            yield

    @contextmanager
    def _taking_shots(self) -> Iterator[None]:
        """Ranks get unequally far in a call that fails, so it takes no shots from any."""
        taken = self._shots.taken
        try:
            with self._together(), refused_allocations():
                yield
        except BaseException:
            if self._comm is not None:
                self._shots.taken = taken
            raise

    def _take_options(self, seed: object, backend: object, threads: object) -> None:
        self._seed = seed_or_drawn(checked("seed", seed))
        self._threads: int = checked("threads", threads) or default_threads(self._ranks.cores if self._ranks else None)
        if self._ranks:
            self._require_same(seeds=None if seed is None else self._seed, samplers=type(self).__name__)
            self._seed = self._ranks.from_rank(0, self._seed)
        self._backend: str = checked("backend", backend)

    def _compile(
        self,
        circuit: StimSource,
        seed: object,
        backend: object,
        threads: object,
        detectors: bool,
        tags: str | None = None,
        rotations: bool = True,
    ) -> None:
        self._take_options(seed, backend, threads)
        with refused_allocations():
            with reading():
                read = read_stim(circuit, tags=tags, rotations=rotations)
                body = translate(read, rotations).body
                self._num_qubits, self._circuit = read.num_qubits, encode(body)
            self._require_same(circuits=read)
            if self._circuit.num_rotations:
                self._start_with_rotations(body, detectors)
                return
            program = _frames.compile(self._circuit.arrays, detectors)
            self._start(quickest_program(self._circuit, program) if detectors else program, may_be_certain=detectors)

    def _start_with_rotations(self, body: RecordBlock, detectors: bool) -> None:
        if self._backend == "cuda":
            raise RequestError("A circuit with non-Clifford gates runs on the CPU only. Choose the backend 'auto'.")
        self._runners = self._active = ActiveRunners(body, self._circuit, detectors, self._threads, require_memory)
        program = self._active.program
        self._shots = Shots(None, generator_key(self._seed), may_be_certain=False)
        self._block_bytes = min(program.thread_bytes, _SMALL_BYTES)  # a larger state has had its own check
        is_quick = self._comm is None and program.work <= _MOST_WORK_OF_SPARE_SHOT
        self._spare = SpareShots(self._shots, program.outputs, is_used=is_quick)

    def _start(self, program: AnyProgram, may_be_certain: bool) -> None:
        way_out = "Use fewer qubits or shorter look-backs."
        require_memory(program.block_bytes, "The frames and records of this circuit", way_out)
        self._runners, self._block_bytes = Runners(program, self._backend, self._threads), program.block_bytes
        self._shots = Shots(program, generator_key(self._seed), may_be_certain=may_be_certain)
        # Ranks check each call against one another.
        self._spare = SpareShots(self._shots, int(program.work.outputs), is_used=self._comm is None)

    @property
    def seed(self) -> int:
        """The seed that was given or drawn. Passing it again repeats the shots."""
        return self._seed

    @property
    def peak_active_qubits(self) -> int:
        """The most qubits of which a shot holds amplitudes. It is 0 for a Clifford circuit."""
        return self._active.program.peak if self._active else 0

    def _require_same(self, **inputs: object) -> None:
        require_same(self._ranks, **inputs)

    def _own_shots(self, shots: int) -> int:
        """The most that one rank takes."""
        return len(own_shots(shots, 0, self._ranks.size)) if self._ranks else shots

    def _runner(self, shots: int, shot_bytes: int) -> Runner:
        """For this rank's share of the shots."""
        return self._runners.choose(self._own_shots(shots), shot_bytes)

    def _table_runner(self, shots: int, shot_bytes: int, runners: AnyRunners | None = None) -> Runner:
        runner = (runners or self._runners).choose(self._own_shots(shots), shot_bytes)
        return SharedRunner(runner, self._ranks) if self._ranks else runner

    def _require_room(self, shots: int, shot_bytes: int) -> None:
        needed = shots * shot_bytes + self._block_bytes
        needed *= len(self._ranks.on_host) if self._ranks else 1
        require_memory(needed, f"{shots:,} shots", "Take fewer at a time, pack the bits, or write them to a file.")


def new_table(shots: int, columns: int, packed: bool) -> NDArray[Any]:
    return np.empty((shots, row_bytes(columns, packed)), np.uint8 if packed else np.bool_)


def require_memory(needed: int, subject: str, way_out: str) -> None:
    if needed > _SMALL_BYTES and needed > (available := free_memory()):
        message = f"{subject} would take {format_bytes(needed)}, but {format_bytes(available)} is free. {way_out}"
        raise NotEnoughMemoryError(message, needed, available)


def tracing_budget() -> int:
    """How many numbers a walk backwards may handle. It could keep them all, in lists that grow by doubling."""
    return free_memory() // 8


@contextmanager
def refused_allocations() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        raise RequestError(f"Memory ran out{cause}. Free some, or take fewer shots at a time.") from None
