"""Places the jobs of an outline on a machine. The `Plan` that a user reads is a view of the result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qlockstep._frozen import maker
from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.crew import Traffic
from qlockstep.engines.interface import Job
from qlockstep.planner.backends import Verdict, choose_backends, predict_backends
from qlockstep.planner.machine import Machine
from qlockstep.planner.outline import Outline
from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.regions import RegionJob

_new_plan, _new_region = maker(Plan), maker(Region)


class Placed(NamedTuple):
    """Known to fit. There is a job for each of the plan's regions."""

    outline: Outline
    jobs: Sequence[Job]
    plan: Plan

    def output_bytes(self) -> int:
        """A bound on what a run leaves behind."""
        memories = (job.memory("cpu") for job in self.jobs)
        return self._state_bytes() + sum(memory.answers for memory in memories if memory)

    def array_bytes(self) -> int:
        """The part of that whose size is known before the run."""
        request, task, terms = self.outline.request, self.outline.task, self.outline.terms
        amplitudes = len(task.amplitude_indices)
        amplitudes += 0 if task.density_qubits is None else 4 ** len(task.density_qubits)
        numbers = 0 if task.probability_qubits is None else 2 ** len(task.probability_qubits)
        if terms:
            numbers += len(terms.sums) * (1 + (len(task.circuit.chain.names) if request.gradients else 0))
        return self._state_bytes() + request.amplitude_bytes * amplitudes + 8 * numbers

    def _state_bytes(self) -> int:
        request, crew = self.outline.request, self.outline.crew
        has_state = request.statevector and (crew is None or (crew.gathers and crew.is_first))
        return request.amplitude_bytes << self.outline.task.circuit.num_qubits if has_state else 0

    def on_one_thread(self, memory_limit: int | None) -> "Placed":
        """For sets that run side by side."""
        request = self.outline.request._replace(threads=1, memory_limit=memory_limit)
        return Placed(self.outline._replace(request=request), self.jobs, replace(self.plan, threads=1))


def place(outline: Outline, angles: Angles, machine: Machine) -> Placed:
    """Raises if a region fits nowhere that the request allows."""
    request, crew = outline.request, outline.crew
    regions = outline.regions
    if angles.size:
        regions = [RegionJob(region.job.priced_for(angles), *region[1:]) for region in regions]
    choose = predict_backends if crew and crew.ranks is None else choose_backends
    verdicts, start_seconds, calibrated = choose(regions, request, machine)
    described = tuple(map(_described, regions, verdicts))
    joining_seconds = machine.calibration.work_seconds(outline.strategy.joining_work)
    memory_bytes, seconds = 1, 0.0
    for region in described:
        memory_bytes, seconds = max(memory_bytes, region.memory_bytes), seconds + region.seconds
    seconds = start_seconds + seconds + joining_seconds
    header = outline.strategy.name, described, request.precision, outline.simd, request.threads
    plan = _new_plan(*header, memory_bytes, seconds, calibrated, outline.reasons, crew.size if crew else 1, 0, 0)
    return Placed(outline, [region.job for region in regions], plan)


def with_traffic(placed: Placed, traffic: Sequence[Traffic]) -> Plan:
    """The traffic is forecast for each job, or counted for all."""
    exchanges = sum(own.exchanges for own in traffic)
    reasons = ["time: it leaves out the exchanges"] if exchanges else []
    if any(own.is_one_branch for own in traffic):
        reasons.append("exchanges: those of one branch; each further branch repeats some")
    sent_bytes = sum(own.amplitudes for own in traffic) * placed.outline.request.amplitude_bytes
    return replace(placed.plan, exchanges=exchanges, sent_bytes=sent_bytes, reasons=(*placed.plan.reasons, *reasons))


def _described(region: RegionJob, verdict: Verdict) -> Region:
    job, backend = region.job, verdict.backend
    passes, work = job.cost()
    device_bytes = job.device_bytes() if backend == "cuda" else 0
    needs = verdict.seconds, job.host_bytes(backend), device_bytes
    reasons = *job.notes, *region.reasons, verdict.reason
    return _new_region(region.qubits, region.engine, backend, passes, work, *needs, reasons, job.ranks)
