"""Takes the batches of a file in turn, on one process or dealt round several ranks."""

from collections.abc import Callable, Sequence
from io import BytesIO

import numpy as np

from qlockstep.engines.frames.shots import Shots
from qlockstep.engines.interface import Progress
from qlockstep.frames._formats import Sink, write_all
from qlockstep.frames._writing import Destination, batches, opened
from qlockstep.hardware.ranks import Ranks

# Takes that many of the next shots and writes them, with a file for each destination.
WriteBatch = Callable[[int, Sequence[Sink], Progress], None]


def stream(
    ranks: Ranks | None,
    source: Shots,
    destinations: Sequence[Destination],
    shots: int,
    size: int,
    write: WriteBatch,
    progress: Progress,
) -> None:
    """`size` is the most shots of a batch."""
    if ranks:
        _stream_on_ranks(ranks, source, destinations, shots, size, write, progress)
        return
    with opened(destinations) as files:
        for count, report in batches(shots, size, progress):
            write(count, files, report)


def _stream_on_ranks(
    ranks: Ranks,
    source: Shots,
    destinations: Sequence[Destination],
    shots: int,
    size: int,
    write: WriteBatch,
    progress: Progress,
) -> None:
    """Each rank samples and encodes a batch of every round. Only rank 0 opens the destinations."""
    size, end = min(ranks.share(size)), source.taken + shots
    with opened(() if ranks.rank else destinations) as files:
        first = source.taken
        for count, report in batches(shots, size * ranks.size, progress):
            source.taken = first + ranks.rank * size
            buffers = [BytesIO() for _ in destinations]
            if (own_count := min(size, first + count - source.taken)) > 0:
                write(own_count, files or buffers, report)
            for index, buffer in enumerate(buffers):
                _relay(ranks, buffer, files[index] if files else None)
            first += count
        ranks.checkpoint("shots written")
    source.taken = end


def _relay(ranks: Ranks, own: BytesIO, file: Sink | None) -> None:
    for source, size in enumerate(ranks.share(own.tell())):
        data = np.frombuffer(own.getbuffer(), np.uint8) if file is None else np.empty(size, np.uint8)
        ranks.send_to_first(source, data, size)
        if file is not None:
            write_all(file, data.data)
