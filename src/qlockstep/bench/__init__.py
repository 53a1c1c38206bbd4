"""Compares simulators and hardware, checks every answer and keeps every record.

The names in `__all__` are the public interface. Every submodule is internal.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from qlockstep.bench.adapters.aer import AerAdapter
from qlockstep.bench.adapters.braket import BraketAdapter
from qlockstep.bench.adapters.lightning import PennyLaneLightningAdapter
from qlockstep.bench.adapters.qrack import QrackAdapter
from qlockstep.bench.adapters.stubs import StubGateAdapter, StubMBQCAdapter
from qlockstep.bench.records import (
    BackendSpec,
    BenchmarkRecord,
    ExecutionOptions,
    FidelityMetric,
    FidelityResult,
    QuantumResult,
)

__all__ = [
    "AerAdapter",
    "BackendSpec",
    "BenchmarkRecord",
    "BenchmarkRunner",
    "BraketAdapter",
    "ExecutionOptions",
    "FidelityMetric",
    "FidelityResult",
    "PennyLaneLightningAdapter",
    "QrackAdapter",
    "QuantumResult",
    "StubGateAdapter",
    "StubMBQCAdapter",
]

if TYPE_CHECKING:
    from qlockstep.bench.runner import BenchmarkRunner
else:
    # A worker imports this package in an environment that may hold only NumPy and one SDK.
    def __getattr__(name: str) -> object:
        if name != "BenchmarkRunner":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _import_module("qlockstep.bench.runner").BenchmarkRunner

    def __dir__() -> list[str]:
        return __all__
