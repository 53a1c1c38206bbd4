"""Streams shots to files, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from io import UnsupportedOperation
from typing import BinaryIO, TypeAlias

from qlockstep._whole_file import whole_file
from qlockstep.engines.interface import Progress
from qlockstep.errors import RequestError
from qlockstep.frames._formats import FORMATS, PTB64_SHOTS, Sink
from qlockstep.frames._sampler import require_memory
from qlockstep.kernels._frames import BLOCK_SHOTS

Destination: TypeAlias = os.PathLike[str] | str | BinaryIO

_BATCH_BYTES = 8 << 20
# Long shots get more, so that every thread has a whole block.
_LARGEST_BATCH_BYTES = 256 << 20
# A GPU needs hundreds of blocks to be busy.
_GPU_BLOCKS = 512
# For each byte of a row: itself, its encoding and a copy of that. Lists of hits are taken to be sparse.
_ENCODED_BYTES = {"b8": 1, "ptb64": 3, "01": 18, "r8": 26, "hits": 48, "dets": 48}


def check_format(name: str, format: object, shots: int) -> None:
    if not isinstance(format, str) or format not in FORMATS:
        raise RequestError(f"{name} must be one of {', '.join(FORMATS)}, not {format!r}.")
    if format == "ptb64" and shots % PTB64_SHOTS:
        raise RequestError(f"The format ptb64 needs a multiple of {PTB64_SHOTS} shots, not {shots:,}.")


def batch_shots(shots: int, shot_bytes: int, formats: tuple[str, ...], threads: int, on_gpu: bool) -> int:
    """How many shots to hold at once. Raises if even the fewest do not fit."""
    shot_bytes = max(shot_bytes, 1)
    fewest = min(shots, PTB64_SHOTS if "ptb64" in formats else 1)
    needed = fewest * shot_bytes * max(_ENCODED_BYTES[format] for format in formats)
    require_memory(needed, f"Writing {fewest} of these shots", "Use the format b8, or fewer repetitions.")
    busy = BLOCK_SHOTS * (_GPU_BLOCKS if on_gpu else 2 * threads)
    batch = min(max(_BATCH_BYTES // shot_bytes, busy), _LARGEST_BATCH_BYTES // shot_bytes)
    unit = next(unit for unit in (busy, BLOCK_SHOTS, max(fewest, 1)) if unit <= max(batch, fewest, 1))
    return min(shots, max(batch - batch % unit, fewest))


def batches(shots: int, size: int, progress: Progress) -> Iterator[tuple[int, Progress]]:
    """The number of shots in each batch, and where it reports its own progress."""

    def share_of(report: Callable[[float], None], first: int, count: int) -> Progress:
        report(first / shots)
        return lambda done: report((first + done * count) / shots)

    for first in range(0, shots, max(size, 1)):
        count = min(size, shots - first)
        yield count, None if progress is None else share_of(progress, first, count)
    if progress is not None:
        progress(1.0)


def check_distinct(outputs: Mapping[str, object], inputs: Mapping[str, object]) -> None:
    """The keys say what each file holds."""
    taken: dict[str, str] = {}
    for noun, file in (*inputs.items(), *outputs.items()):
        if not isinstance(file, str | os.PathLike) or not _is_replaceable(file):
            continue
        first = taken.setdefault(os.path.realpath(file), noun)
        if first in inputs and noun in outputs:
            raise RequestError(f"Writing the {noun} to {os.fspath(file)} would overwrite the {first}.")
        if first != noun and noun in outputs:
            raise RequestError(f"The {first} and the {noun} cannot both go to {os.fspath(file)}.")


def _is_replaceable(path: str | os.PathLike[str]) -> bool:
    """A pipe or a device loses nothing by being written."""
    return os.path.isfile(path) or not os.path.exists(path)


@contextmanager
def opened(destinations: Iterable[Destination]) -> Iterator[Sequence[Sink]]:
    """A file that the caller opened is left open. The paths change only if the block ends well and all is written."""
    with ExitStack() as stack:
        sinks = [stack.enter_context(_sink(destination)) for destination in destinations]
        yield sinks
        for sink in sinks:
            sink.flush()


@contextmanager
def _sink(destination: Destination) -> Iterator["_NamedSink"]:
    if isinstance(destination, str | os.PathLike):
        with _failures_of(name := os.fspath(destination)), whole_file(destination) as file:
            yield _NamedSink(file, name)
    elif hasattr(destination, "readinto"):
        yield _NamedSink(destination, getattr(destination, "name", "the file"))
    else:
        raise RequestError(f"Shots go to a path or a binary file, not to a {type(destination).__name__}.")


class _NamedSink:
    """Reports its own failures, so that with two files open the right one is blamed."""

    def __init__(self, file: BinaryIO, name: object) -> None:
        self._file, self._name = file, name

    def write(self, data: memoryview, /) -> int:
        with _failures_of(self._name):
            return self._file.write(data)

    def flush(self) -> None:
        with _failures_of(self._name):
            self._file.flush()


@contextmanager
def _failures_of(name: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except UnsupportedOperation:
        raise RequestError(f"Cannot write {name}: it is not open for writing.") from None
    except OSError as error:
        raise RequestError(f"Cannot write {name}: {(error.strerror or str(error)).lower()}.") from None
