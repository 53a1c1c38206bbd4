"""`run`, `plan`, `Result`, `calibrate` and `doctor`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import is_stim, read_circuit
from qlockstep.errors import RequestError
from qlockstep.planner import Plan, PlannedRun, Request, checked_request
from qlockstep.planner.cluster import site_of
from qlockstep.planner.planned_run import Outputs
from qlockstep.planner.site import ONE_PROCESS, Site
from qlockstep.planner.state_file import StateFile
from qlockstep.planner.terms import checked_sums

if TYPE_CHECKING:
    import stim
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

    from qlockstep.circuit.stabilizer import StabilizerCircuit
    from qlockstep.planner.stim_run import StimRun

    CircuitSource: TypeAlias = QuantumCircuit | stim.Circuit | os.PathLike[str] | str
    Observables: TypeAlias = Sequence[str | SparsePauliOp] | str | SparsePauliOp
    Parameters: TypeAlias = Mapping[Any, float] | Sequence[float] | NDArray[np.floating[Any]]


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Result:
    """The outputs of one run. An output that was not asked for is None.

    Attributes:
        counts: How many shots gave each key. Keys are those of Qiskit's `get_counts()`.
        expectations: One value for each observable: float64 if every coefficient is real, else complex128.
        statevector: The state before the final measurements. Qubit 0 is the lowest bit of the index.
        seed: The seed that was given or drawn. Passing it again repeats the run.
        plan: How the job ran.
    """

    counts: dict[str, int] | None
    expectations: NDArray[np.inexact[Any]] | None
    statevector: NDArray[np.complexfloating[Any, Any]] | None
    seed: int
    plan: Plan


def run(
    circuit: CircuitSource,
    *,
    shots: int = 0,
    observables: Observables | None = None,
    statevector: bool = False,
    parameters: Parameters | None = None,
    seed: int | None = None,
    precision: Literal["double", "single"] = "double",
    engine: str = "auto",
    backend: str = "auto",
    threads: int | None = None,
    memory_limit: float | None = None,
    progress: Callable[[float], None] | None = None,
    save_state: os.PathLike[str] | str | None = None,
    comm: Any = None,
) -> Result:
    """Simulates a circuit and returns any combination of counts, expectations and the statevector.

    Args:
        circuit: A Qiskit circuit, or OpenQASM 2 or 3 as a path or as text. Or, for counts alone, a
            `stim.Circuit` or a path that ends in .stim.
        shots: How many samples to count. A circuit with no measurement has all its qubits sampled.
        observables: Pauli labels or `SparsePauliOp`s, in Qiskit's order, taken before the final measurements.
        statevector: Whether to return the state before the final measurements.
        parameters: Values for the circuit's parameters, as a mapping or in order.
        seed: An integer from 0 up. By default one is drawn and reported in the result.
        precision: "double" for complex128 amplitudes, "single" for complex64.
        engine: "dense", "frames" for the counts of a Clifford circuit, or "auto" for the one with less work.
        backend: "cpu", "cuda", or "auto" for whichever is faster, region by region.
        threads: By default, as many as this process has cores. The answer does not depend on it.
        memory_limit: In bytes, on the host. By default, what is free. The answer does not depend on it.
        progress: Called now and then with the estimated share that is done, and with 1.0 at the end.
        save_state: A path under which to save the statevector as a .npy file. Ranks each write their own slice.
        comm: An mpi4py communicator of a power-of-two size, all of whose ranks make the same call and share the
            job. Only rank 0 gets the statevector. `threads` and `memory_limit` are then those of one rank.

    Raises:
        QlockstepError: The circuit or an argument is invalid, the job does not fit in memory, or the backend
            is missing.

    >>> run("OPENQASM 2.0; qreg q[2]; U(pi, 0, pi) q[0];", shots=10).counts
    {'01': 10}
    """
    with site_of(comm) as site:
        request = checked_request(
            shots=shots,
            statevector=statevector,
            seed=seed,
            precision=precision,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
        )
        request = site.settled(request, save_state, has_seed=seed is not None, has_threads=threads is not None)
        job = _prepare(circuit, parameters, observables, request, progress, site, needs_output=True)
        file = None if save_state is None else StateFile(save_state, job.num_qubits, request.single, site.ranks)
        if file:
            file.check()
        outputs = job.execute(progress)
        if file:
            file.save(site.factors(outputs.statevector), request.threads)
        described = site.described(job.plan, has_run=True)
    if progress is not None:
        progress(1.0)
    return result_of(outputs if statevector else outputs._replace(statevector=None), request.seed, described)


def plan(
    circuit: CircuitSource,
    *,
    shots: int = 0,
    observables: Observables | None = None,
    statevector: bool = False,
    parameters: Parameters | None = None,
    seed: int | None = None,
    precision: Literal["double", "single"] = "double",
    engine: str = "auto",
    backend: str = "auto",
    threads: int | None = None,
    memory_limit: float | None = None,
    progress: Callable[[float], None] | None = None,
    save_state: os.PathLike[str] | str | None = None,
    comm: Any = None,
    ranks: int | None = None,
) -> Plan:
    """Says how `run` would serve the same arguments, or refuses them as it would. Allocates no state.

    With no output asked for, it plans the gates alone. With `ranks` in place of `comm`, it predicts the memory
    and the traffic of a job on that many, and needs no MPI.

    >>> plan("OPENQASM 2.0; qreg q[40]; CX q[3], q[7];").regions[0].qubits
    (3, 7)
    """
    with site_of(comm, ranks) as site:
        request = checked_request(
            shots=shots,
            statevector=statevector,
            seed=seed,
            precision=precision,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
        )
        request = site.settled(request, save_state, has_seed=seed is not None, has_threads=threads is not None)
        job = _prepare(circuit, parameters, observables, request, progress, site, needs_output=False)
        return site.described(job.plan, has_run=False)


def calibrate() -> Path:
    """Measures the CPU, and the GPU if one is usable, and returns the file in which it keeps the figures.

    It takes some seconds. The figures set the estimates of later plans and their choice of backend, never an answer.

    Raises:
        QlockstepError: The file cannot be written.
    """
    from qlockstep.planner.calibration import probes

    return probes.calibrate()


def doctor() -> str:
    """Describes the SIMD level, cores, memory, GPU and calibration, for people to read. The wording may change.

    >>> print(doctor())  # doctest: +ELLIPSIS
    SIMD: ...
    """
    from qlockstep.planner.doctor import machine_report

    return machine_report()


def _prepare(
    source: CircuitSource,
    parameters: Parameters | None,
    observables: Observables | None,
    request: Request,
    progress: object,
    site: Site,
    needs_output: bool,
) -> PlannedRun | StimRun:
    for_stim = is_stim(source)
    check_outputs(for_stim, observables, request, progress)
    if for_stim:
        from qlockstep.circuit.from_stim import read_stim

        stabilizer = read_stim(source)
        site.require_same(circuits=(stabilizer.original, stabilizer.arguments))
        return stim_run(stabilizer, parameters, request, needs_output, site)
    circuit = read_circuit(source, parameters)
    sums = checked_sums(observables, circuit.num_qubits, request, needs_output)
    site.require_same(circuits=circuit, observables=sums)
    return PlannedRun(circuit, sums, request, site=site)


def result_of(outputs: Outputs, seed: int, plan: Plan) -> Result:
    counts, expectations, statevector = outputs
    return Result(counts=counts, expectations=expectations, statevector=statevector, seed=seed, plan=plan)


def check_outputs(for_stim: bool, observables: object, request: Request, progress: object) -> None:
    if progress is not None and not callable(progress):
        raise RequestError(f"progress must be a function of one number, not a {type(progress).__name__}.")
    if (request.engine == "frames" or for_stim) and (observables is not None or request.statevector):
        way_out = "Use qlockstep.frames for detectors." if for_stim else "Choose the engine 'auto' or 'dense'."
        raise RequestError(f"The frames engine gives counts, but no expectations and no statevector. {way_out}")


def stim_run(
    circuit: StabilizerCircuit,
    parameters: object,
    request: Request,
    needs_output: bool = True,
    site: Site = ONE_PROCESS,
) -> StimRun:
    from qlockstep.planner.stim_run import StimRun

    if parameters is not None:
        raise RequestError("A Stim circuit has no parameters. Leave them out.")
    if needs_output and not request.shots:
        raise RequestError("The request asks for nothing. Ask for shots.")
    return StimRun(circuit, request, site)
