"""Lets a block clean up before SIGTERM or SIGHUP ends the process. Elsewhere they end it at once."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


@contextmanager
def cleaning_up() -> Iterator[None]:
    """The signal unwinds the block, and then takes its usual course. A program's own handlers are left alone."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(number: int, _frame: FrameType | None) -> None:
        # `timeout` and Slurm signal both the process and its group, and the second must not cut the cleaning short.
        if not received:
            received.append(number)
            raise SystemExit(128 + number)

    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
