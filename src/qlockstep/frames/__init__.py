"""Samples noisy circuits in Stim's language, of Clifford gates and a few others, with Stim's interface.

For one release, circuit and seed, the shots are the same on every backend, instruction set and number of threads, and
however they are split among calls. The names in `__all__` are the public interface.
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
