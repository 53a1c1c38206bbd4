"""Measures what else kept the machine's cores busy while a worker was timed."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from qlockstep.bench import machine

# The system counts busy time in ticks of 10 ms, which on an idle machine can add up to about half of this.
_NOISE_CORES = 0.4


@dataclass
class Load:
    """Summed over the turns of one backend. Time that a hypervisor gave to other guests counts as other work."""

    wall_s: float = 0.0
    other_s: float = 0.0

    @property
    def other_cores(self) -> float:
        return max(0.0, self.other_s / self.wall_s) if self.wall_s else 0.0

    def is_busy(self, threads: int) -> bool:
        """Other work may have half of the cores that the run did not ask for."""
        return self.other_cores > _NOISE_CORES + max(0, len(machine.allowed_cores()) - threads) / 2

    @contextmanager
    def watching(self, worker_pid: int) -> Iterator[None]:
        before, start = _other_seconds(worker_pid), time.perf_counter()
        yield
        self.other_s += _other_seconds(worker_pid) - before
        self.wall_s += time.perf_counter() - start


def _other_seconds(worker_pid: int) -> float:
    own = time.process_time()
    with suppress(psutil.Error):
        worker = psutil.Process(worker_pid)
        for process in (worker, *worker.children(recursive=True)):
            own += sum(process.cpu_times()[:4])
    allowed, kinds = machine.allowed_cores(), ("user", "nice", "system", "irq", "softirq", "steal")
    cores = (times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in allowed)
    return math.fsum(getattr(times, kind, 0.0) for times in cores for kind in kinds) - own
