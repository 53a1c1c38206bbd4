"""The trajectories engine: a statevector for each distinct history of errors and outcomes.

`layout` turns a circuit into the steps that kernels/trajectories/ walks, with the operators that
circuit/unravelling.py finds for its channels. Shots are exact samples. Means are estimates, and so only given where the
task allows them. Small states whose shots have little in common take a lane each instead.
"""

import math
from functools import partial

from qlockstep.engines import work
from qlockstep.engines.branching.histories import histories_of
from qlockstep.engines.branching.offers import most_branches, refusal_of
from qlockstep.engines.interface import Engine, Offer, Refusal, Task
from qlockstep.engines.lanes.shots import with_lanes
from qlockstep.engines.saving.vector import vector_offer
from qlockstep.engines.trajectories.job import TrajectoriesJob

# In work units: a region, laying out an instruction, and a shot. For each history: compiling a gate, and for each of
# its amplitudes, a copy with the draws from it.
_REGION = 3e7
_OPERATION = 2e5
_SHOT = 1e4
_COMPILING = 5e3
_AMPLITUDE = 150.0


class TrajectoriesEngine(Engine):
    name = "trajectories"
    work_unit = "multiply-adds"
    needs_values = False

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        used = task.used
        if used.saves:
            return vector_offer(task)
        if task.wants_one_state or task.wants_marginals:
            return Refusal("it gives no statevector, no probabilities and no density matrix")
        if task.products and not task.trajectories:
            return Refusal("it only estimates expectations, which takes trajectories=")
        if not used.is_noisy and work_to_beat < math.inf and not (task.products and most_branches(task) > 1):
            return Refusal("the circuit has no noise")
        if refusal := refusal_of(task):
            return refusal
        runs = [count for count in (task.shots, task.trajectories * bool(task.products)) if count]
        units = _REGION + _OPERATION * (used.gates + len(used.measurements) + used.resets) + _SHOT * sum(runs)
        if units < work_to_beat:
            gates, size = used.gates - used.channels, work.two_to(len(used.driven))
            each = _COMPILING * used.gates + size * (_AMPLITUDE + work.STEP * gates / 2)
            units += each * sum(histories_of(task, count) for count in runs)
        walk = Offer(units, partial(TrajectoriesJob, task))
        return with_lanes(task, walk) if used.is_noisy else walk
