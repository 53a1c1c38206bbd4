"""The Walrus: permanents for photons in number states, and hafnians for squeezed light."""

import math
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.physics.programs import interferometer, pattern_key
from qlockstep.bench.records import QuantumResult


class WalrusAdapter(Adapter):
    provider = "thewalrus"
    sdk = "thewalrus"
    kinds = ("photonic",)

    def __init__(self, python: str | None = None) -> None:
        self.python = python

    def load(self) -> None:
        import thewalrus  # noqa: F401

    def convert(self, job: Job) -> Any:
        from thewalrus import hafnian, perm

        optics, modes = job.circuit, np.arange(job.width)
        matrix = interferometer(job.width, optics.splitters)
        pairs, vacuum = np.zeros_like(matrix), 1.0
        for squeezing, first, second in optics.squeezers:
            pairs[first, second] = pairs[second, first] = math.tanh(squeezing)
            vacuum /= math.cosh(squeezing)
        pairs = matrix @ pairs @ matrix.T

        def chance(pattern: tuple[int, ...]) -> float:
            exits = np.repeat(modes, pattern)
            if optics.squeezers:
                amplitude = vacuum * hafnian(pairs[np.ix_(exits, exits)])
            else:
                amplitude = perm(matrix[np.ix_(exits, np.repeat(modes, optics.photons))])
            return float(abs(amplitude) ** 2 / math.prod(map(math.factorial, (*pattern, *optics.photons))))

        return lambda: list(map(chance, optics.patterns))

    def read(self, output: Any, job: Job) -> QuantumResult:
        return QuantumResult(probabilities=dict(zip(map(pattern_key, job.circuit.patterns), output, strict=True)))
