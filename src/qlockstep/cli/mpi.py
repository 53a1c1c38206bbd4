"""The option --mpi, with which the ranks of one `mpiexec` speak with one voice."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from qlockstep import QlockstepError

FLAG = "--mpi"
_INSTALL = 'In a clone of qlockstep, run: pip install ".[mpi]"'


class _HeldOutput:
    """Until the ranks have met, none knows whether it is the one to speak, or whether another has given up."""

    def __init__(self) -> None:
        self._streams: tuple[TextIO, TextIO] = sys.stdout, sys.stderr
        self._held = sys.stdout, sys.stderr = io.StringIO(), io.StringIO()

    def release(self, exit_code: Any, is_leaving: bool) -> Any:
        """Returns the communicator. If any rank is leaving, the first such has its say, and all leave with its code."""
        sys.stdout, sys.stderr = self._streams
        comm = _communicator()
        endings = comm.allgather((is_leaving, exit_code, [text.getvalue() for text in self._held]))
        is_leaving, exit_code, texts = next((ending for ending in endings if ending[0]), endings[0])
        if comm.rank:
            sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (it serves until the process ends)
        for text, stream in zip(texts, (sys.stdout, sys.stderr), strict=True):
            print(text, end="", file=stream, flush=True)
        if is_leaving:
            sys.exit(exit_code)
        return comm


_held: list[_HeldOutput] = []


@contextmanager
def one_voice() -> Iterator[None]:
    """Goes round the whole command, since a mistake in its arguments ends it before --mpi is parsed."""
    if FLAG in sys.argv[1:]:
        _held.append(_HeldOutput())
    try:
        yield
    except SystemExit as ending:
        if _held:
            _held.pop().release(ending.code, is_leaving=True)
        raise


def world(is_wanted: bool) -> Any:
    """The `comm` of a command. Between this call and the library's, nothing may fail."""
    return _held.pop().release(0, is_leaving=False) if is_wanted else None


def _communicator() -> Any:
    try:
        from mpi4py import MPI
    except ModuleNotFoundError:
        raise QlockstepError(f"{FLAG} needs mpi4py. {_INSTALL}") from None
    except (ImportError, RuntimeError):
        raise QlockstepError(f"{FLAG} needs an MPI library. Load the cluster's, or run: pip install mpich") from None
    return MPI.COMM_WORLD
