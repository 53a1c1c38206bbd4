"""Places the jobs of an outline on a machine. The `Plan` that a user reads is a view of the result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.crew import Traffic
from qlockstep.engines.interface import Job
from qlockstep.planner.backends import Verdict, choose_backends, predict_backends
from qlockstep.planner.machine import Machine
from qlockstep.planner.outline import Outline
from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.regions import RegionJob


class Placed(NamedTuple):
    """Known to fit. There is a job for each of the plan's regions."""

    outline: Outline
    jobs: Sequence[Job]
    plan: Plan

    def output_bytes(self) -> int:
        """A bound on what a run leaves behind."""
        request, crew, memories = self.outline.request, self.outline.crew, (job.memory("cpu") for job in self.jobs)
        has_state = request.statevector and (crew is None or (crew.gathers and crew.is_first))
        state_bytes = request.amplitude_bytes << self.outline.task.circuit.num_qubits if has_state else 0
        return state_bytes + sum(memory.answers for memory in memories if memory)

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
    plan = Plan(
        strategy=outline.strategy.name,
        regions=described,
        precision=request.precision,
        simd=outline.simd,
        threads=request.threads,
        memory_bytes=max([region.memory_bytes for region in described], default=1),
        seconds=start_seconds + sum([region.seconds for region in described]) + joining_seconds,
        calibrated=calibrated,
        reasons=outline.reasons,
        ranks=crew.size if crew else 1,
    )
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
    return Region(
        qubits=region.qubits,
        engine=region.engine,
        backend=backend,
        passes=passes,
        work=work,
        seconds=verdict.seconds,
        memory_bytes=job.host_bytes(backend),
        device_bytes=job.device_bytes() if backend == "cuda" else 0,
        reasons=(*region.reasons, verdict.reason),
        ranks=job.ranks,
    )
