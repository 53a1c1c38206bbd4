"""Saves a statevector as a .npy file, whole or not at all."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qlockstep import QlockstepError

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Ctrl-C is only noticed between writes.
_AMPLITUDES_PER_WRITE = 1 << 20


def check_writable(file: Path) -> None:
    """Fails now if saving would fail after the run."""
    with _reporting_failure(file):
        if file.exists() and not file.is_file():
            raise OSError("It is not a regular file")
        if file.exists() and not os.access(file, os.W_OK):
            raise OSError("It is read-only")
        tempfile.TemporaryFile(dir=Path(os.path.realpath(file)).parent).close()


def save_state(file: Path, state: NDArray[Any]) -> None:
    from numpy.lib import format as npy

    target = Path(os.path.realpath(file))
    partial = target.with_name(f".qlockstep-{os.urandom(8).hex()}.partial")
    with _reporting_failure(file):
        try:
            with partial.open("xb") as stream:
                npy.write_array_header_1_0(stream, npy.header_data_from_array_1_0(state))
                for start in range(0, state.size, _AMPLITUDES_PER_WRITE):
                    stream.write(state[start : start + _AMPLITUDES_PER_WRITE].data)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _reporting_failure(file: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise QlockstepError(f"Cannot save the state as {file}: {error.strerror or error}.") from None
