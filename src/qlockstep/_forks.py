"""Imports on first use. A process that forks in the middle of one would wait for ever for that module's lock."""

import os
import threading
from functools import cache
from importlib import import_module
from typing import Any

_importing = threading.RLock()


def _reset() -> None:
    global _importing
    _importing = threading.RLock()


os.register_at_fork(
    before=lambda: _importing.acquire(), after_in_parent=lambda: _importing.release(), after_in_child=_reset
)


@cache
def imported(module: str) -> Any:
    """A fork in another thread waits until the module is whole."""
    with _importing:
        return import_module(module)
