"""Writes files whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, cast

from qlockstep import QlockstepError
from qlockstep._whole_file import whole_file

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Content: TypeAlias = str | bytes | NDArray[Any]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    taken = {os.path.realpath(file) for file in inputs if file}
    for file in filter(None, outputs):
        target = Path(os.path.realpath(file))
        if str(target) in taken:
            raise QlockstepError(f"Writing {file} would overwrite another file of this command. Choose another name.")
        if not target.parent.is_dir() or target.is_dir():
            raise QlockstepError(f"Cannot write {file}: name a file in a folder that exists.")
        if not os.access(target if target.exists() else target.parent, os.W_OK):
            raise QlockstepError(f"Cannot write {file}: it is read-only, or its folder is.")
        taken.add(str(target))


def write_files(contents: Mapping[Path, Content]) -> None:
    """An array is saved as .npy. No file is replaced until all are written."""
    with ExitStack() as stack:
        for file, content in contents.items():
            stack.enter_context(_failures_of(file))
            stream = stack.enter_context(whole_file(file))
            _write(stream, content)
            stream.flush()


@contextmanager
def _failures_of(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QlockstepError(f"Cannot write {file}: {error.strerror or error}.") from None


def _write(stream: BinaryIO, content: Content) -> None:
    if isinstance(content, str | bytes):
        stream.write(content.encode() if isinstance(content, str) else content)
        return
    import numpy as np

    # Given a real file, NumPy would seek in it, which a pipe does not allow.
    np.save(cast(Any, SimpleNamespace(write=stream.write)), content)
