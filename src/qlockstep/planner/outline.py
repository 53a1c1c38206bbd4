"""All of a plan that holds for any angles and any load on the machine: the strategy, and a job for each region."""

from collections.abc import Sequence
from typing import NamedTuple

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.observables import Observable
from qlockstep.circuit.open_angles import has_open_angle
from qlockstep.engines.crew import Crew
from qlockstep.engines.interface import Task
from qlockstep.planner.regions import RegionJob, region_jobs
from qlockstep.planner.request import Request
from qlockstep.planner.strategies.choice import choose_strategy
from qlockstep.planner.strategies.factorized import Strategy
from qlockstep.planner.tasks import whole_task
from qlockstep.planner.terms import Terms


class Outline(NamedTuple):
    """`task` is the whole job. `reasons` say why the other strategies lost."""

    request: Request
    simd: str
    crew: Crew | None
    task: Task
    terms: Terms | None
    strategy: Strategy
    reasons: tuple[str, ...]
    regions: Sequence[RegionJob]


def outline(
    circuit: Circuit,
    observables: Sequence[Observable] | None,
    request: Request,
    simd: str,
    crew: Crew | None,
    for_any_values: bool = False,
) -> Outline:
    task = whole_task(circuit, request)
    terms = None if observables is None else Terms(observables, task.used.driven)
    task.products = terms.products if terms else ()
    if request.gradients and terms and has_open_angle(task.circuit.body):
        task.gradient_rows = terms.gradient_rows
    # No engine that is chosen by the values of angles gives gradients.
    strategy, reasons = choose_strategy(task, request.engine, for_any_values and not request.gradients)
    regions = region_jobs(strategy.parts(), request, simd, crew)
    return Outline(request, simd, crew, task, terms, strategy, reasons, regions)
