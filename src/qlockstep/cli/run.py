"""`qlockstep run`."""

from pathlib import Path
from typing import Annotated

import typer

import qlockstep
from qlockstep.cli import mpi, options
from qlockstep.cli.outputs import check_outputs, write_files
from qlockstep.cli.progress_bar import progress_bar
from qlockstep.cli.run_report import json_report, text_report


def run(
    file: options.File,
    shots: options.Shots = None,
    seed: options.Seed = None,
    labels: options.Labels = None,
    assignments: options.Assignments = None,
    gradients: options.Gradients = False,
    state_file: Annotated[
        Path | None, typer.Option("--save-state", metavar="FILE.npy", help="Save the state before final measurements.")
    ] = None,
    noise: options.Noise = None,
    trajectories: options.Trajectories = None,
    max_bond: options.MaxBond = None,
    cutoff: options.Cutoff = None,
    density_file: options.DensityFile = None,
    probabilities: options.Probabilities = False,
    qubits: options.Qubits = None,
    basis_states: options.Amplitudes = None,
    unitary_file: options.UnitaryFile = None,
    initial_state: options.InitialState = None,
    precision: options.PrecisionOption = options.Precision.DOUBLE,
    threads: options.Threads = None,
    backend: options.Backend = "auto",
    engine: options.Engine = "auto",
    memory_limit: options.MemoryLimit = None,
    on_ranks: options.Mpi = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with all counts.")] = False,
) -> None:
    """Simulate a circuit and print its counts and expectations.

    The histogram shows the 16 most frequent outcomes, and --probabilities the 32 largest. A run that lasts more than a
    second shows a progress bar on stderr, if that is a terminal. In a SIZE, GB is 10^9 bytes, and GiB and G are 2^30.

    The object of --json has all outcomes in "counts" (null without shots), "seed", and "plan" with the names of
    qlockstep.Plan. Where they are asked for, it has "expectations", "gradients" with "parameter_names", "probabilities"
    by index, and "amplitudes". Estimates come with "standard_errors", and a matrix product state with
    "discarded_weight". A complex number is {"real": ..., "imag": ...}: each amplitude, and each expectation if any
    label has the phase i.
    """
    parameters = options.parse_parameters(assignments or [])
    outputs = labels, state_file, density_file, probabilities, basis_states, unitary_file
    shots = options.shots_or_default(shots, asks_for_more=any(outputs))
    if state_file and state_file.exists() and file.exists() and state_file.samefile(file):
        raise qlockstep.QlockstepError(f"Saving the state as {state_file} would overwrite the circuit.")
    density_matrix, marginal = options.marginals(density_file, probabilities, qubits)
    if state_file and noise and state_file.resolve() == noise.resolve():
        raise qlockstep.QlockstepError(f"Saving the state as {state_file} would overwrite the noise model.")
    check_outputs([density_file, unitary_file], [file, noise, state_file, initial_state])

    with progress_bar() as progress:
        result = qlockstep.run(
            file,
            shots=shots,
            observables=labels or None,
            parameters=parameters or None,
            gradients=options.checked_gradients(gradients, labels),
            noise=noise,
            trajectories=trajectories,
            max_bond=max_bond,
            cutoff=cutoff,
            density_matrix=density_matrix,
            probabilities=marginal,
            amplitudes=basis_states or None,
            unitary=unitary_file is not None,
            initial_state=initial_state,
            seed=seed,
            precision=precision.value,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
            progress=progress,
            save_state=state_file,
            comm=mpi.world(on_ranks),
        )

    saved = [f"State saved as {state_file}"] * bool(state_file)
    # Of several ranks, only the first has it.
    if density_file and result.density_matrix is not None:
        write_files({density_file: result.density_matrix})
        saved.append(f"Density matrix saved as {density_file}")
    if unitary_file and result.unitary is not None:
        write_files({unitary_file: result.unitary})
        saved.append(f"Unitary saved as {unitary_file}")
    print(json_report(result) if as_json else text_report(result, labels or [], basis_states or [], saved), flush=True)
