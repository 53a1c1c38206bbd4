"""Imports on first use. A process that forks in the middle of one would wait for ever for that module's lock."""

# These two take locks before a fork, which an import may need. Hooks run in reverse, so theirs must be there first.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

# Another library's hook may still hold what the import needs, and the fork then goes ahead.
_MOST_SECONDS = 20
_importing = threading.RLock()


def _release() -> None:
    with suppress(RuntimeError):
        _importing.release()


def _reset() -> None:
    global _importing
    _importing = threading.RLock()


os.register_at_fork(
    before=lambda: _importing.acquire(timeout=_MOST_SECONDS), after_in_parent=_release, after_in_child=_reset
)


@cache
def imported(module: str) -> Any:
    """A fork in another thread waits until the module is whole."""
    with _importing:
        return import_module(module)
