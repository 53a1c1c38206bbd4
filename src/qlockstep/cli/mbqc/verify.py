"""`qlockstep mbqc verify`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from qlockstep import QlockstepError
from qlockstep.cli import options
from qlockstep.cli.mbqc import files
from qlockstep.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from qlockstep.mbqc import MBQCExecutionResult, MBQCPattern

# Apart from 1, which says that a file could not be used.
_DIFFERENT = 3


def verify(
    file: files.Source,
    trace_file: Annotated[Path, typer.Argument(metavar="TRACE", help="A testbench's CSV: line,meas,ops,s.")],
    for_hardware: Annotated[bool, typer.Option("--for-hardware", help="Compile a circuit with its leading H.")] = False,
    assignments: options.Assignments = None,
    rows: files.Rows = None,
) -> None:
    """Compare a testbench's trace with the model, on the trace's own outcomes. Exits with 3 if they differ."""
    from qlockstep import mbqc

    pattern = files.load_pattern(file, assignments, rows, for_hardware)
    num_rows, num_rounds = pattern.num_logical_qubits, len(pattern.rounds)
    trace = files.parse_file(trace_file, lambda text: mbqc.MBQCExecutionResult.from_multi_qubit_csv(text, num_rows))
    # A testbench that stopped early may still show an earlier fault, so the common rounds are compared first.
    outcomes = [*trace.outcomes[:num_rounds], *[(0,) * num_rows] * (num_rounds - len(trace.outcomes))]
    with progress_bar() as progress:
        model = mbqc.replay(pattern, outcomes, progress=progress)
    if difference := next(_differences(pattern, trace, model), None):
        print(difference, flush=True)
        if trace.ops == model.ops and trace.s == ((0,) * num_rows, *model.s[:-1]):
            print("Only s differs, by being one line late: log the setting that a round computes, not the one it uses.")
        raise typer.Exit(_DIFFERENT)
    if len(trace.outcomes) != num_rounds:
        raise QlockstepError(
            f"{trace_file} has {len(trace.outcomes):,} rounds, but {file} has {num_rounds:,}. The rounds that both "
            "have agree. Check that the testbench runs this program, and to its end."
        )
    print(f"The trace equals the model: {files.summary(pattern)}", flush=True)


def _differences(pattern: MBQCPattern, trace: MBQCExecutionResult, model: MBQCExecutionResult) -> Iterator[str]:
    for index, cells in enumerate(pattern.rounds[: len(trace.ops)]):
        for row, cell in enumerate(cells):
            for name, found, expected, width in ("ops", trace.ops, model.ops, 2), ("s", trace.s, model.s, 1):
                if found[index][row] != expected[index][row]:
                    yield (
                        f"First difference: round {index}, row {row}, field {name}{' (x, z)' if width == 2 else ''}. "
                        f"The trace has {found[index][row]:0{width}b} and the model {expected[index][row]:0{width}b}. "
                        f"The word is {cell.program_word.to_int():04x}."
                    )
