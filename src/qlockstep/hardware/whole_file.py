"""Files that get their name only once they are complete."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def partial_file(file: os.PathLike[str] | str, *, keep: bool = True) -> Iterator[Path]:
    """Creates an empty, hidden file beside `file`. If the block ends well and it is to be kept, it replaces `file`."""
    target = Path(os.path.realpath(file))
    if target.exists() and not target.is_file():
        raise OSError("It is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError("It is read-only")
    partial = target.with_name(f".qlockstep-{os.urandom(8).hex()}.partial")
    try:
        partial.touch(exist_ok=False)
        yield partial
        if keep:
            partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
