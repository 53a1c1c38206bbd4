"""The Pauli-frame engine, for Clifford circuits with Pauli noise.

`encoding` turns a circuit into arrays, from which the kernels make a program and one noiseless reference run. `shots`
is the sequence of shots that a program and a key define, and a `Runner` takes a range of them on one backend.
`means` gives expectations.
"""

import math
from dataclasses import replace
from functools import partial

from qlockstep.circuit.clifford import (
    NotCliffordError,
    is_ruled_out,
    may_be_clifford,
    translate,
    translate_without_keys,
)
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.frames.effort import built_in_rates, tableau_work
from qlockstep.engines.frames.job import FramesJob
from qlockstep.engines.frames.means.job import MeansJob, walking_work
from qlockstep.engines.frames.saving import tableau_offer
from qlockstep.engines.interface import Engine, Job, Offer, Refusal, Site, Task
from qlockstep.engines.rates import Rates

# In work units: a region, and an instruction for one shot.
_REGION = 1e8
_STEP = 0.5
# An engine may give up a job of more work than this as soon as it has a rival, even one that offers more.
_LONG_JOB = 1e10


class FramesEngine(Engine):
    name = "frames"
    work_unit = "row operations"
    needs_values = False
    gains_from_regions = False

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.wants_one_state or task.wants_marginals:
            return Refusal("it gives counts and expectations, but no statevector, probabilities or density matrix")
        if task.used.saves:
            return tableau_offer(task)
        if not task.products:
            return self._offer_of_shots(task, work_to_beat)
        if (units := _work(task)) >= work_to_beat:
            return Offer(units, partial(_late_means_job, task))
        shots = self._offer_of_shots(replace(task, products=()), math.inf) if task.shots else None
        if isinstance(shots, Refusal):
            return shots
        try:
            body = translate_without_keys(task.before_final_measurements())
        except NotCliffordError as error:
            return Refusal(str(error))
        return Offer(units, lambda site: MeansJob(task, body, shots and shots.job(site), site))

    def _offer_of_shots(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if (units := _work(task)) >= work_to_beat:
            return Offer(units, lambda site: FramesJob(task, translate(task.circuit), site))
        try:
            return Offer(units, partial(FramesJob, task, translate(task.circuit)))
        except NotCliffordError as error:
            return Refusal(str(error))

    def favours(self, angles: Angles) -> bool:
        return may_be_clifford(angles)

    def may_win(self, task: Task, work_to_beat: float) -> bool:
        if task.statevector or work_to_beat < min(_work(task), _LONG_JOB):
            return False
        return not is_ruled_out(task.circuit.body)

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        return built_in_rates(backend, simd)

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        from qlockstep.engines.frames.probes import measured_rates

        return measured_rates(backend)


def _work(task: Task) -> float:
    used = task.used
    collapses = len(used.measurements) + used.resets
    steps = used.gates + collapses
    units = _REGION + work.GATE * steps
    if task.shots or not task.products:
        units = units + tableau_work(len(used.driven), steps, collapses) + (work.SHOT + _STEP * steps) * task.shots
    if task.products:
        units += work.PRODUCT * len(task.products) + walking_work(steps, len(task.products))
    return units


def _late_means_job(task: Task, site: Site) -> Job:
    counting = FramesJob(replace(task, products=()), translate(task.circuit), site) if task.shots else None
    return MeansJob(task, translate_without_keys(task.before_final_measurements()), counting, site)
