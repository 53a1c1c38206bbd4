"""A progress bar that only long runs on a terminal show."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar() -> Iterator[Callable[[float], None] | None]:
    """Gives the `progress` argument of `qlockstep.run`."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield None
        return

    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task("Simulating", total=1.0)
    show_from = time.monotonic() + _QUIET_SECONDS

    def report(done: float) -> None:
        bar.update(task, completed=done)
        if bar.live.is_started:
            bar.refresh()
        elif done < 1 and time.monotonic() >= show_from:
            bar.start()

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
