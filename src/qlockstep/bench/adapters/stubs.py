"""Backends that make their answers up, to test a pipeline with no SDK. Their records are never ranked."""

from collections import Counter
from dataclasses import replace

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import checked_integer
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class StubGateAdapter(Adapter):
    """Uniformly random counts, from this seed or else from the run's."""

    name = "stub_gate"
    provider = "stub"
    precisions = ("double", "single")
    synthetic = True

    def __init__(self, seed: int | None = None) -> None:
        self.seed = None if seed is None else checked_integer("seed", seed, 0)

    def run(self, program: Job) -> QuantumResult:
        rng = np.random.default_rng(program.seed if self.seed is None else self.seed)
        digits = rng.integers(ord("0"), ord("2"), (program.shots, program.width), dtype=np.uint8)
        return QuantumResult(counts=dict(Counter(row.tobytes().decode() for row in digits)) or None)


class StubMBQCAdapter(StubGateAdapter):
    """Random counts, with random figures for the rounds and clock cycles of a measurement-based run."""

    name = "stub_mbqc"

    def run(self, program: Job) -> QuantumResult:
        rounds = int(np.random.default_rng(program.seed if self.seed is None else self.seed).integers(4, 100))
        return replace(super().run(program), figures={"rounds": rounds, "clock_cycles": 3 * rounds})
