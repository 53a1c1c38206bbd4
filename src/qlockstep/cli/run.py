"""`qlockstep run`."""

import json
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import qlockstep
from qlockstep.cli.histogram import histogram
from qlockstep.cli.options import parse_parameters, parse_size
from qlockstep.cli.progress_bar import progress_bar
from qlockstep.cli.state_file import check_writable, save_state

_DEFAULT_SHOTS = 1024


class Precision(StrEnum):
    DOUBLE = "double"
    SINGLE = "single"


def run(
    file: Annotated[Path, typer.Argument(help="An OpenQASM 2 or 3 file.")],
    shots: Annotated[
        int | None, typer.Option(metavar="N", help=f"Samples to count; {_DEFAULT_SHOTS} if nothing else is asked for.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Repeats a run. By default one is drawn.")] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option("--observable", metavar="LABEL", help="A Pauli label such as ZIX, qubit 0 last. Repeatable."),
    ] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--parameter", metavar="NAME=VALUE", help="A value for an input. Repeatable.")
    ] = None,
    state_file: Annotated[
        Path | None, typer.Option("--save-state", metavar="FILE.npy", help="Save the state before final measurements.")
    ] = None,
    precision: Annotated[Precision, typer.Option(help="Single takes half the memory.")] = Precision.DOUBLE,
    threads: Annotated[int | None, typer.Option(metavar="N", help="By default, all usable cores.")] = None,
    backend: Annotated[str, typer.Option(metavar="NAME", help="auto or cpu.")] = "auto",
    engine: Annotated[str, typer.Option(metavar="NAME", help="auto or dense.")] = "auto",
    memory_limit: Annotated[
        int | None, typer.Option(parser=parse_size, metavar="SIZE", help="Such as 4GiB. By default, what is free.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with all counts.")] = False,
) -> None:
    """Simulate a circuit and print its counts and expectations."""
    parameters = parse_parameters(assignments or [])
    if shots is None:
        shots = 0 if labels or state_file else _DEFAULT_SHOTS
    if state_file:
        check_writable(state_file)
        if state_file.exists() and file.exists() and state_file.samefile(file):
            raise qlockstep.QlockstepError(f"Saving the state as {state_file} would overwrite the circuit.")

    with progress_bar() as progress:
        result = qlockstep.run(
            file,
            shots=shots,
            observables=labels or None,
            statevector=state_file is not None,
            parameters=parameters or None,
            seed=seed,
            precision=precision.value,
            engine=engine,
            backend=backend,
            threads=threads,
            memory_limit=memory_limit,
            progress=progress,
        )

    if state_file and result.statevector is not None:
        save_state(state_file, result.statevector)
    print(_as_json(result) if as_json else _as_text(result, labels or [], state_file), flush=True)


def _as_json(result: "qlockstep.Result") -> str:
    report: dict[str, Any] = {"counts": result.counts, "seed": result.seed, "plan": result.plan.to_dict()}
    if result.expectations is not None:
        report["expectations"] = [
            {"real": value.real, "imag": value.imag} if isinstance(value, complex) else value
            for value in result.expectations.tolist()
        ]
    return json.dumps(report)


def _as_text(result: "qlockstep.Result", labels: Sequence[str], state_file: Path | None) -> str:
    paragraphs = []
    if result.counts is not None:
        heading = f"shots={sum(result.counts.values())} seed={result.seed}"
        paragraphs.append([heading, *histogram(result.counts, sys.stdout.encoding if sys.stdout else "ascii")])
    if result.expectations is not None:
        digits = 12 if result.plan.precision == "double" else 6
        values = result.expectations.tolist()
        paragraphs.append([f"<{label}> = {value:z.{digits}f}" for label, value in zip(labels, values, strict=True)])
    if state_file:
        paragraphs.append([f"State saved as {state_file}"])
    paragraphs.append([str(result.plan)])
    return "\n\n".join(map("\n".join, paragraphs))
