"""The matrix product state engine, for wide circuits that entangle little.

`links` finds what the gates join, `ordering` puts the qubits on a line, and a `Chain` bounds the bonds on that line.
A `Simulation` takes a `State` through a `Program` on the shared walk, once for each distinct history of errors.
"""

import math
from functools import partial

from qlockstep.engines import work
from qlockstep.engines.branching.offers import most_branches, refusal_of
from qlockstep.engines.branching.walk import MAX_BRANCHES
from qlockstep.engines.interface import NO_CUTS, Engine, Offer, Refusal, Task
from qlockstep.engines.mps.chain import Chain
from qlockstep.engines.mps.job import MpsJob, runs_of
from qlockstep.engines.mps.links import UnfitGateError

# Unless it is asked for, its offer includes the work of a statevector this wide, so that it only takes what the other
# engines do badly: more than one machine usually holds, or more than a cluster does if the bonds may pass their limit.
_RIVAL_QUBITS = 32
_RIVAL_QUBITS_IF_UNSURE = 48
# A narrower state is not what makes a job run out of memory, and its plan need not speak of this engine.
_LEAST_ADVISED_QUBITS = 24

_KEPT_BACK = f"unless it is asked for, it only takes what is harder than a state of {_RIVAL_QUBITS} qubits"
_WAY_OUT = "If the circuit entangles little, choose the engine 'mps'."
_NARROW = Refusal("")


class MpsEngine(Engine):
    name = "mps"
    needs_values = False
    gains_from_regions = False

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        used, has_rival = task.used, work_to_beat < math.inf
        holds_back = has_rival and task.cuts == NO_CUTS
        if holds_back and len(used.driven) < _LEAST_ADVISED_QUBITS:
            return _NARROW
        if refusal := _refusal(task, has_rival):
            return refusal
        if holds_back and len(used.driven) <= _RIVAL_QUBITS:
            return Refusal(_KEPT_BACK, _WAY_OUT)
        runs = runs_of(task)
        handicap = partial(work.state_work, gates=used.gates - used.channels, sweeps=0, products=0)
        if holds_back and runs * handicap(_RIVAL_QUBITS) >= work_to_beat:
            # Of a wide circuit, marginals may take a density matrix of a few qubits that is far too large.
            return Refusal(_KEPT_BACK, _WAY_OUT if task.wants_marginals else "")
        try:
            chain = Chain(task)
        except UnfitGateError as error:
            return Refusal(str(error))
        units = runs * chain.work_of_a_run() + chain.work_of_shots()
        if holds_back:
            units += runs * handicap(_RIVAL_QUBITS_IF_UNSURE if chain.limit else _RIVAL_QUBITS)
            if units >= work_to_beat:
                return Refusal("its bonds may grow too large to be worth a try", _WAY_OUT)
        return Offer(units, partial(MpsJob, task, chain))


def _refusal(task: Task, has_rival: bool) -> Refusal | None:
    used = task.used
    if used.saves:
        return Refusal("it carries out no save instructions")
    if has_rival and task.statevector:
        return Refusal("a statevector is as large on any engine")
    if used.is_noisy and (task.wants_one_state or task.wants_marginals):
        return Refusal("under noise it gives only counts and estimated expectations")
    if used.is_noisy and task.products and not task.trajectories:
        return Refusal("under noise it only estimates expectations, which takes trajectories=")
    if task.wants_marginals and most_branches(task) > MAX_BRANCHES:
        return Refusal(f"it may have to average more than {MAX_BRANCHES:,} branches")
    return refusal_of(task)
