"""The sampler of measurement results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep._options import checked
from qlockstep.engines.frames.cuda import CudaRunner
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.engines.frames.shots import reference_sample
from qlockstep.engines.interface import Progress
from qlockstep.errors import RequestError
from qlockstep.frames._formats import Sink, write_rows
from qlockstep.frames._sampler import Sampler, StimSource, new_table, require_memory
from qlockstep.frames._streaming import stream
from qlockstep.frames._writing import Destination, batch_shots, check_format


def compile_sampler(
    circuit: StimSource,
    *,
    skip_reference_sample: bool = False,
    seed: int | None = None,
    reference_sample: NDArray[Any] | None = None,
    backend: str = "auto",
    threads: int | None = None,
    comm: Any = None,
    tags: str | None = None,
) -> "CompiledMeasurementSampler":
    """Prepares to sample a circuit's measurements, as `stim.Circuit.compile_sampler` does.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        skip_reference_sample: Whether to return each measurement's flip in place of its result.
        seed: An integer from 0 up. By default one is drawn, and kept in the sampler's `seed`.
        reference_sample: Results that the circuit can give without noise, as booleans or packed bytes. By default
            the ones that Stim would choose, found when the first shots are asked for.
        backend: "auto", "cpu" or "cuda". The shots do not depend on it.
        threads: By default, as many as this process has cores. The shots do not depend on it.
        comm: An mpi4py communicator, all of whose ranks make the same calls and share the shots out. Every rank
            gets the arrays, and rank 0 writes the files. The shots do not depend on it.
        tags: "tsim" if tags such as that of `S[T]` stand for tsim's non-Clifford gates, "stim" if they mean nothing.

    Raises:
        QlockstepError: The circuit or an argument is invalid, or the circuit does not fit in memory.

    >>> compile_sampler("X 0 \\n M 0 1").sample(1)
    array([[ True, False]])
    """
    return CompiledMeasurementSampler(
        circuit,
        skip_reference_sample=skip_reference_sample,
        seed=seed,
        reference_sample=reference_sample,
        backend=backend,
        threads=threads,
        comm=comm,
        tags=tags,
    )


class CompiledMeasurementSampler(Sampler):
    """What `compile_sampler` returns. Each call goes on from the shots of the last."""

    def __init__(
        self,
        circuit: StimSource,
        *,
        skip_reference_sample: bool = False,
        seed: int | None = None,
        reference_sample: NDArray[Any] | None = None,
        backend: str = "auto",
        threads: int | None = None,
        comm: Any = None,
        tags: str | None = None,
    ) -> None:
        super().__init__(comm)
        with self._together():
            if skip_reference_sample and reference_sample is not None:
                raise RequestError("Give a reference_sample or skip it, not both.")
            self._compile(circuit, seed, backend, threads, detectors=False, tags=tags)
            self._columns = self._circuit.num_measurements
            if self._active and (skip_reference_sample or reference_sample is not None):
                raise RequestError(
                    "The results of a circuit with non-Clifford gates are no flips of a reference sample. Leave out "
                    "reference_sample and skip_reference_sample."
                )
            self._reference = None if reference_sample is None else _packed_reference(reference_sample, self._columns)
            self._lacks_reference = reference_sample is None and not skip_reference_sample and not self._active
            self._require_same(references=(self._reference, self._lacks_reference))
            if self._lacks_reference:
                way_out = "Use fewer qubits or measurements, sample detectors, or skip the reference sample."
                require_memory(self._circuit.reference_bytes, "The noiseless reference run", way_out)

    def sample(self, shots: int, *, bit_packed: bool = False) -> NDArray[Any]:
        """A row for each shot: a boolean for each measurement, or if packed, bit `m % 8` of byte `m // 8`."""
        if type(shots) is int and 0 < shots <= self._spare.most_served:
            return self._spare.take(shots, self._sample, (bool(bit_packed),))  # type: ignore[no-any-return]
        return self._sample(shots, bool(bit_packed))

    def _sample(self, shots: int, packed: bool) -> NDArray[Any]:
        with self._taking_shots():
            shots = checked("shots", shots)
            shot_bytes = row_bytes(self._columns, packed)
            self._require_room(shots, shot_bytes)
            table = new_table(shots, self._columns, packed)
            runner, reference = self._table_runner(shots, shot_bytes), self._reference_bits(None)
            self._shots.fill(runner, table.view(np.uint8), self._columns, packed=packed, reference=reference)
        return table

    def sample_bit_packed(self, shots: int) -> NDArray[np.uint8]:
        """Stim's older name for `sample(shots, bit_packed=True)`."""
        return self.sample(shots, bit_packed=True)

    def sample_write(
        self,
        shots: int,
        *,
        filepath: Destination,
        format: str = "01",
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Streams shots to a path or a binary file, in bounded memory.

        Args:
            shots: How many.
            filepath: Where.
            format: "01", "b8", "r8", "ptb64", "hits" or "dets", as Stim defines them.
            progress: Called now and then with the share that is done, and with 1.0 at the end.
        """
        with self._taking_shots():
            shots, shot_bytes = checked("shots", shots), row_bytes(self._columns)
            check_format("format", format, shots)
            self._require_same(shots=(self._shots.taken, shots), formats=format)
            runner = self._runner(shots, shot_bytes)
            size = batch_shots(
                self._own_shots(shots), shot_bytes, (format,), self._threads, isinstance(runner, CudaRunner)
            )
            rows, reference = new_table(size, self._columns, True), self._reference_bits(progress)

            def write(count: int, files: Sequence[Sink], report: Progress) -> None:
                self._shots.fill(runner, rows[:count], self._columns, reference=reference, progress=report)
                write_rows(files[0], rows[:count], format, [("M", self._columns)])

            stream(self._ranks, self._shots, [filepath], shots, size, write, progress)

    def _reference_bits(self, progress: Progress) -> NDArray[np.uint8] | None:
        if self._lacks_reference:
            self._reference = reference_sample(self._circuit, progress)
            self._lacks_reference = False
        return self._reference


def _packed_reference(sample: object, columns: int) -> NDArray[np.uint8]:
    if isinstance(sample, np.ndarray) and sample.dtype == np.bool_ and sample.shape == (columns,):
        return np.packbits(sample, bitorder="little")
    if isinstance(sample, np.ndarray) and sample.dtype == np.uint8 and sample.shape == (row_bytes(columns),):
        # Bits past the last measurement must not reach the results.
        return np.packbits(np.unpackbits(sample, count=columns, bitorder="little"), bitorder="little")
    raise RequestError(
        f"reference_sample must be an array of {columns:,} booleans, or of {row_bytes(columns):,} packed uint8."
    )
