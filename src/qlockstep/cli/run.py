"""`qlockstep run`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import qlockstep
from qlockstep.cli import mpi, options
from qlockstep.cli.histogram import histogram
from qlockstep.cli.outputs import check_outputs, write_files
from qlockstep.cli.progress_bar import progress_bar


def run(
    file: options.File,
    shots: options.Shots = None,
    seed: options.Seed = None,
    labels: options.Labels = None,
    assignments: options.Assignments = None,
    state_file: Annotated[
        Path | None, typer.Option("--save-state", metavar="FILE.npy", help="Save the state before final measurements.")
    ] = None,
    noise: options.Noise = None,
    trajectories: options.Trajectories = None,
    density_file: options.DensityFile = None,
    qubits: options.Qubits = None,
    precision: options.PrecisionOption = options.Precision.DOUBLE,
    threads: options.Threads = None,
    backend: options.Backend = "auto",
    engine: options.Engine = "auto",
    memory_limit: options.MemoryLimit = None,
    on_ranks: options.Mpi = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with all counts.")] = False,
) -> None:
    """Simulate a circuit and print its counts and expectations."""
    parameters = options.parse_parameters(assignments or [])
    shots = options.shots_or_default(shots, asks_for_more=bool(labels or state_file or density_file))
    if state_file and state_file.exists() and file.exists() and state_file.samefile(file):
        raise qlockstep.QlockstepError(f"Saving the state as {state_file} would overwrite the circuit.")
    density_matrix = options.qubits_for(density_file, qubits)
    if state_file and noise and state_file.resolve() == noise.resolve():
        raise qlockstep.QlockstepError(f"Saving the state as {state_file} would overwrite the noise model.")
    check_outputs([density_file], [file, noise, state_file])

    with progress_bar() as progress:
        result = qlockstep.run(
            file,
            shots=shots,
            observables=labels or None,
            parameters=parameters or None,
            noise=noise,
            trajectories=trajectories,
            density_matrix=density_matrix,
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
    print(_as_json(result) if as_json else _as_text(result, labels or [], saved), flush=True)


def _as_json(result: "qlockstep.Result") -> str:
    report: dict[str, Any] = {"counts": result.counts, "seed": result.seed, "plan": result.plan.to_dict()}
    if result.expectations is not None:
        report["expectations"] = [
            {"real": value.real, "imag": value.imag} if isinstance(value, complex) else value
            for value in result.expectations.tolist()
        ]
    if result.standard_errors is not None:
        report["standard_errors"] = result.standard_errors.tolist()
    return json.dumps(report)


def _as_text(result: "qlockstep.Result", labels: Sequence[str], saved: list[str]) -> str:
    paragraphs = []
    if result.counts is not None:
        heading = f"shots={sum(result.counts.values())} seed={result.seed}"
        paragraphs.append([heading, *histogram(result.counts, sys.stdout.encoding if sys.stdout else "ascii")])
    if result.expectations is not None:
        digits = 12 if result.plan.precision == "double" else 6
        values = [f"{value:z.{digits}f}" for value in result.expectations.tolist()]
        if result.standard_errors is not None:
            pairs = zip(result.expectations.tolist(), result.standard_errors.tolist(), strict=True)
            values = [f"{value:z.6f} +/- {error:.6f}" for value, error in pairs]
        paragraphs.append([f"<{label}> = {value}" for label, value in zip(labels, values, strict=True)])
    if saved:
        paragraphs.append(saved)
    paragraphs.append([str(result.plan)])
    return "\n\n".join(map("\n".join, paragraphs))
