"""Turns the measurements of a real device into detection events."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from qlockstep._options import checked, default_threads
from qlockstep.circuit.clifford import translate
from qlockstep.engines.frames.cpu import threads_with_room
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.frames.runner import row_bytes
from qlockstep.engines.frames.shots import reference_sample
from qlockstep.errors import RequestError
from qlockstep.frames._formats import write_rows
from qlockstep.frames._reading import Origin, ShotReader, checked_rows, packed_rows, shot_reader
from qlockstep.frames._sampler import StimSource, new_table, refused_allocations, require_memory, tracing_budget
from qlockstep.frames._writing import Destination, batch_shots, check_distinct, check_format, opened
from qlockstep.hardware import simd_level
from qlockstep.kernels import _frames
from qlockstep.readers import reading
from qlockstep.readers.stim.reader import read_stim

_Table = NDArray[Any]

# Two lists of the parities, each of which grows by doubling.
_BYTES_PER_ENTRY = 16
_SPARE_ROWS = 513


def compile_m2d_converter(
    circuit: StimSource,
    *,
    skip_reference_sample: bool = False,
    ran_without_feedback: bool = False,
    threads: int | None = None,
) -> "CompiledMeasurementsToDetectionEventsConverter":
    """Prepares to convert measurements to detection events, as `stim.Circuit.compile_m2d_converter` does.

    It runs on the CPU, and its output equals Stim's byte for byte.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        skip_reference_sample: Whether to take it that all measurements can be 0 without noise.
        ran_without_feedback: Whether the device left out the Pauli gates that measurements control.
        threads: By default, as many as this process has cores.

    Raises:
        QlockstepError: The circuit or an argument is invalid, or the circuit does not fit in memory.

    >>> converter = compile_m2d_converter("X 0 \\n M 0 \\n DETECTOR rec[-1]")
    >>> converter.convert(measurements=np.array([[True], [False]]))
    array([[False],
           [ True]])
    """
    return CompiledMeasurementsToDetectionEventsConverter(
        circuit, skip_reference_sample=skip_reference_sample, ran_without_feedback=ran_without_feedback, threads=threads
    )


class CompiledMeasurementsToDetectionEventsConverter:
    """What `compile_m2d_converter` returns."""

    def __init__(
        self,
        circuit: StimSource,
        *,
        skip_reference_sample: bool = False,
        ran_without_feedback: bool = False,
        threads: int | None = None,
    ) -> None:
        self._threads: int = checked("threads", threads) or default_threads(None)
        self._simd = simd_level(_frames.simd_levels())
        with refused_allocations():
            with reading():
                code = encode(translate(read_stim(circuit, inline_feedback=bool(ran_without_feedback))).body)
            self._measurements, self._sweep_bits = code.num_measurements, code.num_sweep_bits
            self._detectors, self._observables = code.num_detectors, code.num_observables
            self._block_bytes = (self._measurements + self._sweep_bits + _SPARE_ROWS) * _frames.BLOCK_SHOTS // 8
            needed = self._block_bytes + _BYTES_PER_ENTRY * (code.num_detectors + code.num_lookbacks)
            require_memory(needed, "Converting this circuit's shots", "Use fewer repetitions or sweep bits.")
            reference = np.zeros(0, np.uint8)
            if not skip_reference_sample:
                way_out = "Use fewer qubits, or skip the reference sample."
                require_memory(code.reference_bytes, "The noiseless reference run", way_out)
                reference = reference_sample(code, None)
            parities = _frames.find_parities(code.arrays, self._sweep_bits, reference, tracing_budget())
        if parities is None:
            raise RequestError("Tracing the sweep bits through this circuit takes too much. Use fewer repetitions.")
        self._parities = parities

    @overload
    def convert(
        self,
        *,
        measurements: _Table,
        sweep_bits: _Table | None = ...,
        separate_observables: Literal[True],
        append_observables: bool = ...,
        bit_packed: bool = ...,
        bit_pack_result: bool = ...,
    ) -> tuple[_Table, _Table]: ...
    @overload
    def convert(
        self,
        *,
        measurements: _Table,
        sweep_bits: _Table | None = ...,
        separate_observables: Literal[False] = ...,
        append_observables: bool = ...,
        bit_packed: bool = ...,
        bit_pack_result: bool = ...,
    ) -> _Table: ...
    def convert(
        self,
        *,
        measurements: _Table,
        sweep_bits: _Table | None = None,
        separate_observables: bool = False,
        append_observables: bool = False,
        bit_packed: bool = False,
        bit_pack_result: bool = False,
    ) -> _Table | tuple[_Table, _Table]:
        """A row for each shot, with a boolean for each detector.

        Args:
            measurements: A row for each shot: booleans, or uint8 with column c in bit `c % 8` of byte `c // 8`.
            sweep_bits: The same for the circuit's `sweep[k]`. By default they are 0.
            separate_observables: Whether to return a pair of arrays: detectors and observables.
            append_observables: Whether the observables come after the detectors in each row.
            bit_packed: Whether the results are packed.
            bit_pack_result: Stim's older name for that.
        """
        measurements = checked_rows("measurements", measurements, self._measurements)
        shots, packed = len(measurements), bool(bit_packed or bit_pack_result)
        if sweep_bits is not None:
            sweep_bits = checked_rows("sweep_bits", sweep_bits, self._sweep_bits, shots)
        columns = self._detectors + self._observables * bool(append_observables)
        shot_bytes = row_bytes(columns, packed) + row_bytes(self._observables, packed)
        needed = shots * (shot_bytes + row_bytes(self._measurements) + row_bytes(self._sweep_bits)) + self._block_bytes
        require_memory(needed, f"{shots:,} shots", "Convert fewer at a time, pack the bits, or use files.")
        with refused_allocations():
            events = new_table(shots, columns, packed)
            flips = new_table(shots, self._observables, packed) if separate_observables else None
            sweeps = None if sweep_bits is None else packed_rows(sweep_bits)
            self._fill(packed_rows(measurements), sweeps, events, columns, flips, packed)
        return events if flips is None else (events, flips)

    def convert_file(
        self,
        *,
        measurements_filepath: Origin,
        measurements_format: str = "01",
        sweep_bits_filepath: Origin | None = None,
        sweep_bits_format: str = "01",
        detection_events_filepath: Destination,
        detection_events_format: str = "01",
        append_observables: bool = False,
        obs_out_filepath: Destination | None = None,
        obs_out_format: str = "01",
        progress: Callable[[float], None] | None = None,
    ) -> None:
        """Converts between paths or binary files, in bounded memory. If the input is refused, no path is changed.

        Args:
            measurements_filepath: Where the measurements are.
            measurements_format: "01", "b8", "r8", "ptb64", "hits" or "dets", as Stim defines them. Likewise the others.
            sweep_bits_filepath: Where the sweep bits are. By default they are 0.
            detection_events_filepath: Where the detectors go.
            append_observables: Whether the observables come after the detectors in each shot.
            obs_out_filepath: Where the observables go, if apart.
            progress: Called with the share of a regular file that is done, and with 1.0 at the end.
        """
        formats = {
            "measurements_format": measurements_format,
            "sweep_bits_format": sweep_bits_format,
            "detection_events_format": detection_events_format,
            "obs_out_format": obs_out_format,
        }
        for name, format in formats.items():
            check_format(name, format, 0)
        checked("progress", progress)
        check_distinct(
            {"detectors": detection_events_filepath, "observables": obs_out_filepath},
            {"measurements": measurements_filepath, "sweep bits": sweep_bits_filepath},
        )
        own = [("L", self._observables)]
        labels = [("D", self._detectors), *own * bool(append_observables)]
        widths = self._measurements, self._sweep_bits, sum(count for _, count in labels), self._observables
        with refused_allocations(), ExitStack() as stack:
            size = batch_shots(1 << 20, sum(map(row_bytes, widths)), (*formats.values(), "ptb64"), self._threads, False)
            measured, swept, events, flips = (new_table(size, width, True) for width in widths)
            reader = stack.enter_context(
                shot_reader(measurements_filepath, measurements_format, widths[0], "measurements")
            )
            if reader.is_blank:
                raise RequestError(
                    f"The circuit has no measurements, so a file in {measurements_format} cannot say how many shots "
                    "it has. Use the format 01."
                )
            sweeps = None
            if sweep_bits_filepath is not None:
                sweeps = stack.enter_context(
                    shot_reader(sweep_bits_filepath, sweep_bits_format, widths[1], "sweep bits")
                )
            outputs = [(detection_events_filepath, events, detection_events_format, labels)]
            if obs_out_filepath is not None:
                outputs.append((obs_out_filepath, flips, obs_out_format, own))
            sinks = stack.enter_context(opened(output[0] for output in outputs))
            count = size
            while count == size:
                count = reader.read(measured)
                if sweeps is not None and sweeps.read(swept) != count and not sweeps.is_blank:
                    raise _unequal_shots(reader, sweeps)
                finals = None if obs_out_filepath is None else flips[:count]
                self._fill(measured[:count], swept[:count] if sweeps else None, events[:count], widths[2], finals, True)
                for sink, (_, table, format, names) in zip(sinks, outputs, strict=True):
                    check_format("format", format, reader.shots)
                    write_rows(sink, table[:count], format, names)
                if progress is not None and (share := reader.share_read()) < 1:
                    progress(share)
        if progress is not None:
            progress(1.0)

    def _fill(
        self,
        measurements: NDArray[np.uint8],
        sweeps: NDArray[np.uint8] | None,
        events: _Table,
        columns: int,
        flips: _Table | None,
        packed: bool,
    ) -> None:
        self._parities.convert(
            measurements,
            sweeps,
            outputs=events.view(np.uint8),
            columns=columns,
            finals=None if flips is None else flips.view(np.uint8),
            packed=packed,
            simd=self._simd,
            threads=threads_with_room(self._threads, self._block_bytes, events.nbytes),
        )


def _unequal_shots(*readers: ShotReader) -> RequestError:
    short, long = sorted(readers, key=lambda reader: reader.shots)
    return RequestError(
        f"{short.name}: the file ends after {short.shots:,} shots of {short.width}, but {long.name} has more. "
        "Give every shot both its measurements and its sweep bits."
    )
