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
        counts: How many shots gave each key. Keys are those of Qiskit's `get_counts()`: the last register first, a
            space between registers, and bit 0 on the right. Clbits outside any register form one more group, on the
            right. If the circuit has no measurement at all, and no OpenQASM `output`, a key holds the qubits alone.
        expectations: One value for each observable: float64 if every coefficient is real, else complex128.
        statevector: The state before the final measurements, global phase included. Qubit 0 is the lowest bit of the
            index. The array is the simulator's own memory, not a copy.
        seed: The seed that was given or drawn. Passing it again repeats the run.
        plan: How the job ran.
        standard_errors: One for each observable if the expectations are estimates, and None if they are exact.
        density_matrix: That of the qubits that were asked for, before the final measurements. The first of them is
            the lowest bit of both indices. It is averaged over noise and over earlier outcomes.
        probabilities: Likewise, of each value of the qubits that were asked for, as float64.
        amplitudes: Those that were asked for, in that order, before the final measurements. Like the statevector,
            they need a circuit without noise or random outcomes.
        unitary: The matrix of the gates, global phase included.
        saved: What the circuit's save instructions have saved, by label, as NumPy arrays and as dictionaries with
            integer keys. Beside values for each shot, "memory" lists the keys of the shots in the same order.
        gradients: The derivatives of the expectations, in their type: a row for each observable, and a column for
            each parameter.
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

    At least one keyword must ask for an output. The kernels release the GIL, several threads may call this at once,
    and a process may fork meanwhile. Ctrl-C raises `KeyboardInterrupt` within a second.

    Args:
        circuit: A Qiskit or Cirq circuit, or OpenQASM 2 or 3 as a path or as text. Or, for counts and expectations,
            a `stim.Circuit` or a path that ends in .stim, whose keys have the first measurement on the right.
        shots: How many samples to count, up to 2^53. A circuit with no measurement has all its qubits sampled.
        observables: Pauli labels with qubit 0 on the right and an optional sign, such as "-XIZ", or Qiskit's `Pauli`,
            `SparsePauliOp` or `SparseObservable`. They are taken before the final measurements. Each is as wide as
            the circuit, or up to as wide as the device if the circuit names physical qubits.
        gradients: Whether to return the exact derivatives of the expectations by the parameters. Any other output
            takes a further run, and the expectations may differ by rounding from those of a run without gradients.
        statevector: Whether to return the state before the final measurements. It exists only if each earlier
            measurement or reset has a certain outcome, and each error of the noise is one unitary.
        density_matrix: True for the density matrix before the final measurements, or the qubits to keep in it.
        probabilities: True for the exact probabilities of all qubits' values, or the qubits whose values count.
        amplitudes: Up to 2^20 bit strings, with qubit 0 on the right, or indices of the statevector.
        unitary: Whether to return the matrix of the gates, from a further run on twice the qubits. Final
            measurements are left out. Noise, resets and conditions are refused.
        saved: True carries out Aer's save instructions in the circuit, in a further run that also gives the counts.
            False passes over them, and so does the default, with a warning.
        initial_state: A statevector or a density matrix of all qubits to start from: an array, Qiskit's object, or
            the path of a .npy file. It is used as given. Its norm may be off by 1e-8, or 1e-4 in single precision.
        evolution: "exact" for exp(-iHt), or "formula" for the product formula of each `PauliEvolutionGate`. Without
            this keyword, a gate whose `synthesis` gives another answer causes one warning. A plain `LieTrotter()`
            causes none, since it cannot be told from Qiskit's default.
        noise: Aer's `NoiseModel`, the path of one that is saved as JSON, or a `BackendV2`. A device stands for what
            `NoiseModel.from_backend` makes of its errors, durations, T1 and T2, and needs no Aer. A simulator stands
            for its `noise_model` option. It applies to Qiskit circuits and OpenQASM alone.
        trajectories: From 2 to 2^31. Allows noisy expectations to be estimated from this many histories, where that
            is less work.
        max_bond: From 1 to 2^20. Allows a matrix product state to be cut to bonds of this size. Gradients and the
            unitary stay exact, and so does a job that another engine does with less work.
        cutoff: From 0 to below 1. Allows each cut of a matrix product state to drop this share of its weight.
        parameters: Values for the circuit's parameters. The keys of a mapping are `Parameter`s, `ParameterVector`s,
            input variables or their names; Cirq's `ParamResolver` counts as one. A sequence follows
            `circuit.parameters` and then the input variables, or the `input` declarations, or Cirq's symbols by
            name. Missing and unknown names are errors.
        seed: An integer from 0 up. One of more than 64 bits is hashed to 64. By default one is drawn and reported in
            the result. It is below 2^53, so any JSON reader keeps it exact.
        precision: "double" for complex128 amplitudes, "single" for complex64 in half the memory. Small circuits,
            and the engines "frames", "near_clifford" and "mps", compute in double precision all the same.
        engine: "auto" for the one with the least work, or "dense", "frames", "density", "trajectories",
            "near_clifford" or "mps".
        backend: "cpu", which never loads CuPy, "cuda", or "auto" for whichever is faster, region by region. With
            "cuda", a missing GPU, a region that does not fit it, or a named engine with no CUDA path for the job is
            an error. If the planner chose that engine, the region runs on the CPU, with a warning.
        threads: From 1 to 1,024. By default, the cores in the process's affinity mask, or its control group's CPU
            quota, rounded up, if that is less. The answer does not depend on it.
        memory_limit: In bytes, on the host. By default, what is free: the least of the machine's available memory,
            the room under each control group (version 1 or 2) and the room under `ulimit -v`. File cache counts as
            free, swap does not, and a job of at most 8 MiB is not held against it. Above what is free, the system
            may swap or kill the process. The answer does not depend on it.
        progress: Called now and then on the calling thread with the estimated share that is done, and with 1.0 at
            the end. An exception from it ends the run.
        save_state: A path under which to save the statevector as a .npy file. The place is checked before the run,
            and the file gets its name only once it is complete. Ranks each write their own slice, so all must see
            the folder.
        comm: An mpi4py communicator of a power-of-two size, all of whose ranks make the same call and share the
            job. Only rank 0 gets the statevector, the density matrix, the probabilities, the unitary and what is
            saved, and they must fit there. All get rank 0's plan, with the traffic that was counted, and its seed if
            none is given. `threads`, `memory_limit` and `backend` are those of one rank. By default the ranks of a
            host divide its cores, its free memory and its GPUs.

    Raises:
        QlockstepError: The circuit or an argument is invalid, the job does not fit in memory, or the backend
            is missing. An error for a bad circuit or argument is also a `ValueError`.

    >>> run("OPENQASM 2.0; qreg q[2]; U(pi, 0, pi) q[0];", shots=10).counts
    {'01': 10}
    """
    refuse_unknown(options, RunOptions, "run")
    return results_of(swept(for_one_call(circuit), options))[0]


@listing(PlanOptions)
def plan(circuit: CircuitSource, **options: Unpack[PlanOptions]) -> Plan:
    """Says how `run` would serve the same arguments, or refuses them as it would. Allocates no state.

    With no output asked for, it plans the gates alone. With a `memory_limit` it plans for a larger machine. Limits
    that only a run can meet, on branches, turns of loops and bonds, are not reported.

    With `ranks` in place of `comm`, it predicts the memory and the traffic of a job on that many, and needs no MPI.
    The traffic equals what a run counts, unless the circuit branches: it then covers one branch. The estimated time
    leaves out the exchanges.

    >>> plan("OPENQASM 2.0; qreg q[40]; CX q[3], q[7];").regions[0].qubits
    (3, 7)
    """
    refuse_unknown(options, PlanOptions, "plan")
    return planned(for_one_call(circuit), options)


def calibrate() -> Path:
    """Measures the CPU, and the GPU if one is usable, and returns the file in which it keeps the figures.

    It takes some seconds. The figures set the estimates of later plans and their choice of backend, never an answer.
    The machine should be idle meanwhile.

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
