"""What the samplers share: the circuit, the options, the choice of a backend, and memory checks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep.circuit.from_stim import read_stim
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware import find_gpus, free_memory
from qlockstep.pauli_frames.cpu import CpuRunner
from qlockstep.pauli_frames.cuda import CudaRunner
from qlockstep.pauli_frames.shots import Shots
from qlockstep.pauli_frames.task import Runner, row_bytes
from qlockstep.planner.request import Request, checked_request
from qlockstep.planner.sizes import format_bytes

StimSource: TypeAlias = stim.Circuit | os.PathLike[str] | str | BinaryIO

# Asking the system what is free takes longer than a small request.
_SMALL_BYTES = 32 << 20


class Sampler:
    def __init__(self, circuit: StimSource, seed: object, backend: object, threads: object, detectors: bool) -> None:
        request = _request(seed=seed, backend=backend, threads=threads)
        self._seed, self._backend, self._threads = request.seed, request.backend, request.threads
        with refused_allocations():
            self._circuit = read_stim(circuit)
            self._shots = Shots(self._circuit, request.generator_key, detectors=detectors)
        block_bytes = self._shots.program.block_bytes
        require_memory(block_bytes, "The frames and records of this circuit", "Use fewer qubits or shorter look-backs.")
        self._runners: dict[str, Runner] = {}
        if self._backend == "cuda":
            self._runner(0, 0)

    @property
    def seed(self) -> int:
        """The seed that was given or drawn. Passing it again repeats the shots."""
        return self._seed

    def _runner(self, shots: int, shot_bytes: int) -> Runner:
        """For a request of this size, which may take many calls."""
        backend = "cuda" if self._backend == "cuda" else "cpu"
        if backend not in self._runners:
            program = self._shots.program
            self._runners[backend] = (
                CudaRunner(program, find_gpus()) if backend == "cuda" else CpuRunner(program, self._threads)
            )
        return self._runners[backend]

    def _require_room(self, shots: int, shot_bytes: int) -> None:
        needed = shots * shot_bytes + self._shots.program.block_bytes
        require_memory(needed, f"{shots:,} shots", "Take fewer at a time, pack the bits, or write them to a file.")


def checked_shots(shots: object) -> int:
    return _request(shots=shots).shots


def _request(shots: object = 0, seed: object = 0, backend: object = "cpu", threads: object = 1) -> Request:
    return checked_request(
        shots=shots,
        statevector=False,
        seed=seed,
        precision="double",
        engine="auto",
        backend=backend,
        threads=threads,
        memory_limit=None,
    )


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
