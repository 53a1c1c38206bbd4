"""The statevector engine.

A `DenseJob` places a `Simulation`, which takes a state through a `Program` on the shared walk. The states are those of
`tiles`.
"""

from functools import partial

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.branching.offers import most_branches, refusal_of
from qlockstep.engines.dense.job import DenseJob
from qlockstep.engines.dense.split_job import SplitJob
from qlockstep.engines.interface import Engine, Job, Offer, Refusal, Site, Task
from qlockstep.engines.rates import Rates
from qlockstep.engines.tiles.effort import built_in_rates
from qlockstep.engines.tiles.split.layout import can_split

# In work units: interpreting Python for one more branch.
_BRANCH = 2e6


class DenseEngine(Engine):
    name = "dense"
    work_unit = "multiply-adds"

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.used.is_noisy:
            return Refusal("it runs no noise")
        if task.density_qubits is not None:
            return Refusal("it gives no density matrix")
        return refusal_of(task) or Offer(_work(task), partial(_job, task))

    def needs_values(self, angles: Angles, shots: int) -> bool:
        return False

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        return built_in_rates(backend, simd)

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        from qlockstep.engines.tiles.probes import measured_rates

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
