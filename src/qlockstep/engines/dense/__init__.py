"""The statevector engine.

A `DenseJob` places a `Simulation`, which takes a state through a `Program` on the shared walk. The states are those of
`tiles`. A small state takes a flat program of `lanes` instead. A `GradientJob` goes back through the circuit too.
"""

from functools import partial

from qlockstep.engines import work
from qlockstep.engines.branching.offers import collapses, most_branches, refusal_of
from qlockstep.engines.branching.walk import MAX_BRANCHES
from qlockstep.engines.dense.gradient_job import gradient_offer
from qlockstep.engines.dense.job import DenseJob
from qlockstep.engines.dense.small_job import SmallJob
from qlockstep.engines.dense.split_job import SplitJob
from qlockstep.engines.interface import Engine, Job, Offer, Refusal, Site, Task
from qlockstep.engines.lanes.limits import is_one_small_state
from qlockstep.engines.lanes.shots import with_lanes
from qlockstep.engines.rates import Rates
from qlockstep.engines.saving.vector import vector_offer
from qlockstep.engines.tiles.effort import built_in_rates
from qlockstep.engines.tiles.split.layout import can_split

# In work units: interpreting Python for one more branch, and for each collapse that it shares with no other.
_BRANCH = 2e6
_COLLAPSE = 1e6
# Every rank gets the probabilities of every other.
_MAX_SHARED_MARGINAL_QUBITS = 16


class DenseEngine(Engine):
    name = "dense"
    work_unit = "multiply-adds"
    needs_values = False
    differentiates = True

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.used.saves:
            return vector_offer(task)
        if task.used.is_noisy:
            return Refusal("it runs no noise")
        if task.gradient_rows:
            return gradient_offer(task)
        if task.wants_marginals and most_branches(task) > MAX_BRANCHES:
            return Refusal(f"it may have to average more than {MAX_BRANCHES:,} branches")
        if refusal := refusal_of(task):
            return refusal
        if is_one_small_state(task):
            return Offer(_work(task, 1), partial(SmallJob, task))
        branches = most_branches(task)
        walk = Offer(_work(task, branches), partial(_job, task))
        return with_lanes(task, walk) if branches > 1 else walk

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        return built_in_rates(backend, simd)

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        from qlockstep.engines.tiles.probes import measured_rates

        return measured_rates(backend, simd, threads, free_bytes)


def _work(task: Task, branches: float) -> float:
    sweeps = len({x for x, _ in task.products})
    units = work.state_work(len(task.used.driven), task.used.gates, sweeps, len(task.products))
    if task.density_qubits:
        units += work.STEP * work.two_to(len(task.used.driven) + len(task.density_qubits))
    if branches > 1:
        # Branches share what comes before they part, which is half of the circuit on average.
        interpreting = _BRANCH + _COLLAPSE * _collapses_alone(task, branches)
        units += (branches - 1) * (interpreting + (units - work.REGION - work.GATE * task.used.gates) / 2)
    return units + work.SHOT * task.shots


def _collapses_alone(task: Task, branches: float) -> int:
    """Only shots can run out before the outcomes do."""
    if task.products or task.wants_marginals or branches < task.shots:
        return 0
    return max(collapses(task) - task.shots.bit_length(), 0)


def _job(task: Task, site: Site) -> Job:
    is_local = task.density_qubits is not None or len(task.probability_qubits or ()) > _MAX_SHARED_MARGINAL_QUBITS
    qubits, widest = len(task.used.driven), task.used.widest_evolution
    if site.crew and not is_local and can_split(qubits, site.crew.rank_bits, widest):
        return SplitJob(task, site, site.crew)
    return DenseJob(task, site)
