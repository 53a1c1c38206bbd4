"""The flags that the commands for Stim's scripts share. They are spelled as Stim's are."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from qlockstep import QlockstepError


class Format(StrEnum):
    TEXT = "01"
    B8 = "b8"
    R8 = "r8"
    PTB64 = "ptb64"
    HITS = "hits"
    DETS = "dets"


Input = Annotated[Path | None, typer.Option("--in", metavar="FILE", help="The circuit. By default, standard input.")]
Output = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="By default, standard output.")]
OutputFormat = Annotated[Format, typer.Option("--out_format", help="One of Stim's result formats.")]
AppendObservables = Annotated[
    bool, typer.Option("--append_observables", help="Write the observables after the detectors.")
]
ObservablesOutput = Annotated[
    Path | None, typer.Option("--obs_out", metavar="FILE", help="Write the observables to this file.")
]
ObservablesFormat = Annotated[Format, typer.Option("--obs_out_format", help="Their format there.")]
Shots = Annotated[int, typer.Option(metavar="N", help="How many to take.")]
Seed = Annotated[int | None, typer.Option(metavar="S", help="Repeats a run. By default one is drawn.")]
Backend = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu or cuda.")]
Tags = Annotated[
    str | None, typer.Option(metavar="NAME", help="tsim if a tag as in S[T] makes a non-Clifford gate, or else stim.")
]
Threads = Annotated[int | None, typer.Option(metavar="N", help="By default, all usable cores.")]


def input_source(file: Path | None, on_ranks: bool, *outputs: Path | None, noun: str = "circuit") -> Path | BinaryIO:
    if file is None:
        if on_ranks:
            raise QlockstepError(f"Standard input does not reach every rank. Name the {noun} with --in.")
        if sys.stdin is None:
            raise QlockstepError(f"Standard input is closed. Name the {noun} with --in.")
        if sys.stdin.isatty():
            print(f"Reading the {noun} from the terminal. End it with Ctrl-D, or use --in FILE.", file=sys.stderr)
        return sys.stdin.buffer
    for output in outputs:
        if output is not None and output.is_file() and file.exists() and output.samefile(file):
            raise QlockstepError(f"Writing the shots to {output} would overwrite the {noun}.")
    return file


def destination(file: Path | None) -> Path | BinaryIO:
    if file is None and sys.stdout is None:
        raise QlockstepError("Standard output is closed. Name a file with --out.")
    return file or sys.stdout.buffer


def shows_shots(file: Path | None) -> bool:
    """Whether they go to a terminal, where a progress bar would get among them."""
    return file is None and sys.stdout is not None and sys.stdout.isatty()
