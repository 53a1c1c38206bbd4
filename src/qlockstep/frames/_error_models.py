"""The sampler of detector error models."""

import os
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, TypeAlias

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep._options import checked
from qlockstep.engines.frames.cuda import CudaRunner
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.engines.interface import Progress
from qlockstep.errors import RequestError
from qlockstep.frames._events import EventSampler
from qlockstep.frames._formats import Sink, write_rows
from qlockstep.frames._reading import Origin, ShotReader, checked_rows, packed_rows, shot_reader
from qlockstep.frames._sampler import new_table, refused_allocations, require_memory
from qlockstep.frames._streaming import stream
from qlockstep.frames._writing import Destination, batch_shots, batches, check_distinct, check_format, opened
from qlockstep.kernels import _frames
from qlockstep.readers import reading
from qlockstep.readers.stim.error_model import read_error_model

ModelSource: TypeAlias = stim.DetectorErrorModel | os.PathLike[str] | str | BinaryIO
_Table = NDArray[Any]

# At the peak of compiling.
_BYTES_PER_ERROR = 140
_BYTES_PER_TARGET = 32


def compile_dem_sampler(
    model: ModelSource,
    *,
    seed: int | None = None,
    backend: str = "auto",
    threads: int | None = None,
    comm: Any = None,
) -> "CompiledDemSampler":
    """Prepares to sample a detector error model, as `stim.DetectorErrorModel.compile_sampler` does.

    It draws only the errors that occur, except those likelier than 1/4, which it draws for every shot. Loops are
    unrolled, at about 140 bytes for each error and 32 for each target. Stim can replay the recorded errors, and the
    other way round. A replay runs on the CPU, and ranks do not share the replay of a file.

    Args:
        model: A `stim.DetectorErrorModel`, or its language as a path, as text or in a binary stream.
        seed: An integer from 0 up. By default one is drawn, and kept in the sampler's `seed`.
        backend: "auto", "cpu" or "cuda". The shots do not depend on it.
        threads: By default, as many as this process has cores. The shots do not depend on it.
        comm: An mpi4py communicator, all of whose ranks make the same calls and share the shots out. Every rank
            gets the arrays, and rank 0 writes the files. The shots do not depend on it.

    Raises:
        QlockstepError: The model or an argument is invalid, or the model does not fit in memory.

    >>> compile_dem_sampler("error(1) D1 L0").sample(1)
    (array([[False,  True]]), array([[ True]]), None)
    """
    return CompiledDemSampler(model, seed=seed, backend=backend, threads=threads, comm=comm)


