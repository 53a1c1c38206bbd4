"""How fast a machine is. Each engine has tables of its own, by which it turns what a job does into seconds."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

# For each table, the seconds for one of each quantity. The CPU's are for one thread, where threads share the quantity.
Rates: TypeAlias = Mapping[str, Mapping[str, float]]

# Python's part of any job: compiling a gate, drawing a shot and making a key. They are measured with this table.
HOST_TABLE = "double"
BUILT_IN_HOST_RATES = {"gates": 2e-6, "shots": 8e-8, "keys": 3e-7}
_SECONDS_PER_WORK_UNIT = 1.5e-11


def word_slowdown(simd: str) -> float:
    """Built-in rates come from AVX2. The factors for other words are guesses from their width."""
    return {"avx512": 0.7, "avx2": 1, "neon": 2}.get(simd, 5)


class GpuRates(NamedTuple):
    """`name` is that of the GPU that was measured."""

    name: str | None
    start_seconds: float
    rates: Rates

    @property
    def is_measured(self) -> bool:
        return self.name is not None


@dataclass(frozen=True, slots=True)
class Calibration:
    """`status` tells a person where the figures come from."""

    cpu: Rates
    gpu: GpuRates
    built_in_gpu: GpuRates
    cores: int
    is_measured: bool
    status: str
    gpus: int = 1

    @property
    def host(self) -> Mapping[str, float]:
        return self.cpu[HOST_TABLE]

    def with_gpus(self, name: str, count: int) -> "Calibration":
        return replace(self, gpu=self.gpu if self.gpu.name in (name, None) else self.built_in_gpu, gpus=count)

    def work_seconds(self, work_units: float) -> float:
        """For work that is bound by memory and Python, so it scales with the time to compile a gate."""
        return work_units * _SECONDS_PER_WORK_UNIT * self.host["gates"] / BUILT_IN_HOST_RATES["gates"]
