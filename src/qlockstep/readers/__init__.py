"""Internal. A reader for each source of circuits. Each is imported on first use, since their libraries load slowly."""

import gc
import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from qlockstep._forks import imported
from qlockstep.circuit.model import Circuit
from qlockstep.errors import CircuitError
from qlockstep.readers.readable import Kept, Readable
from qlockstep.readers.reading import PLAIN, Reading
from qlockstep.readers.source import is_instance

_Read = TypeVar("_Read")


def _is_text_or_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_stim_file(source: Any) -> bool:
    return _is_text_or_path(source) and "\n" not in (name := os.fsdecode(source)) and name.lower().endswith(".stim")


# The first that accepts a source reads it. Its module has `read(source, parameters, how)` and `keep(source)`.
_READERS: tuple[tuple[Callable[[Any], bool], str], ...] = (
    (lambda source: is_instance(source, "qiskit", "QuantumCircuit"), "qlockstep.readers.qiskit"),
    (lambda source: is_instance(source, "stim", "Circuit") or _is_stim_file(source), "qlockstep.readers.stim"),
    (lambda source: is_instance(source, "cirq", "AbstractCircuit"), "qlockstep.readers.cirq"),
    (_is_text_or_path, "qlockstep.readers.qasm"),
)


def read_circuit(source: Any, parameters: Any = None, how: Reading = PLAIN) -> Circuit:
    """`parameters` is a mapping from parameters, vectors or their names to values, or a sequence in their order."""
    read: Callable[[Any, Any, Reading], Circuit] = _reader_of(source).read
    with reading():
        return read(source, parameters, how)


def unread(source: Any, how: Reading) -> Readable:
    """For one call, which reads the source when it has the parameters."""
    return keep(source)(how) if how.differentiates else Readable(partial(read_circuit, source, how=how))


def keep(source: Any) -> Kept:
    """Later changes to the source have no effect on the result."""
    with reading():
        return partial(_read_once, _reader_of(source).keep(source))


def _read_once(kept: Kept, how: Reading) -> Readable:
    with reading():
        read, template, traced = kept(how)
    return Readable(partial(_guarded, read), template, traced and partial(_guarded, traced))


class reading:
    """A context for reading. It is a class since a generator would be a tenth of a small circuit's time."""

    has_paused = False

    def __enter__(self) -> None:
        # Gates form no cycles, and collecting while they pile up takes longer than reading them.
        self._was_collecting = gc.isenabled()
        if self._was_collecting:
            reading.has_paused = True
            gc.disable()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if self._was_collecting:
            gc.enable()
            reading.has_paused = False
        if isinstance(error, RecursionError):
            raise CircuitError("definitions, blocks or expressions are nested too deeply.") from None


def _resume_collecting() -> None:
    """A forked process lacks the thread that would."""
    if reading.has_paused:
        gc.enable()
        reading.has_paused = False


os.register_at_fork(after_in_child=_resume_collecting)


def _guarded(read: Callable[[Any], _Read], parameters: Any) -> _Read:
    with reading():
        return read(parameters)


def _reader_of(source: Any) -> Any:
    for accepts, module in _READERS:
        if accepts(source):
            return imported(module)
    raise CircuitError(
        f"expected a Qiskit, Cirq or Stim circuit, a path or OpenQASM text, not {type(source).__name__}."
    )