class CompiledDemSampler(EventSampler):
    """What `compile_dem_sampler` returns. Each call goes on from the shots of the last, and a replay takes none."""

    def __init__(
        self,
        model: ModelSource,
        *,
        seed: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        comm: Any = None,
    ) -> None:
        super().__init__(comm)
        with self._together(), refused_allocations():
            self._take_options(seed, backend, threads)
            with reading():
                block = read_error_model(model)
            self._detectors, self._observables, self._errors = block.detectors, block.observables, block.errors
            needed = block.errors * _BYTES_PER_ERROR + block.targets * _BYTES_PER_TARGET
            require_memory(needed, f"The {block.errors:,} errors of this model", "Use fewer repetitions.")
            probabilities, lengths, targets = block.unrolled()
            self._require_same(models=(probabilities, lengths, targets, block.detectors, block.observables))
            starts = np.concatenate([[0], lengths.cumsum()]).astype(np.uint32)
            columns = np.where(targets < 0, block.detectors + ~targets, targets).astype(np.uint32)
            self._sites = _frames.error_sites(probabilities, starts, columns, block.detectors, block.observables)
            program = self._sites.independent_faults()
            assert program is not None, "a model's errors are independent"
            self._program = program
            self._start(program, may_be_certain=True)

    def sample(
        self,
        shots: int,
        *,
        bit_packed: bool = False,
        return_errors: bool = False,
        recorded_errors_to_replay: _Table | None = None,
        faults: int | None = None,
    ) -> tuple[_Table, _Table, _Table | None]:
        """The detectors, the observables and the errors, each with a row for each shot.

        Args:
            shots: How many.
            bit_packed: Whether rows are uint8, with column c in bit `c % 8` of byte `c // 8`.
            return_errors: Whether to say which errors occurred. If not, the third result is None.
            recorded_errors_to_replay: Errors to apply in place of drawn ones, as booleans or packed.
            faults: If given, every shot has exactly this many errors.
        """
        packed, replayed = bool(bit_packed), recorded_errors_to_replay
        with self._taking_shots():
            shots = checked("shots", shots)
            if replayed is not None:
                if faults is not None:
                    raise RequestError(
                        "Errors are either replayed or drawn. Leave out faults=, or the recorded errors."
                    )
                replayed = checked_rows("recorded_errors_to_replay", replayed, self._errors, shots)
            widths = self._detectors, self._observables, self._errors * bool(return_errors)
            shot_bytes = sum(row_bytes(width, packed) for width in widths)
            self._require_room(shots, shot_bytes + (replayed is not None) * 2 * row_bytes(self._errors))
            tables = [new_table(shots, width, packed) for width in widths]
            events, flips, errors = (table.view(np.uint8) for table in tables)
            if replayed is None:
                runner = self._table_runner(shots, shot_bytes, self._runners_for(faults))
                wanted = errors if return_errors else None
                self._shots.fill(runner, events, self._detectors, finals=flips, errors=wanted, packed=packed)
            else:
                given = packed_rows(replayed)
                _frames.replay(self._program, given, events, flips, packed, self._threads)
                if return_errors and packed:
                    errors[...] = given
                    self._clear_padding(errors)
                elif return_errors:
                    tables[2] = np.unpackbits(given, axis=1, count=self._errors, bitorder="little").view(np.bool_)
        return tables[0], tables[1], tables[2] if return_errors else None

    def sample_write(
        self,
        shots: int,
        *,
        det_out_file: Destination | None,
        det_out_format: str = "01",
        obs_out_file: Destination | None,
        obs_out_format: str = "01",
        err_out_file: Destination | None = None,
        err_out_format: str = "01",
        replay_err_in_file: Origin | None = None,
        replay_err_in_format: str = "01",
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Streams shots to paths or binary files, in bounded memory. What goes to None is left out.

        Args:
            shots: How many.
            det_out_file: Where the detectors go.
            det_out_format: "01", "b8", "r8", "ptb64", "hits" or "dets", as Stim defines them. Likewise the others.
            obs_out_file: Where the observables go.
            err_out_file: Where the errors that occurred go.
            replay_err_in_file: Errors to apply in place of drawn ones. Its first `shots` are read.
            progress: Called now and then with the share that is done, and with 1.0 at the end.
        """
        with self._taking_shots():
            shots = checked("shots", shots)
            checked("progress", progress)
            files = {"detectors": det_out_file, "observables": obs_out_file, "errors": err_out_file}
            formats = det_out_format, obs_out_format, err_out_format
            for name, file, format in zip(("det", "obs", "err"), files.values(), formats, strict=True):
                check_format(f"{name}_out_format", format, 0 if file is None else shots)
            is_replay = replay_err_in_file is not None
            check_format("replay_err_in_format", replay_err_in_format, shots * is_replay)
            check_distinct(files, {"recorded errors": replay_err_in_file})
            if is_replay and self._ranks:
                raise RequestError("Ranks do not share the replay of a file. Replay it in one process.")
            wanted = [index for index, file in enumerate(files.values()) if file is not None]
            destinations = [file for file in files.values() if file is not None]
            self._require_same(shots=(self._shots.taken, shots), formats=(formats, wanted))

            widths = self._detectors, self._observables, self._errors * (is_replay or err_out_file is not None)
            shot_bytes = sum(map(row_bytes, widths))
            runner = self._runner(shots, shot_bytes)
            used_formats = ("b8", *[formats[index] for index in wanted], *[replay_err_in_format] * is_replay)
            on_gpu = isinstance(runner, CudaRunner)
            size = batch_shots(self._own_shots(shots), shot_bytes, used_formats, self._threads, on_gpu)
            tables = [new_table(size, width, True) for width in widths]

            def write(count: int, sinks: Sequence[Sink], report: Progress, reader: ShotReader | None = None) -> None:
                events, flips, errors = parts = [table[:count] for table in tables]
                if reader is None:
                    drawn = None if err_out_file is None else errors
                    self._shots.fill(runner, events, self._detectors, finals=flips, errors=drawn, progress=report)
                elif reader.read(errors) == count:
                    self._clear_padding(errors)
                    _frames.replay(self._program, errors, events, flips, True, self._threads)
                else:
                    raise RequestError(
                        f"{reader.name}: the file ends after {reader.shots:,} shots of {self._errors:,} errors each, "
                        f"but {shots:,} are to be replayed. Ask for fewer, or check that the file is whole."
                    )
                for sink, index in zip(sinks, wanted, strict=True):
                    write_rows(sink, parts[index], formats[index], [("DLM"[index], widths[index])])

            if replay_err_in_file is None:
                stream(self._ranks, self._shots, destinations, shots, size, write, progress)
                return
            with (
                shot_reader(replay_err_in_file, replay_err_in_format, widths[2], "errors") as reader,
                opened(destinations) as sinks,
            ):
                for count, report in batches(shots, size, progress):
                    write(count, sinks, report, reader)

    def _fault_sites(self) -> _frames.Sites:
        return self._sites

    def _clear_padding(self, errors: NDArray[np.uint8]) -> None:
        errors[:, -1:] &= 255 >> -self._errors % 8
