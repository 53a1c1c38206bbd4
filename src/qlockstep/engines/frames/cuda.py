"""Takes shots on GPUs. A thread block takes a block of them through the program, and the GPUs share the blocks."""

import math
import struct
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import chain
from threading import Event
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import format_bytes
from qlockstep._warnings import warn
from qlockstep.engines.frames.runner import AnyProgram, CountedRange, Runner, ShotRange, row_bytes
from qlockstep.engines.interface import Progress
from qlockstep.errors import GpuError
from qlockstep.hardware import DeviceMemory, Gpu, Kernel
from qlockstep.kernels import _frames

SOURCE = "frames/cuda/frames.cu"
_RUN = Kernel(SOURCE, (), "run_frames")
_RUN_FAULTS = Kernel(SOURCE, (), "run_faults")
_COUNT = Kernel(SOURCE, (), "count_table")
_COMPACT = Kernel(SOURCE, (), "compact_table")

_THREADS = 512
_LEAST_THREADS = 64
_SAVED_BYTES = 1024  # kSavedBytes
# These keep a launch short enough for Ctrl-C, and its buffers small.
_PIECE_BYTES = 256 << 20
_BLOCKS_PER_MULTIPROCESSOR = 64
_WORK_PER_LAUNCH = 2e7  # rows and hits, on one multiprocessor
_POLL_SECONDS = 0.1

_T = TypeVar("_T")
_Range = TypeVar("_Range", ShotRange, CountedRange)


def least_device_bytes(program: AnyProgram, shot_bytes: int) -> int:
    """For the program and one block of shots."""
    return sum(map(len, program.export())) + _block_bytes(program, shot_bytes)


def _block_bytes(program: AnyProgram, shot_bytes: int) -> int:
    return 2 * (shot_bytes + 8) * _frames.BLOCK_SHOTS + program.block_bytes + _SAVED_BYTES


def warn_of_cpu(cause: Exception) -> None:
    """A sampler has no plan that could say so."""
    warn(f"The shots are taken on the CPU, with the same bits, since the GPU cannot: {cause}")


def _with_room(gpus: Sequence[Gpu], needed: int) -> list[Gpu]:
    usable: list[Gpu] = []
    failure: Exception = MemoryError(f"{gpus[0].name} has less than {format_bytes(needed)} free")
    for gpu in gpus:
        try:
            usable += [gpu] * (gpu.free_memory() >= needed)
        except GpuError as error:
            failure = error
    if not usable:
        raise failure
    return usable


def _empty_tally(program: AnyProgram) -> NDArray[np.uint64]:
    return np.zeros(2 + program.final_columns, np.uint64)


