"""Bloqade's Python emulator."""

from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.records import QuantumResult


class BloqadeAdapter(Adapter):
    provider = "bloqade"
    sdk = "bloqade"
    kinds = ("atoms",)

    def __init__(self, python: str | None = None) -> None:
        self.python = python

    def load(self) -> None:
        import bloqade.analog  # noqa: F401

    def convert(self, job: Job) -> Any:
        from bloqade.analog import start

        pulse = job.circuit
        atoms = start.add_position([(place, 0.0) for place in pulse.places])
        emulator = atoms.rydberg.rabi.amplitude.uniform.constant(pulse.rabi, pulse.microseconds).bloqade.python()
        return lambda: emulator.run_callback(lambda register, *_: np.array(register.data))[0]

    def read(self, output: Any, job: Job) -> QuantumResult:
        # In the state, unlike in Bloqade's counts, atom 0 is the lowest bit and 1 is the Rydberg level.
        chances = (abs(output) ** 2).tolist()
        return QuantumResult(probabilities={f"{index:0{job.width}b}": own for index, own in enumerate(chances)})
