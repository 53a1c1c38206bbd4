"""The tables and the progress of the bench commands."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager


def printable(text: str) -> str:
    """A name or a note from another machine's store must not send commands to the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As Markdown, which reads well on a terminal and can be pasted into a page."""
    cells = [[printable(cell).replace("|", "\\|") for cell in row] for row in (header, *rows)]
    widths = [min(40, max(map(len, column))) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
    sys.stdout.flush()


@contextmanager
def sweep_progress() -> Iterator[Callable[[float, str], None]]:
    """A bar on a terminal, and in a log a line for each tenth."""
    if not sys.stderr.isatty():
        shown = -1

        def log(done: float, doing: str) -> None:
            nonlocal shown
            if int(10 * done) > shown and done < 1:
                shown = int(10 * done)
                print(f"{done:4.0%} {printable(doing)}", file=sys.stderr, flush=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    # It redraws only between runs: a thread that did so during one would take time from the backend.
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("Starting", total=1.0)
        yield lambda done, doing: bar.update(task, completed=done, description=printable(doing), refresh=True)