class CudaRunner:
    """It uses those GPUs that can be opened and have room, and raises if there is none.

    If they fill up or fail later, a `fallback` takes those shots and all further ones.
    """

    def __init__(
        self, program: AnyProgram, gpus: Sequence[Gpu], shot_bytes: int = 0, fallback: Runner | None = None
    ) -> None:
        self._program, self._fallback = program, fallback
        self._devices = [
            DeviceProgram(program, gpu) for gpu in _with_room(gpus, least_device_bytes(program, shot_bytes))
        ]

    @property
    def has_given_up(self) -> bool:
        return not self._devices

    def run(self, wanted: ShotRange, progress: Progress) -> None:
        with self._giving_up():
            if self._devices:
                self._share(DeviceProgram.run, wanted, progress)
                return
        assert self._fallback is not None
        self._fallback.run(wanted, progress)

    def count(self, wanted: CountedRange, progress: Progress) -> NDArray[np.uint64]:
        with self._giving_up():
            if self._devices:
                return sum(self._share(DeviceProgram.count, wanted, progress), _empty_tally(self._program))
        assert self._fallback is not None
        return self._fallback.count(wanted, progress)

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        try:
            yield
        except (GpuError, MemoryError) as error:
            if self._fallback is None:
                raise
            self._devices = []
            warn_of_cpu(error)

    def _share(
        self, work: Callable[["DeviceProgram", _Range, Event], _T], wanted: _Range, progress: Progress
    ) -> list[_T]:
        """A thread drives each GPU, as a copy to the host blocks."""
        if not wanted.shots:
            return []
        share = -(-wanted.blocks // len(self._devices))
        parts = [wanted.part(first, share) for first in range(0, wanted.blocks, share)]
        stop = Event()
        with ThreadPoolExecutor(len(parts)) as pool:
            try:
                jobs = [pool.submit(work, *pair, stop) for pair in zip(self._devices, parts, strict=False)]
                while True:
                    done, running = wait(jobs, _POLL_SECONDS, FIRST_EXCEPTION)
                    results = [job.result() for job in done]
                    if not running:
                        return results
                    if progress is not None:
                        progress(min(device.share_done for device in self._devices[: len(parts)]))
            finally:
                stop.set()


class DeviceProgram:
    """A program on one GPU, with buffers that are kept from one range to the next."""

    def __init__(self, program: AnyProgram, gpu: Gpu) -> None:
        self.share_done = 0.0
        self._program = program
        self._gpu = gpu
        self._buffers: dict[str, DeviceMemory] = {}
        layout, *arrays = program.export()
        addresses = [self._upload(f"code {i}", np.frombuffer(data, np.uint8)) for i, data in enumerate(arrays)]
        self.code = struct.pack("3Q", *addresses) + layout

        work = program.work
        # A thread block pays for its barriers however little a batch holds.
        self._block_work = work.rows + work.hits + 8 * work.outputs + 64 * work.steps + 1
        self._launches = math.ceil(self._block_work / _WORK_PER_LAUNCH)
        self._is_shared = self._launches == 1 and program.block_bytes <= gpu.shared_bytes
        # The first number of a frame program's layout is the words of its fixed rows.
        fixed_bytes = 4 * struct.unpack_from("I", layout)[0]
        fitting_bytes = fixed_bytes if fixed_bytes <= gpu.shared_bytes else 0
        self._shared_bytes = program.block_bytes if self._is_shared else fitting_bytes
        self._threads = _THREADS if work.rows > 8 * work.batches else _LEAST_THREADS

    def run(self, wanted: ShotRange, stop: Event) -> None:
        program = self._program
        finals, errors = wanted.finals is not None, wanted.errors is not None
        columns = wanted.columns, finals * program.final_columns, errors * program.error_columns
        ready: list[tuple[NDArray[np.uint8], int]] = []
        for piece, tables in self._pieces(wanted, columns, sum(table.shape[1] for table in wanted.tables), stop):
            # The piece before goes to the host while the device works on this one.
            self._download(ready)
            arrays = enumerate((piece.outputs, piece.finals, piece.errors))
            ready = [
                (array, self._compacted(piece, array, tables[index], f"compact {index}"))
                for index, array in arrays
                if array is not None and array.size
            ]
            self._gpu.synchronize()
        self._download(ready)

    def _download(self, ready: list[tuple[NDArray[np.uint8], int]]) -> None:
        for array, address in ready:
            self._gpu.download_beside_launches(array, address)

    def count(self, wanted: CountedRange, stop: Event) -> NDArray[np.uint64]:
        """Only a tally for each block leaves the GPU."""
        program, tally = self._program, _empty_tally(self._program)
        columns = (wanted.postselected is not None) * int(program.work.outputs), program.final_columns, 0
        mask = 0 if wanted.postselected is None else self._upload("postselected", wanted.postselected)
        for piece, (outputs, finals, _) in self._pieces(wanted, columns, sum(map(row_bytes, columns)), stop):
            tallies = np.empty((piece.blocks, len(tally)), np.uint32)
            address, skipped = self._buffer("tallies", tallies.nbytes), piece.first_shot % _frames.BLOCK_SHOTS
            arguments = struct.pack("8Q", *outputs, *finals, mask, address, skipped, skipped + piece.shots)
            self._gpu.launch(_COUNT, piece.blocks, _THREADS, 4 * _frames.BLOCK_SHOTS, arguments)
            self._gpu.download(tallies, address)
            tally += tallies.sum(axis=0, dtype=np.uint64)
        return tally

    def _pieces(
        self, wanted: _Range, columns: tuple[int, int, int], shot_bytes: int, stop: Event
    ) -> Iterator[tuple[_Range, list[tuple[int, int]]]]:
        """Each piece, with the tables of its outputs, finals and errors, once it has been launched."""
        self.share_done = 0.0
        size = self._blocks_per_piece(shot_bytes)
        for first in range(0, wanted.blocks, size):
            piece = wanted.part(first, size)
            tables = [self._table(f"table {i}", piece.blocks, count) for i, count in enumerate(columns)]
            if stop.is_set():
                return
            if isinstance(self._program, _frames.FaultProgram):
                arguments = struct.pack("8Q", piece.key, piece.first_shot // _frames.BLOCK_SHOTS, *chain(*tables))
                self._gpu.launch(_RUN_FAULTS, piece.blocks, _THREADS, 0, self.code + arguments)
            else:
                arguments = self._arguments(piece, *tables[:2])
                for launch in range(self._launches):
                    if stop.is_set():
                        return
                    flags = struct.pack("2Q", self._shared_bytes > 0, launch > 0)
                    self._gpu.launch(_RUN, piece.blocks, self._threads, self._shared_bytes, arguments + flags)
                    if self._launches > 1:
                        self._gpu.synchronize()
                    self.share_done = (first + piece.blocks * launch / self._launches) / wanted.blocks
            yield piece, tables
            self.share_done = (first + piece.blocks) / wanted.blocks

    def _blocks_per_piece(self, shot_bytes: int) -> int:
        block_bytes = _block_bytes(self._program, shot_bytes)
        waves = max(1, min(_BLOCKS_PER_MULTIPROCESSOR, int(_WORK_PER_LAUNCH / self._block_work)))
        # More than the usual memory is worth it to give every multiprocessor a block.
        room = max(_PIECE_BYTES, self._gpu.multiprocessors * block_bytes)
        room = min(room, (self._gpu.free_memory() + sum(buffer.size for buffer in self._buffers.values())) // 2)
        return max(1, min(waves * self._gpu.multiprocessors, room // block_bytes))

    def _arguments(self, piece: ShotRange | CountedRange, outputs: tuple[int, int], finals: tuple[int, int]) -> bytes:
        """RunArguments in frames/cuda/frames.cu, without its last two fields."""
        reference, start, noisy = (
            (piece.reference, piece.start, piece.noisy) if isinstance(piece, ShotRange) else (None, None, True)
        )
        return self.code + struct.pack(
            "11Q2I",
            piece.key,
            piece.first_shot // _frames.BLOCK_SHOTS,
            0 if self._is_shared else self._buffer("rows", piece.blocks * self._program.block_bytes),
            self._buffer("saved", piece.blocks * _SAVED_BYTES) if self._launches > 1 else 0,
            0 if reference is None else self._upload("reference", _padded_to_words(reference)),
            0 if start is None else self._upload("start", start),
            *outputs,
            *finals,
            math.ceil(self._program.work.steps / self._launches),
            noisy,
            piece.randomized,
        )

    def _table(self, name: str, blocks: int, columns: int) -> tuple[int, int]:
        """A `WordTable`: its rows are whole words, so that no two threads write to one."""
        return self._buffer(name, blocks * _frames.BLOCK_SHOTS * 4 * -(-columns // 32)), columns

    def _compacted(self, piece: ShotRange, array: NDArray[np.uint8], table: tuple[int, int], name: str) -> int:
        words = -(-array.size // 4)
        address = self._buffer(name, 4 * words)
        skipped = piece.first_shot % _frames.BLOCK_SHOTS
        arguments = struct.pack("7Q", *table, address, skipped, array.shape[1], array.size, piece.packed)
        blocks = min(-(-words // _THREADS), 8 * self._gpu.multiprocessors)
        self._gpu.launch(_COMPACT, blocks, min(words, _THREADS), 0, arguments)
        return address

    def _buffer(self, name: str, size: int) -> int:
        if name not in self._buffers or self._buffers[name].size < size:
            self._buffers.pop(name, None)
            self._buffers[name] = self._gpu.allocate(size)
        return self._buffers[name].address

    def _upload(self, name: str, array: NDArray[Any]) -> int:
        address = self._buffer(name, array.nbytes)
        self._gpu.upload(address, array)
        return address


def _padded_to_words(bits: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.concatenate([bits, np.zeros(-len(bits) % 4, np.uint8)])
