"""Samples noisy circuits in Stim's language, of Clifford gates and a few others, with Stim's interface.

For one release, circuit and seed, the shots are the same on every backend, instruction set and number of threads, and
however they are split among calls. The names in `__all__` are the public interface.

The language
------------
Every instruction of Stim 1.16 runs. One that a later Stim adds either runs, if it is a Clifford gate on one or two
qubits, or is refused by name. Sweep bits are 0 in the samplers, as in Stim's. A detector or observable that is random
without noise stays random. Probabilities from 1e-12 to 1 are honoured, and no channel is approximated by independent
errors.

Text, a file or a stream may also hold the gates that clifft adds. Angles are in half-turns, a multiple of 0.5 makes a
Clifford gate, and meanings are up to a global phase.

    T, T_DAG                    on qubits     R_Z(0.25), R_Z(-0.25)
    R_X(a), R_Y(a), R_Z(a)      on qubits     exp(-i a pi P / 2)
    R_XX(a), R_YY(a), R_ZZ(a)   on pairs      the same
    R_PAULI(a)                  on products   the same, for a product such as X0*!Z1
    TPP, TPP_DAG                on products   R_PAULI(0.25), R_PAULI(-0.25)
    U3(theta, phi, lambda), U   on qubits     R_Z(lambda), then R_Y(theta), then R_Z(phi)
    CCZ, CCX                    on triples    the controls come first
    CH                          on pairs      the control comes first

tsim writes them as tags on Stim's own gates. With `tags="tsim"` they are those gates, and with `tags="stim"` a tag
means nothing. With neither, and in `qlockstep.run`, such a tag means nothing and gives one warning.

    S[T], S_DAG[T], SPP[T], SPP_DAG[T]                  T, T_DAG, TPP, TPP_DAG
    I[R_X(theta=0.3*pi)], and so for Y and Z            R_X(0.3)
    I[U3(theta=0.3*pi, phi=0.2*pi, lambda=0.1*pi)]      U3(0.3, 0.2, 0.1)
    SPP[R_PAULI(theta=0.3*pi)], and so for SPP_DAG      R_PAULI(0.3), and R_PAULI(-0.3)

In a circuit with a non-Clifford gate:

- A detector or observable is reported against its noiseless value where that is certain, and as the raw parity
  otherwise. Certain means that its exact mean is within 1e-12 of that value. Where the mean has too many terms, 1,024
  noiseless shots decide, and a warning says so.
- To the detector sampler, Pauli targets of an observable are a measurement without noise that leaves no record. It can
  change the rates of detectors after a later rotation. They are refused if they do not commute with a later detector or
  observable. The sampler of measurements ignores them.
- There is no reference sample, so `skip_reference_sample` and `reference_sample` are refused. So are `trajectories`,
  the converter of measurements, and `backend="cuda"`.

Input files
-----------
Measurements, sweep bits and recorded errors are read a batch at a time, from a path or an open binary file, in any of
Stim's six formats. A file that is cut or malformed is refused with the shot and the expected width, and no output path
is changed. An output that is a pipe or an open file keeps the batches before the fault.

- Accepted: a UTF-8 byte order mark, the line ends of Windows, and "01" with no last line end or with empty lines after
  the last shot. Bits of "b8" that are set past the width are ignored as in Stim, with a warning.
- Refused: "hits" or "dets" with no last line end, as a list that has lost its last digits looks whole; an index twice
  in one shot; UTF-16; and sweep bits for more or fewer shots than the measurements.
"""

from qlockstep.frames._conversion import CompiledMeasurementsToDetectionEventsConverter, compile_m2d_converter
from qlockstep.frames._detectors import CompiledDetectorSampler, compile_detector_sampler
from qlockstep.frames._error_models import CompiledDemSampler, compile_dem_sampler
from qlockstep.frames._events import Tally
from qlockstep.frames._measurements import CompiledMeasurementSampler, compile_sampler
from qlockstep.frames._partition import partition_circuit
from qlockstep.frames._trajectories import Trajectories, trajectories

__all__ = [
    "CompiledDemSampler",
    "CompiledDetectorSampler",
    "CompiledMeasurementSampler",
    "CompiledMeasurementsToDetectionEventsConverter",
    "Tally",
    "Trajectories",
    "compile_dem_sampler",
    "compile_detector_sampler",
    "compile_m2d_converter",
    "compile_sampler",
    "partition_circuit",
    "trajectories",
]
