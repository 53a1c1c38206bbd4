"""`qlockstep plan`."""

import json
from typing import Annotated

import typer

import qlockstep
from qlockstep.cli import options


def plan(
    file: options.File,
    shots: options.Shots = None,
    seed: options.Seed = None,
    labels: options.Labels = None,
    assignments: options.Assignments = None,
    gradients: options.Gradients = False,
    statevector: Annotated[bool, typer.Option("--statevector", help="Plan for --save-state.")] = False,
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
    ranks: Annotated[int | None, typer.Option(metavar="N", help="Predict a run with --mpi on this many.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with all regions.")] = False,
) -> None:
    """Say how a circuit would run, how long it would take, and why."""
    density_matrix, marginal = options.marginals(density_file, probabilities, qubits)
    outputs = labels, statevector, density_file, probabilities, basis_states, unitary_file
    planned = qlockstep.plan(
        file,
        shots=options.shots_or_default(shots, asks_for_more=any(outputs)),
        observables=labels or None,
        parameters=options.parse_parameters(assignments or []) or None,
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
        save_state="state.npy" if statevector else None,  # A plan writes nothing.
        ranks=ranks,
    )
    print(json.dumps(planned.to_dict()) if as_json else planned, flush=True)
