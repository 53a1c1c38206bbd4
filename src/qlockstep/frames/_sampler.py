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
from qlockstep.hardware import free_memory
from qlockstep.pauli_frames.shots import Shots, compile_program
from qlockstep.pauli_frames.task import row_bytes
from qlockstep.planner.frame_backends import FrameBackends
from qlockstep.planner.request import checked_backend, checked_seed, checked_threads, generator_key
from qlockstep.planner.sizes import format_bytes

StimSource: TypeAlias = stim.Circuit | os.PathLike[str] | str | BinaryIO

# Asking the system what is free takes longer than a small request.
_SMALL_BYTES = 32 << 20


class Sampler:
    def __init__(self, circuit: StimSource, seed: object, backend: object, threads: object, detectors: bool) -> None:
        self._seed, self._threads = checked_seed(seed), checked_threads(threads)
        backend = checked_backend(backend)
        with refused_allocations():
            self._circuit = read_stim(circuit)
            program = compile_program(self._circuit, detectors=detectors)
            way_out = "Use fewer qubits or shorter look-backs."
            require_memory(program.block_bytes, "The frames and records of this circuit", way_out)
            self._backends = FrameBackends(program, backend, self._threads)
        self._shots = Shots(program, generator_key(self._seed), may_be_certain=detectors)

    @property
    def seed(self) -> int:
        """The seed that was given or drawn. Passing it again repeats the shots."""
        return self._seed

    def _require_room(self, shots: int, shot_bytes: int) -> None:
        needed = shots * shot_bytes + self._shots.program.block_bytes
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
