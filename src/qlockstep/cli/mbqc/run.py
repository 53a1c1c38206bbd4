"""`qlockstep mbqc run`."""

import json
import secrets
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from qlockstep.cli import options
from qlockstep.cli.histogram import histogram
from qlockstep.cli.mbqc import files
from qlockstep.cli.outputs import check_outputs, write_files
from qlockstep.cli.progress_bar import progress_bar

# A drawn seed survives JSON readers that keep numbers as doubles.
_DRAWN_SEED_BITS = 53


def run(
    file: files.Source,
    shots: options.Shots = None,
    seed: options.Seed = None,
    trace_file: Annotated[
        Path | None, typer.Option("--trace", metavar="FILE.csv", help="Write the controller's trace of one branch.")
    ] = None,
    state_file: Annotated[
        Path | None, typer.Option("--save-state", metavar="FILE.npy", help="Save that branch's corrected state.")
    ] = None,
    plus: Annotated[
        bool, typer.Option("--plus", help="Start in plus states, for a pattern compiled --for-hardware.")
    ] = False,
    rtl: Annotated[bool, typer.Option("--rtl", help="Use the Verilog controller, under Icarus Verilog.")] = False,
    engine: Annotated[
        str, typer.Option(metavar="NAME", help="For the counts: auto, dense, frames, near_clifford or mps.")
    ] = "auto",
    assignments: options.Assignments = None,
    rows: files.Rows = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object, with all counts.")] = False,
) -> None:
    """Simulate a pattern with the controller in the loop, and print its corrected counts."""
    from qlockstep import mbqc

    shots = options.shots_or_default(shots, asks_for_more=bool(trace_file or state_file))
    if shots < 0:
        raise typer.BadParameter("it must be 0 or more.", param_hint="--shots")
    if seed is None:
        seed = secrets.randbits(_DRAWN_SEED_BITS)
    elif seed < 0:
        raise typer.BadParameter("it must be 0 or more.", param_hint="--seed")
    check_outputs([trace_file, state_file], [file])
    pattern = files.load_pattern(file, assignments, rows)
    start = "+" * pattern.num_logical_qubits if plus else None
    controller: Literal["model", "rtl"] = "rtl" if rtl else "model"

    # The state comes first, so that a pattern too wide for one is refused at once.
    counts = None
    if trace_file or state_file:
        outcomes = _coins(seed, len(pattern.rounds), pattern.num_logical_qubits)
        with progress_bar() as progress:
            if state_file:
                branch = mbqc.simulate(pattern, None, start, outcomes, controller=controller, progress=progress)
            else:
                branch = mbqc.replay(pattern, outcomes, controller=controller, progress=progress)
        if state_file and branch.statevector is not None:
            write_files({state_file: branch.statevector})
        if trace_file:
            write_files({trace_file: branch.to_multi_qubit_csv()})
        del branch
    if shots or not (trace_file or state_file):
        with progress_bar() as progress:
            counts = mbqc.sample(
                pattern, shots, seed, initial_state=start, controller=controller, engine=engine, progress=progress
            )

    facts = {"seed": seed, "rows": pattern.num_logical_qubits, "rounds": len(pattern.rounds)}
    settings = {"input": "plus" if plus else "zeros", "controller": controller}
    if as_json:
        print(json.dumps({"counts": counts, **facts, **settings}), flush=True)
        return
    print(*(f"{name}={value}" for name, value in {"shots": shots, **facts, **settings}.items()))
    lines = histogram(counts, sys.stdout.encoding if sys.stdout else "ascii") if counts else []
    print(*lines, *(f"Wrote {name}" for name in (trace_file, state_file) if name), sep="\n", flush=True)


def _coins(seed: int, num_rounds: int, num_rows: int) -> list[list[int]]:
    """The outcomes that `simulate` draws for this seed. They need no state, so a trace may have any width."""
    import numpy as np

    coins = np.random.Philox(seed).random_raw((num_rounds, num_rows)) & np.uint64(1)
    return list(coins.tolist())
