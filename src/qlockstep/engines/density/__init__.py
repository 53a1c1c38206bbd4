"""The density-matrix engine.

A state is held as its traces with the Pauli products, which are real, and the clbits that matter are further bits of
its index. `flattening` turns control flow into guards on those, `ordering` keeps few wires in use at once, and
`placing` gives each wire its bits. A `Program` runs the result on the states of `tiles`.
"""

import math
from functools import partial
from itertools import chain

from qlockstep.circuit.model import PrepareMixed
from qlockstep.engines import work
from qlockstep.engines.branching.offers import collapses, most_branches, refusal_of
from qlockstep.engines.branching.walk import MAX_BRANCHES
from qlockstep.engines.density.flattening import TooWideError
from qlockstep.engines.density.gradient_job import RUNS, GradientJob, Rotations
from qlockstep.engines.density.job import DensityJob
from qlockstep.engines.density.outputs import Evolution, evolutions_for
from qlockstep.engines.density.saving import matrix_offer
from qlockstep.engines.interface import Engine, Offer, Refusal, Task

# In work units: a region, laying out an instruction, and a block or a first touch of one number.
_REGION = 3e7
_OPERATION = 4e5
_BLOCK = 20.0
_NUMBER = 100.0
# Past these bits of the index, another engine's offer stands, since the job may not fit where it would. Without noise
# the work of the others is only a bound, and often far too high, though it may pass their limit on branches.
_MOST_NOISY_BITS = 28
_MOST_BITS_PAST_BRANCHES = 24
_MOST_IDEAL_BITS = 20
_PURE = Refusal("the state stays pure")


class DensityEngine(Engine):
    name = "density"
    work_unit = "multiply-adds"
    needs_values = False
    differentiates = True

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.wants_one_state:
            return Refusal("it gives no statevector")
        if task.used.saves:
            return matrix_offer(task, work_to_beat)
        # The marginals of a few qubits may need far less than the whole state, even if that is pure.
        used, has_rival = task.used, work_to_beat < math.inf and not task.wants_marginals
        if has_rival and not (used.is_noisy or used.resets or used.measurements):
            return _PURE
        least = _REGION + _OPERATION * (used.gates + len(used.measurements) + used.resets) + work.SHOT * task.shots
        if refusal := refusal_of(task, PrepareMixed):
            return refusal
        if task.gradient_rows:
            return _PURE if has_rival else _gradient_offer(task, least)
        if least >= work_to_beat:
            return Offer(least, lambda site: DensityJob(task, evolutions_for(task), site))
        if has_rival and not used.is_noisy and most_branches(task) == 1:
            return _PURE
        if has_rival and task.shots and (shown := _collapsed_clbits(task)) > _most_bits_by_choice(task):
            return Refusal(f"it would hold every value of {shown:,} clbits")
        try:
            evolutions = evolutions_for(task)
        except TooWideError as error:
            return Refusal(str(error))
        bits = max(own.layout.bits for own in evolutions)
        if has_rival and bits > _most_bits_by_choice(task):
            return Refusal(f"it would hold 2^{bits} numbers")
        return Offer(least + sum(map(_sweeps, evolutions)), partial(DensityJob, task, evolutions))


def _sweeps(evolution: Evolution) -> float:
    return _NUMBER * work.two_to(evolution.layout.bits) + _BLOCK * evolution.layout.numbers_met


def _gradient_offer(task: Task, least: float) -> Offer | Refusal:
    if task.used.has_while:
        return Refusal("it differentiates no while loop, so write a for loop with a break")
    try:
        rotations = Rotations(task)
    except TooWideError as error:
        return Refusal(str(error))
    units = (least + _sweeps(rotations.means)) * RUNS * task.gradient_rows
    return Offer(units, partial(GradientJob, task, rotations))


def _collapsed_clbits(task: Task) -> int:
    """At least so many in the keys are measured in mid-circuit. It is far quicker to tell than the layout."""
    used = task.used
    shown = {it.clbit for it in used.measurements if it.qubit in used.driven} & set(chain(*task.circuit.key_groups))
    return len(shown) - (len(used.measurements) + used.resets - collapses(task))


def _most_bits_by_choice(task: Task) -> int:
    if task.used.is_noisy:
        return _MOST_NOISY_BITS
    return _MOST_BITS_PAST_BRANCHES if task.products and most_branches(task) > MAX_BRANCHES else _MOST_IDEAL_BITS
