"""The one way to write a file: it gets its name only once it is complete, so a failure keeps the earlier one.

Meanwhile it is `.qlockstep-*.partial`, so the disk needs room for both, and a hard link keeps the earlier content. A
pipe, a device, a file in a read-only folder and a file that the process holds open are written in place.
"""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from qlockstep._termination import cleaning_up


@contextmanager
def partial_file(file: os.PathLike[str] | str, *, keep: bool = True) -> Iterator[Path]:
    """Creates an empty, hidden file beside `file`. If the block ends well and it is to be kept, it replaces `file`."""
    target = Path(os.path.realpath(file))
    if target.exists() and not target.is_file():
        raise OSError("It is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError("It is read-only")
    partial = target.with_name(f".qlockstep-{os.urandom(8).hex()}.partial")
    with cleaning_up():
        try:
            partial.touch(exist_ok=False)
            # The earlier file may be missing, and some file systems have no modes.
            with suppress(OSError):
                shutil.copymode(target, partial)
            yield partial
            if keep:
                _replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _replace(partial: Path, target: Path) -> None:
    try:
        partial.replace(target)
    except OSError as error:
        # A file that is mounted into a container, or another user's in a sticky folder, can only be written.
        if error.errno not in (errno.EBUSY, errno.EPERM):
            raise
        shutil.copyfile(partial, target)


@contextmanager
def whole_file(file: os.PathLike[str] | str) -> Iterator[BinaryIO]:
    """Like `open(file, "wb")`. With several open, flush them all before the first is closed."""
    with nullcontext(file) if _must_stay_in_place(file) else partial_file(file) as path, open(path, "wb") as stream:
        yield stream


def _must_stay_in_place(file: os.PathLike[str] | str) -> bool:
    """A pipe or a device, a file in a read-only folder, or one that a handle of this process must see change."""
    if not os.path.exists(file):
        return False
    if not os.path.isfile(file) or not os.access(Path(os.path.realpath(file)).parent, os.W_OK):
        return True
    status = os.stat(file)
    for descriptor in os.listdir("/dev/fd"):
        with suppress(OSError):  # One of them was that of the listing.
            if os.path.samestat(status, os.fstat(int(descriptor))):
                return True
    return False
