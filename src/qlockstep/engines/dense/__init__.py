"""The statevector engine.

A `DenseJob` places a `Simulation`, which takes a state through a `Program` on the shared walk. There is a state for the
CPU, one for a GPU, and one that is split over ranks.
"""

from functools import partial

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.branching.offers import most_branches, refusal_of
from qlockstep.engines.dense.effort import built_in_rates
from qlockstep.engines.dense.job import DenseJob
from qlockstep.engines.dense.split.job import SplitJob
from qlockstep.engines.dense.split.layout import can_split
from qlockstep.engines.interface import Engine, Job, Offer, Refusal, Site, Task
from qlockstep.engines.rates import Rates

# In work units: interpreting Python for one more branch.
_BRANCH = 2e6


class DenseEngine(Engine):
    name = "dense"
    work_unit = "multiply-adds"

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        return refusal_of(task) or Offer(_work(task), partial(_job, task))

    def needs_values(self, angles: Angles, shots: int) -> bool:
        return False

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        return built_in_rates(backend, simd)

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        from qlockstep.engines.dense.probes import measured_rates

        return measured_rates(backend, simd, threads, free_bytes)


def _work(task: Task) -> float:
    sweeps = len({x for x, _ in task.products})
    units = work.state_work(len(task.used.driven), task.used.gates, sweeps, len(task.products))
    if (branches := most_branches(task)) > 1:
        # Branches share what comes before they part, which is half of the circuit on average.
        units += (branches - 1) * (_BRANCH + (units - work.REGION - work.GATE * task.used.gates) / 2)
    return units + work.SHOT * task.shots


def _job(task: Task, site: Site) -> Job:
    if site.crew and can_split(len(task.used.driven), site.crew.rank_bits):
        return SplitJob(task, site, site.crew)
    return DenseJob(task, site)
