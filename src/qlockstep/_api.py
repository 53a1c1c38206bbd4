"""`run`, `plan`, `Result`, `calibrate` and `doctor`."""

from __future__ import annotations

from dataclasses import dataclass, fields
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import NDArray

from qlockstep._frozen import maker
from qlockstep._options import PlanOptions, RunOptions, listing, refuse_unknown
from qlockstep._pipeline import Swept, for_one_call, planned, swept
from qlockstep.planner.plan import Plan as Plan
from qlockstep.runtime.execution import Outputs

if TYPE_CHECKING:
    from qlockstep._options import CircuitSource


# Users' pickles name this class, and list its fields by position. So a new field comes last, and has a default.
@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Result:
    """The outputs of one run. An output that was not asked for is None.

    Attributes:
        counts: How many shots gave each key. Keys are those of Qiskit's `get_counts()`.
        expectations: One value for each observable: float64 if every coefficient is real, else complex128.
        statevector: The state before the final measurements. Qubit 0 is the lowest bit of the index.
        seed: The seed that was given or drawn. Passing it again repeats the run.
        plan: How the job ran.
        standard_errors: One for each observable if the expectations are estimates, and None if they are exact.
        density_matrix: That of the qubits that were asked for, before the final measurements. The first of them is
            the lowest bit of both indices.
        probabilities: Likewise, of each value of the qubits that were asked for.
        amplitudes: Those that were asked for, in that order, before the final measurements.
        unitary: The matrix of the gates.
        saved: What the circuit's save instructions have saved, by label.
        gradients: The derivatives of the expectations: a row for each observable, and a column for each parameter.
        parameter_names: Those of the columns of `gradients`, in the circuit's order.
        discarded_weight: What `max_bond` and `cutoff` have cut off the state, or 0.0. It estimates the infidelity.
    """

    counts: dict[str, int] | None
    expectations: NDArray[np.inexact[Any]] | None
    statevector: NDArray[np.complexfloating[Any, Any]] | None
    seed: int
    plan: Plan
    standard_errors: NDArray[np.float64] | None = None
    density_matrix: NDArray[np.complexfloating[Any, Any]] | None = None
    probabilities: NDArray[np.float64] | None = None
    amplitudes: NDArray[np.complexfloating[Any, Any]] | None = None
    unitary: NDArray[np.complexfloating[Any, Any]] | None = None
    saved: dict[str, Any] | None = None
    gradients: NDArray[np.inexact[Any]] | None = None
    parameter_names: tuple[str, ...] | None = None
    discarded_weight: float = 0.0


def _restore(result: Result, values: list[Any]) -> None:
    for index, field in enumerate(fields(Result)):
        object.__setattr__(result, field.name, values[index] if index < len(values) else field.default)


# Before Python 3.11.4, `dataclass` overwrites one that stands in the class.
Result.__setstate__ = _restore  # type: ignore[attr-defined]


@listing(RunOptions)
def run(circuit: CircuitSource, **options: Unpack[RunOptions]) -> Result:
    """Simulates a circuit and returns any combination of counts, expectations and the state.

    Args:
        circuit: A Qiskit or Cirq circuit, or OpenQASM 2 or 3 as a path or as text. Or, for counts alone, a
            `stim.Circuit` or a path that ends in .stim.
        shots: How many samples to count. A circuit with no measurement has all its qubits sampled.
        observables: Pauli labels or `SparsePauliOp`s, in Qiskit's order, taken before the final measurements.
        gradients: Whether to return the exact derivatives of the expectations by the parameters.
        statevector: Whether to return the state before the final measurements.
        density_matrix: True for the density matrix before the final measurements, or the qubits to keep in it.
        probabilities: True for the exact probabilities of all qubits' values, or the qubits whose values count.
        amplitudes: Bit strings, with qubit 0 on the right, or indices of the statevector.
        unitary: Whether to return the matrix of the gates. Final measurements are left out.
        saved: Whether Aer's save instructions in the circuit are carried out. By default they are not, with a warning.
        initial_state: A statevector or a density matrix to start from, or the path of one in a .npy file.
        evolution: "exact" for exp(-iHt), or "formula" for the product formula of each `PauliEvolutionGate`.
        noise: Aer's `NoiseModel`, the path of one that is saved as JSON, or a `BackendV2` with a calibration.
        trajectories: Allows noisy expectations to be estimated from this many histories, where that is less work.
        max_bond: Allows a matrix product state to be cut to bonds of this size. Gradients and the unitary stay exact.
        cutoff: Allows each cut of a matrix product state to drop this share of its weight.
        parameters: Values for the circuit's parameters, as a mapping or in order.
        seed: An integer from 0 up. By default one is drawn and reported in the result.
        precision: "double" for complex128 amplitudes, "single" for complex64.
        engine: "auto" for the one with the least work, or "dense", "frames", "density", "trajectories",
            "near_clifford" or "mps".
        backend: "cpu", "cuda", or "auto" for whichever is faster, region by region.
        threads: By default, as many as this process has cores. The answer does not depend on it.
        memory_limit: In bytes, on the host. By default, what is free. The answer does not depend on it.
        progress: Called now and then with the estimated share that is done, and with 1.0 at the end.
        save_state: A path under which to save the statevector as a .npy file. Ranks each write their own slice.
        comm: An mpi4py communicator of a power-of-two size, all of whose ranks make the same call and share the
            job. Only rank 0 gets the statevector, the density matrix, the probabilities, the unitary and what is
            saved. `threads` and `memory_limit` are then those of one rank.

    Raises:
        QlockstepError: The circuit or an argument is invalid, the job does not fit in memory, or the backend
            is missing.

    >>> run("OPENQASM 2.0; qreg q[2]; U(pi, 0, pi) q[0];", shots=10).counts
    {'01': 10}
    """
    refuse_unknown(options, RunOptions, "run")
    return results_of(swept(for_one_call(circuit), options))[0]


@listing(PlanOptions)
def plan(circuit: CircuitSource, **options: Unpack[PlanOptions]) -> Plan:
    """Says how `run` would serve the same arguments, or refuses them as it would. Allocates no state.

    With no output asked for, it plans the gates alone. With `ranks` in place of `comm`, it predicts the memory
    and the traffic of a job on that many, and needs no MPI.

    >>> plan("OPENQASM 2.0; qreg q[40]; CX q[3], q[7];").regions[0].qubits
    (3, 7)
    """
    refuse_unknown(options, PlanOptions, "plan")
    return planned(for_one_call(circuit), options)


def calibrate() -> Path:
    """Measures the CPU, and the GPU if one is usable, and returns the file in which it keeps the figures.

    It takes some seconds. The figures set the estimates of later plans and their choice of backend, never an answer.

    Raises:
        QlockstepError: The file cannot be written.
    """
    from qlockstep.runtime import measuring

    return measuring.calibrate()


def doctor() -> str:
    """Describes the SIMD level, cores, memory, GPU and calibration, for people to read. The wording may change.

    >>> print(doctor())  # doctest: +ELLIPSIS
    SIMD: ...
    """
    from qlockstep.runtime.doctor import machine_report

    return machine_report()


# Takes the seed, the plan, and the fields of `Outputs`.
result_of = maker(Result, "seed", "plan", *Outputs._fields)


def results_of(done: Swept) -> list[Result]:
    (outputs, plans), absent = done.table, repeat(None)
    return list(map(result_of, done.seeds, plans, *map(outputs.get, Outputs._fields, repeat(absent))))
