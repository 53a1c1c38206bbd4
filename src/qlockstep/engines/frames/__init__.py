"""The Pauli-frame engine, for Clifford circuits with Pauli noise.

`encoding` turns a circuit into arrays, from which the kernels make a program and one noiseless reference run. `shots`
is the sequence of shots that a program and a key define, and a `Runner` takes a range of them on one backend.
"""

from functools import partial

from qlockstep.circuit.clifford import NotCliffordError, may_be_clifford, translate
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines import work
from qlockstep.engines.frames.effort import built_in_rates, tableau_work
from qlockstep.engines.frames.job import FramesJob
from qlockstep.engines.frames.saving import tableau_offer
from qlockstep.engines.interface import Engine, Offer, Refusal, Task
from qlockstep.engines.rates import Rates

# In work units: a region, and an instruction for one shot.
_REGION = 1e8
_STEP = 0.5


class FramesEngine(Engine):
    name = "frames"
    work_unit = "row operations"
    gains_from_regions = False

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.products or task.statevector:
            return Refusal("it gives counts, but no expectations and no statevector")
        if task.wants_marginals or task.amplitude_indices:
            return Refusal("it gives no density matrix, no probabilities and no amplitudes")
        if task.used.saves:
            return tableau_offer(task)
        if (units := _work(task)) >= work_to_beat:
            return Offer(units, lambda site: FramesJob(task, translate(task.circuit), site))
        try:
            return Offer(units, partial(FramesJob, task, translate(task.circuit)))
        except NotCliffordError as error:
            return Refusal(str(error))

    def needs_values(self, angles: Angles, shots: int) -> bool:
        return shots > 0 and may_be_clifford(angles)

    def built_in_rates(self, backend: str, simd: str) -> Rates:
        return built_in_rates(backend, simd)

    def measured_rates(self, backend: str, simd: str, threads: int, free_bytes: int) -> Rates:
        from qlockstep.engines.frames.probes import measured_rates

        return measured_rates(backend)


def _work(task: Task) -> float:
    used = task.used
    collapses = len(used.measurements) + used.resets
    steps = used.gates + collapses
    reference = tableau_work(len(used.driven), steps, collapses)
    return _REGION + work.GATE * steps + reference + (work.SHOT + _STEP * steps) * task.shots
