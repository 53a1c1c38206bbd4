"""Measurement-based computing: compiles circuits to an FPGA controller's program words, and simulates them.

The names in `__all__` are the public interface.
"""

from qlockstep.mbqc._compiler import compile_circuit
from qlockstep.mbqc._pattern import MBQCPattern, MBQCRound
from qlockstep.mbqc._replay import replay
from qlockstep.mbqc._result import MBQCExecutionResult
from qlockstep.mbqc._sampling import sample
from qlockstep.mbqc._simulation import simulate
from qlockstep.mbqc._words import AdaptiveSpec, ByproductUpdateSpec, CommutationSpec, MBQCProgramWord

__all__ = [
    "AdaptiveSpec",
    "ByproductUpdateSpec",
    "CommutationSpec",
    "MBQCExecutionResult",
    "MBQCPattern",
    "MBQCProgramWord",
    "MBQCRound",
    "compile_circuit",
    "replay",
    "sample",
    "simulate",
]
