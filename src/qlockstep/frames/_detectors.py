"""The sampler of detection events and observable flips."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from qlockstep._options import checked
from qlockstep.engines.frames.cuda import CudaRunner
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.engines.interface import Progress
from qlockstep.errors import RequestError
from qlockstep.frames._events import EventSampler
from qlockstep.frames._formats import Sink, prepended, write_rows
from qlockstep.frames._sampler import StimSource, new_table, require_memory, tracing_budget
from qlockstep.frames._streaming import stream
from qlockstep.frames._writing import Destination, batch_shots, check_distinct, check_format
from qlockstep.kernels import _frames

_Table = NDArray[Any]

# About what the sites and effects of a surface code take.
_TRACED_BYTES_PER_OPERATION = 130


def compile_detector_sampler(
    circuit: StimSource,
    *,
    seed: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    comm: Any = None,
    tags: str | None = None,
) -> "CompiledDetectorSampler":
    """Prepares to sample a circuit's detectors and observables, as `stim.Circuit.compile_detector_sampler` does.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        seed: An integer from 0 up. By default one is drawn, and kept in the sampler's `seed`.
        backend: "auto", "cpu" or "cuda". The shots do not depend on it.
        threads: By default, as many as this process has cores. The shots do not depend on it.
        comm: An mpi4py communicator, all of whose ranks make the same calls and share the shots out. Every rank
            gets the arrays, and rank 0 writes the files. The shots do not depend on it.
        tags: "tsim" if tags such as that of `S[T]` stand for tsim's non-Clifford gates, "stim" if they mean nothing.

    Raises:
        QlockstepError: The circuit or an argument is invalid, or the circuit does not fit in memory.

    >>> compile_detector_sampler("X_ERROR(1) 0 \\n M 0 \\n DETECTOR rec[-1]").sample(1)
    array([[ True]])
    """
    return CompiledDetectorSampler(circuit, seed=seed, backend=backend, threads=threads, comm=comm, tags=tags)


class CompiledDetectorSampler(EventSampler):
    """What `compile_detector_sampler` returns. Each call goes on from the shots of the last."""

    def __init__(
        self,
        circuit: StimSource,
        *,
        seed: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        comm: Any = None,
        tags: str | None = None,
    ) -> None:
        super().__init__(comm)
        with self._together():
            self._compile(circuit, seed, backend, threads, detectors=True, tags=tags)
        self._detectors, self._observables = self._circuit.num_detectors, self._circuit.num_observables
        self._sites: _frames.Sites | None = None

    @overload
    def sample(
        self,
        shots: int,
        *,
        separate_observables: Literal[True],
        bit_packed: bool = ...,
        dets_out: _Table | None = ...,
        obs_out: _Table | None = ...,
        faults: int | None = ...,
    ) -> tuple[_Table, _Table]: ...
    @overload
    def sample(
        self,
        shots: int,
        *,
        prepend_observables: bool = ...,
        append_observables: bool = ...,
        separate_observables: Literal[False] = ...,
        bit_packed: bool = ...,
        dets_out: _Table | None = ...,
        obs_out: _Table | None = ...,
        faults: int | None = ...,
    ) -> _Table: ...
    def sample(
        self,
        shots: int,
        *,
        prepend_observables: bool = False,
        append_observables: bool = False,
        separate_observables: bool = False,
        bit_packed: bool = False,
        dets_out: _Table | None = None,
        obs_out: _Table | None = None,
        faults: int | None = None,
    ) -> _Table | tuple[_Table, _Table]:
        """A row for each shot, with a boolean for each detector.

        Args:
            shots: How many.
            prepend_observables: Whether the observables come before the detectors in each row.
            append_observables: Whether they come after.
            separate_observables: Whether to return a pair of arrays: detectors and observables.
            bit_packed: Whether rows are uint8, with column c in bit `c % 8` of byte `c // 8`.
            dets_out: An array of the right shape and type, to be filled and returned.
            obs_out: The same for the observables.
            faults: If given, every shot has exactly this many, and each set of them its true share of such shots.
        """
        form = bool(prepend_observables), bool(append_observables), bool(separate_observables), bool(bit_packed)
        is_plain = dets_out is None and obs_out is None and faults is None
        if is_plain and type(shots) is int and 0 < shots <= self._spare.most_served:
            return self._spare.take(shots, self._sample, form)  # type: ignore[no-any-return]
        return self._sample(shots, *form, dets_out, obs_out, faults)

    def _sample(
        self,
        shots: int,
        prepend_observables: bool,
        append_observables: bool,
        separate_observables: bool,
        packed: bool,
        dets_out: _Table | None = None,
        obs_out: _Table | None = None,
        faults: int | None = None,
    ) -> _Table | tuple[_Table, _Table]:
        with self._taking_shots():
            shots = checked("shots", shots)
            if separate_observables and (append_observables or prepend_observables):
                raise RequestError("separate_observables excludes append_observables and prepend_observables.")
            columns = self._detectors + self._observables * append_observables
            all_columns = columns + self._observables * prepend_observables
            _check_table("dets_out", dets_out, shots, all_columns, packed)
            _check_table("obs_out", obs_out, shots, self._observables, packed)
            shot_bytes = row_bytes(columns, packed)
            copies = 4 if prepend_observables else not _is_direct(dets_out)
            has_observables = separate_observables or prepend_observables or obs_out is not None
            self._require_room(shots, copies * shot_bytes + has_observables * row_bytes(self._observables, packed))

            rows = _direct_table(None if prepend_observables else dets_out, shots, columns, packed)
            observables = _direct_table(obs_out, shots, self._observables, packed) if has_observables else None
            finals = None if observables is None else observables.view(np.uint8)
            runner = self._table_runner(shots, shot_bytes, self._runners_for(faults))
            self._shots.fill(runner, rows.view(np.uint8), columns, finals=finals, packed=packed)
            if observables is None:
                return _delivered(rows, dets_out)
            if prepend_observables:
                rows = (
                    prepended(observables, self._observables, rows, columns)
                    if packed
                    else np.hstack([observables, rows])
                )
        rows, observables = _delivered(rows, dets_out), _delivered(observables, obs_out)
        return (rows, observables) if separate_observables else rows

    def sample_bit_packed(
        self, shots: int, *, prepend_observables: bool = False, append_observables: bool = False
    ) -> NDArray[np.uint8]:
        """Stim's older name for `sample(shots, bit_packed=True)`."""
        return self.sample(
            shots, prepend_observables=prepend_observables, append_observables=append_observables, bit_packed=True
        )

    def sample_write(
        self,
        shots: int,
        *,
        filepath: Destination,
        format: str = "01",
        obs_out_filepath: Destination | None = None,
        obs_out_format: str = "01",
        prepend_observables: bool = False,
        append_observables: bool = False,
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Streams shots to a path or a binary file, in bounded memory.

        Args:
            shots: How many.
            filepath: Where the detectors go.
            format: "01", "b8", "r8", "ptb64", "hits" or "dets", as Stim defines them.
            obs_out_filepath: Where the observables go, if apart.
            obs_out_format: Their format there.
            prepend_observables: Whether the observables come before the detectors in each shot.
            append_observables: Whether they come after.
            progress: Called now and then with the share that is done, and with 1.0 at the end.
        """
        with self._taking_shots():
            shots = checked("shots", shots)
            check_format("format", format, shots)
            check_format("obs_out_format", obs_out_format, 0 if obs_out_filepath is None else shots)
            if bool(prepend_observables) + bool(append_observables) + (obs_out_filepath is not None) > 1:
                raise RequestError(
                    "Observables go to one place: before the detectors, after them, or in their own file."
                )
            check_distinct({"detectors": filepath, "observables": obs_out_filepath}, {})
            own = [("L", self._observables)]
            labels = own * bool(prepend_observables) + [("D", self._detectors)] + own * bool(append_observables)
            columns = self._detectors + self._observables * bool(append_observables)
            has_observables = prepend_observables or obs_out_filepath is not None
            shot_bytes = row_bytes(columns) + has_observables * row_bytes(self._observables)
            formats = (format,) if obs_out_filepath is None else (format, obs_out_format)
            self._require_same(shots=(self._shots.taken, shots), formats=(formats, labels))

            runner = self._runner(shots, shot_bytes)
            size = batch_shots(
                self._own_shots(shots), shot_bytes, formats, self._threads, isinstance(runner, CudaRunner)
            )
            rows = new_table(size, columns, True)
            observables = new_table(size, has_observables * self._observables, True)

            def write(count: int, files: Sequence[Sink], report: Progress) -> None:
                part, finals = rows[:count], observables[:count]
                self._shots.fill(runner, part, columns, finals=finals if has_observables else None, progress=report)
                if prepend_observables:
                    part = prepended(finals, self._observables, part, columns)
                write_rows(files[0], part, format, labels)
                if obs_out_filepath is not None:
                    write_rows(files[1], finals, obs_out_format, own)

            destinations = [filepath] if obs_out_filepath is None else [filepath, obs_out_filepath]
            stream(self._ranks, self._shots, destinations, shots, size, write, progress)

    def _fault_sites(self) -> _frames.Sites:
        if self._sites is None:
            operations, way_out = self._circuit.num_operations, "Use fewer repetitions."
            subject = f"Tracing the faults of {operations:,} operations"
            require_memory(operations * _TRACED_BYTES_PER_OPERATION, subject, way_out)
            self._sites = _frames.trace_sites(self._circuit.arrays, tracing_budget())
            if self._sites is None:
                raise RequestError(f"{subject} takes too much, as they flip so many detectors. {way_out}")
        return self._sites


def _check_table(name: str, table: object, shots: int, columns: int, packed: bool) -> None:
    shape, dtype = (shots, row_bytes(columns, packed)), np.dtype(np.uint8 if packed else np.bool_)
    if table is None:
        return
    if not isinstance(table, np.ndarray):
        found = f"a {type(table).__name__}"
    elif (table.shape, table.dtype) != (shape, dtype):
        found = f"one of shape {table.shape} and type {table.dtype}"
    elif not table.flags.writeable:
        found = "a read-only one"
    else:
        return
    raise RequestError(f"{name} must be an array of shape {shape} and type {dtype}, not {found}.")


def _is_direct(table: _Table | None) -> bool:
    """Whether the kernels can write straight into it."""
    return table is not None and table.flags.c_contiguous


def _direct_table(given: _Table | None, shots: int, columns: int, packed: bool) -> _Table:
    return given if given is not None and _is_direct(given) else new_table(shots, columns, packed)


def _delivered(table: _Table, given: _Table | None) -> _Table:
    if given is None or given is table:
        return table
    given[...] = table
    return given
