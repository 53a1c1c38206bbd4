"""Holds Ctrl-C back while other processes count on this one."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, Self


class Interrupts:
    """Stands in for the handler of SIGINT while it is entered. Only the main thread ever runs that handler."""

    def __init__(self) -> None:
        self._holds = 0
        self._is_pending = False
        self._handler: Any = None

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        self._deliver()

    @contextmanager
    def held(self) -> Iterator[None]:
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
        if not self._holds:
            self._deliver()

    def hold_to_the_end(self) -> None:
        self._holds += 1

    def _receive(self, _number: int, _frame: FrameType | None) -> None:
        self._is_pending = True
        if not self._holds:
            self._deliver()

    def _deliver(self) -> None:
        if self._is_pending:
            self._is_pending = False
            self._handler(signal.SIGINT, None)
