"""All of a plan that holds for any angles and any load on the machine: the strategy, and a job for each region."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Circuit, Measure
from qlockstep.circuit.noise import drop_idle_noise, drop_unseen_noise
from qlockstep.circuit.observables import Observable
from qlockstep.circuit.record import MeasurePaulis, on_one_qubit
from qlockstep.circuit.rewrites import drop_fresh_resets
from qlockstep.engines.crew import Crew
from qlockstep.engines.interface import Task
from qlockstep.errors import RequestError
from qlockstep.planner.regions import RegionJob, region_jobs
from qlockstep.planner.request import Request
from qlockstep.planner.strategies.choice import choose_strategy
from qlockstep.planner.strategies.factorized import Strategy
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
    task = _whole_task(circuit, request)
    terms = None if observables is None else Terms(observables, task.used.driven)
    task.products = terms.products if terms else ()
    strategy, reasons = choose_strategy(task, request.engine, for_any_values)
    regions = region_jobs(strategy.parts(), request, simd, crew)
    return Outline(request, simd, crew, task, terms, strategy, reasons, regions)


def _whole_task(circuit: Circuit, request: Request) -> Task:
    used = footprint(circuit.body)
    if request.shots and (used.measurements or circuit.counts_clbits):
        if not any(circuit.key_groups):
            raise RequestError("The circuit keeps no outcome to count. Assign a measurement to a global bit variable.")
    elif request.shots and not used.results:
        circuit = _with_every_qubit_measured(circuit)
        used = footprint(circuit.body)
    if used.is_noisy:
        body = drop_idle_noise(circuit.body)
        circuit = replace(circuit, body=body if request.shots else drop_unseen_noise(body))
        used = footprint(circuit.body)
        if request.statevector and used.is_noisy:
            raise RequestError("A noisy circuit has no statevector. Ask for density_matrix=True, or --density-matrix.")
    elif used.resets:
        circuit = replace(circuit, body=drop_fresh_resets(circuit.body))
        used = footprint(circuit.body)
    task = Task(circuit, used, request.shots, statevector=request.statevector, trajectories=request.trajectories)
    if request.density_matrix is not False:
        task.density_qubits = _qubits("density_matrix", request.density_matrix, circuit.num_qubits)
    return task


def _qubits(name: str, asked: Literal[True] | tuple[int, ...], num_qubits: int) -> tuple[int, ...]:
    if asked is True:
        return tuple(range(num_qubits))
    if max(asked) >= num_qubits:
        raise RequestError(f"{name} names qubit {max(asked):,}, but the circuit has {num_qubits:,}, numbered from 0.")
    return asked


def _with_every_qubit_measured(circuit: Circuit) -> Circuit:
    qubits = range(circuit.num_qubits)
    if circuit.counts_record:
        return replace(circuit, body=(*circuit.body, MeasurePaulis([on_one_qubit(qubit, "Z") for qubit in qubits])))
    sampling = circuit.sampling or tuple(map(Measure, qubits, qubits))
    return Circuit(circuit.num_qubits, (tuple(reversed(qubits)),), circuit.body + sampling)
