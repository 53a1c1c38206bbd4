"""The processes of an MPI communicator. No other module of the library calls mpi4py.

Every message follows a checkpoint, at which all ranks meet. A rank that fails goes to the next checkpoint and says
so, which ends the job on all of them with no message left in flight.
"""

import os
import pickle
import sys
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from qlockstep._version import __version__
from qlockstep.errors import QlockstepError, RankError, RequestError
from qlockstep.hardware.cores import allowed_cores, shared_cores
from qlockstep.hardware.gpu_search import dealt_gpus
from qlockstep.hardware.interrupts import Interrupts

_T = TypeVar("_T")

# MPI counts in 31 bits.
MAX_MESSAGE_BYTES = 1 << 28
# MPI's own waits spin, which starves any rank that shares the core. These yield it, and sleep if the wait is long.
_SECONDS_AWAKE = 0.005
_SECONDS_ASLEEP = 0.0002
_INTERRUPTED = "interrupted"


class Ranks:
    """`together` makes one. All ranks must call the same methods in the same order."""

    def __init__(self, comm: Any, interrupts: Interrupts) -> None:
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()
        self.has_failed = False
        self._comm, self._interrupts = comm, interrupts
        self._mpi = sys.modules["mpi4py.MPI"]
        self.on_host: Sequence[int] = ()
        self.cores = 1

    def meet_neighbours(self) -> None:
        """Sets `on_host`, the ranks that share this one's host, and `cores`, its share of that host."""
        host, cores = self._mpi.Get_processor_name(), allowed_cores()
        everyone = self.share((host, cores))
        self.on_host = [rank for rank, (name, _) in enumerate(everyone) if name == host]
        self.cores = shared_cores(cores, [everyone[rank][1] for rank in self.on_host])

    def share(self, value: _T) -> list[_T]:
        """The values of all ranks, in order."""
        return self._gathered(value, self._talk)

    def from_rank(self, source: int, value: _T) -> _T:
        return self.share(value if self.rank == source else None)[source]  # type: ignore[return-value]

    def require_same(self, inputs: Mapping[str, object]) -> None:
        everyone = self.share({"releases of qlockstep": __version__, **inputs})
        for rank, theirs in enumerate(everyone):
            if name := next((name for name, value in everyone[0].items() if theirs.get(name) != value), None):
                message = f"Ranks 0 and {rank} have different {name}. Give every rank the same job."
                raise RankError(message, rank)

    def trade(self, partner: int, outgoing: NDArray[Any], incoming: NDArray[Any]) -> None:
        """Swaps contiguous arrays of one size with a rank that names this one."""
        for sent, received in zip(_messages(outgoing), _messages(incoming), strict=True):
            with self._talk(f"trade {sent.size}"):
                _finish(self._comm.Irecv(received, partner), self._comm.Isend(sent, partner))

    def send_to_first(self, source: int, array: NDArray[Any], size: int) -> None:
        """Copies `size` bytes from the array of rank `source` to that of rank 0. No other rank's array is used."""
        messages = _messages(array) if self.rank in (0, source) else []
        for index in range(-(-size // MAX_MESSAGE_BYTES)):
            with self._talk(f"send {source} {size}"):
                if self.rank == source:
                    _finish(self._comm.Isend(messages[index], 0))
                elif not self.rank:
                    _finish(self._comm.Irecv(messages[index], source))

    def broadcast(self, source: int, array: NDArray[Any]) -> None:
        """Fills every rank's contiguous array from that of rank `source`."""
        for message in _messages(array):
            with self._talk(f"broadcast {source} {message.size}"):
                _finish(self._comm.Ibcast(message, source))

    def checkpoint(self, purpose: str, failure: BaseException | None = None) -> None:
        """Raises on all ranks if one has failed, or has come here for another purpose."""
        tag = zlib.crc32(purpose.encode())
        own = np.array([failure is not None, tag, -tag], np.int64)
        highest = np.empty_like(own)
        with self._interrupts.held():
            _finish(self._comm.Iallreduce(own, highest, self._mpi.MAX), may_sleep=True)
            if highest[0] or highest[1] != -highest[2]:
                self.has_failed = True
                reports = self._gathered((purpose, _described(failure)), lambda _: self._interrupts.held())
                self._raise(reports, failure)

    @contextmanager
    def _talk(self, purpose: str) -> Iterator[None]:
        with self._interrupts.held():
            self.checkpoint(purpose)
            yield

    def _gathered(self, value: _T, talk: Callable[[str], Any]) -> list[_T]:
        own = np.frombuffer(pickle.dumps(value, pickle.HIGHEST_PROTOCOL), np.uint8)
        own_size, sizes = np.array([own.size], np.int64), np.empty(self.size, np.int64)
        with talk("sizes"):
            _finish(self._comm.Iallgather(own_size, sizes))
        received = [bytearray() for _ in sizes]
        step = max(MAX_MESSAGE_BYTES // self.size, 1)
        for first in range(0, int(sizes.max()), step):
            counts = np.clip(sizes - first, 0, step)
            message, part = np.empty(counts.sum(), np.uint8), own[first : first + step]
            with talk("values"):
                _finish(self._comm.Iallgatherv(part, [message, counts]))
            for whole, piece in zip(received, np.split(message, counts.cumsum()[:-1]), strict=True):
                whole += piece.data
        return [value if rank == self.rank else pickle.loads(whole) for rank, whole in enumerate(received)]

    def _raise(self, reports: Sequence[tuple[str, str | None]], own: BaseException | None) -> NoReturn:
        purposes, failures = zip(*reports, strict=True)
        if own is not None and (len(set(failures)) == 1 or not isinstance(own, QlockstepError)):
            raise own
        if _INTERRUPTED in failures:
            raise KeyboardInterrupt
        for rank, failure in enumerate(failures):
            if failure is not None:
                raise RankError(f"Rank {rank} of {self.size} failed: {failure}", rank) from own
        rank = next(rank for rank, purpose in enumerate(purposes) if purpose != purposes[0])
        raise RankError(f"Ranks 0 and {rank} have taken different paths. Give every rank the same job.", rank)


@contextmanager
def together(comm: object) -> Iterator[Ranks]:
    """All ranks leave the block normally, or all by an exception. Within it, each sees its own share of the GPUs."""
    # Importing mpi4py would start MPI, and whoever has a communicator has done that already.
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Intracomm) or not comm or not mpi.Is_initialized() or mpi.Is_finalized():
        raise RequestError(
            f"comm must be an mpi4py intracommunicator that is in use, such as MPI.COMM_WORLD, not this "
            f"{type(comm).__name__}."
        )
    with Interrupts() as interrupts:
        ranks = None
        try:
            with interrupts.held():
                # A copy keeps these messages apart from the caller's.
                own_comm, request = comm.Idup()
                _finish(request, may_sleep=True)
                ranks = Ranks(own_comm, interrupts)
            ranks.meet_neighbours()
            with dealt_gpus(ranks.on_host.index(ranks.rank), len(ranks.on_host)):
                yield ranks
            interrupts.hold_to_the_end()
            ranks.checkpoint("end")
        except BaseException as error:
            interrupts.hold_to_the_end()
            if ranks is not None and not ranks.has_failed:
                ranks.checkpoint("failure", error)
            raise
        finally:
            if ranks is not None:
                own_comm.Free()


def _finish(*requests: Any, may_sleep: bool = False) -> None:
    """A transfer needs both sides to keep asking, so only a wait for other ranks to arrive may sleep."""
    sleep_from = time.monotonic() + _SECONDS_AWAKE
    for request in requests:
        while not request.Test():
            if may_sleep and time.monotonic() > sleep_from:
                time.sleep(_SECONDS_ASLEEP)
            else:
                os.sched_yield()


def _messages(array: NDArray[Any]) -> list[NDArray[np.uint8]]:
    octets = array.reshape(-1).view(np.uint8)
    return [octets[first : first + MAX_MESSAGE_BYTES] for first in range(0, octets.size, MAX_MESSAGE_BYTES)]


def _described(error: BaseException | None) -> str | None:
    if error is None:
        return None
    if isinstance(error, KeyboardInterrupt):
        return _INTERRUPTED
    return str(error) if isinstance(error, QlockstepError) else repr(error)
