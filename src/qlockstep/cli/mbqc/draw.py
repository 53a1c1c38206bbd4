"""`qlockstep mbqc draw`."""

import re
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from qlockstep import QlockstepError
from qlockstep.cli import options
from qlockstep.cli.mbqc import files
from qlockstep.cli.mbqc.pictures import as_svg, as_text
from qlockstep.cli.outputs import check_outputs, write_files

_MAX_DRAWN_WORDS = 50_000
_SPAN = re.compile(r"([0-9]{1,9})[-:]([0-9]{1,9})")


def draw(
    file: files.Source,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE.svg", help="Write a picture. By default, print text.")
    ] = None,
    span: Annotated[str | None, typer.Option("--rounds", metavar="FIRST-LAST", help="Draw only these.")] = None,
    for_hardware: Annotated[bool, typer.Option("--for-hardware", help="Compile a circuit with its leading H.")] = False,
    assignments: options.Assignments = None,
    rows: files.Rows = None,
) -> None:
    """Show the cluster with its angles, words and edges."""
    if out and out.suffix.lower() != ".svg":
        raise typer.BadParameter("the picture is SVG, so name it .svg.", param_hint="--out")
    check_outputs([out], [file])
    pattern = files.load_pattern(file, assignments, rows, for_hardware)
    rounds = _chosen_rounds(span, len(pattern.rounds))
    if len(rounds) * pattern.num_logical_qubits > _MAX_DRAWN_WORDS:
        most = _MAX_DRAWN_WORDS // pattern.num_logical_qubits
        raise QlockstepError(
            f"A drawing holds at most {_MAX_DRAWN_WORDS:,} cluster qubits. Choose a part, as in --rounds 0-{most - 1}."
        )
    if not files.has_angles(pattern):
        print(f"Warning: {file} lacks angles, and a COE file also lacks the edges between rows.", file=sys.stderr)
    if out:
        write_files({out: as_svg(pattern, rounds)})
        print(f"Wrote {out}", flush=True)
    else:
        print(as_text(pattern, rounds, shutil.get_terminal_size((120, 24)).columns), flush=True)


def _chosen_rounds(span: str | None, num_rounds: int) -> range:
    if span is None:
        return range(num_rounds)
    match = _SPAN.fullmatch(span)
    if not match or not int(match[1]) <= int(match[2]) < num_rounds:
        raise typer.BadParameter(f"{span!r} is not FIRST-LAST within 0-{num_rounds - 1}.", param_hint="--rounds")
    return range(int(match[1]), int(match[2]) + 1)
