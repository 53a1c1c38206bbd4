"""What the samplers share: the circuit, the options, the choice of a backend, and memory checks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep._options import checked, default_threads, seed_or_drawn
from qlockstep._sizes import format_bytes
from qlockstep.circuit.clifford import translate
from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.cuda import CudaRunner, least_device_bytes
from qlockstep.engines.frames.effort import sampling_seconds
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.frames.runner import Runner, row_bytes
from qlockstep.engines.frames.sharing import SharedRunner, own_shots
from qlockstep.engines.frames.shots import Shots
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware import find_gpus, free_memory, simd_level
from qlockstep.hardware.ranks import Ranks, together
from qlockstep.kernels import _frames
from qlockstep.planner.backends import CallByCall
from qlockstep.readers import reading
from qlockstep.readers.stim.reader import read_stim
from qlockstep.runtime.cluster import require_same
from qlockstep.runtime.machine import this_machine
from qlockstep.runtime.seeds import generator_key

StimSource: TypeAlias = stim.Circuit | os.PathLike[str] | str | BinaryIO

# Asking the system what is free takes longer than a small request.
_SMALL_BYTES = 32 << 20


class Sampler:
    """With a communicator, the constructor and the methods that take shots run inside `_together`."""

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

    def _compile(self, circuit: StimSource, seed: object, backend: object, threads: object, detectors: bool) -> None:
        self._seed = seed_or_drawn(checked("seed", seed))
        self._threads: int = checked("threads", threads) or default_threads(self._ranks.cores if self._ranks else None)
        if self._ranks:
            self._require_same(seeds=None if seed is None else self._seed, samplers=detectors)
            self._seed = self._ranks.from_rank(0, self._seed)
        backend = checked("backend", backend)
        with refused_allocations():
            with reading():
                read = read_stim(circuit)
                self._num_qubits, self._circuit = read.num_qubits, encode(translate(read).body)
            self._require_same(circuits=read)
            program = _frames.compile(self._circuit.arrays, detectors)
            way_out = "Use fewer qubits or shorter look-backs."
            require_memory(program.block_bytes, "The frames and records of this circuit", way_out)
            self._cpu = CpuRunner(program, self._threads)
            self._cuda = CudaRunner(program, find_gpus()) if backend == "cuda" else None
        self._choice = CallByCall() if backend == "auto" else None
        self._shots = Shots(program, generator_key(self._seed), may_be_certain=detectors)

    @property
    def seed(self) -> int:
        """The seed that was given or drawn. Passing it again repeats the shots."""
        return self._seed

    def _require_same(self, **inputs: object) -> None:
        require_same(self._ranks, **inputs)

    def _own_shots(self, shots: int) -> int:
        """The most that one rank takes."""
        return len(own_shots(shots, 0, self._ranks.size)) if self._ranks else shots

    def _runner(self, shots: int, shot_bytes: int) -> Runner:
        """For this rank's share of the shots. The choice changes no bit."""
        if self._choice:
            program = self._shots.program
            seconds = partial(sampling_seconds, program, self._own_shots(shots), shot_bytes, self._threads)
            if not self._choice.prefers_gpu(seconds, this_machine(simd_level())):
                return self._cpu
            if self._cuda is None:
                needed = least_device_bytes(program, shot_bytes)
                with_room = [gpu for gpu in find_gpus() if gpu.free_memory() >= needed]
                self._cuda = CudaRunner(program, with_room) if with_room else None
        return self._cuda or self._cpu

    def _table_runner(self, shots: int, shot_bytes: int) -> Runner:
        runner = self._runner(shots, shot_bytes)
        return SharedRunner(runner, self._ranks) if self._ranks else runner

    def _require_room(self, shots: int, shot_bytes: int) -> None:
        needed = shots * shot_bytes + self._shots.program.block_bytes
        needed *= len(self._ranks.on_host) if self._ranks else 1
        require_memory(needed, f"{shots:,} shots", "Take fewer at a time, pack the bits, or write them to a file.")


def new_table(shots: int, columns: int, packed: bool) -> NDArray[Any]:
    return np.empty((shots, row_bytes(columns, packed)), np.uint8 if packed else np.bool_)


def require_memory(needed: int, subject: str, way_out: str) -> None:
    if needed > _SMALL_BYTES and needed > (available := free_memory()):
        message = f"{subject} would take {format_bytes(needed)}, but {format_bytes(available)} is free. {way_out}"
        raise NotEnoughMemoryError(message, needed, available)


@contextmanager
def refused_allocations() -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        raise RequestError(f"Memory ran out{cause}. Free some, or take fewer shots at a time.") from None
