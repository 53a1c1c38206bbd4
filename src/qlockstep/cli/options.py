"""The options that commands share, and parsers for those that have a small format of their own."""

import re
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from qlockstep.cli import mpi

_DEFAULT_SHOTS = 1024
_SIZE = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) *(?:([kmgtp])(ib|b)?|b)?")

Marginal = bool | list[int]


class Precision(StrEnum):
    DOUBLE = "double"
    SINGLE = "single"


def shots_or_default(shots: int | None, asks_for_more: bool) -> int:
    if shots is not None:
        return shots
    return 0 if asks_for_more else _DEFAULT_SHOTS


def checked_gradients(gradients: bool, labels: list[str] | None) -> bool:
    if gradients and not labels:
        raise typer.BadParameter("it needs an --observable.", param_hint="--gradients")
    return gradients


def marginals(density_file: Path | None, probabilities: bool, text: str | None) -> tuple[Marginal, Marginal]:
    """The values of the keywords density_matrix and probabilities."""
    if text is not None and not (density_file or probabilities):
        raise typer.BadParameter("it needs --density-matrix or --probabilities.", param_hint="--qubits")
    qubits = True if text is None else _parse_qubits(text)
    return bool(density_file) and qubits, probabilities and qubits


def _parse_qubits(text: str) -> list[int]:
    if not re.fullmatch(r"\s*[0-9]{1,9}([\s,]+[0-9]{1,9})*\s*", text):
        raise typer.BadParameter(f"{text!r} is not a list of qubits such as 0,2.", param_hint="--qubits")
    return list(map(int, text.replace(",", " ").split()))


def parse_size(text: str) -> int:
    """GB is decimal. GiB is binary, and so is a bare G, as in Docker and Slurm."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match:
        raise typer.BadParameter(f"{text!r} is not a size such as 4GiB, 500MB or 1000000.")
    number, prefix, suffix = match.groups()
    power = "kmgtp".index(prefix) + 1 if prefix else 0
    return int(Decimal(number) * (1000 if suffix == "b" else 1024) ** power)


def parse_parameters(assignments: list[str]) -> dict[str, float]:
    values = {}
    for assignment in assignments:
        name, _, number = map(str.strip, assignment.rpartition("="))
        if name in values:
            raise typer.BadParameter(f"{name!r} is given twice.", param_hint="--parameter")
        try:
            values[name] = float(number)
        except ValueError:
            name = ""
        if not name:
            raise typer.BadParameter(f"{assignment!r} is not NAME=NUMBER, such as theta=0.5.", param_hint="--parameter")
    return values


File = Annotated[Path, typer.Argument(help="An OpenQASM 2 or 3 file, or a .stim file.")]
Shots = Annotated[
    int | None, typer.Option(metavar="N", help=f"Samples to count; {_DEFAULT_SHOTS} if nothing else is asked for.")
]
Seed = Annotated[int | None, typer.Option(metavar="S", help="Repeats a run. By default one is drawn.")]
Labels = Annotated[
    list[str] | None,
    typer.Option("--observable", metavar="LABEL", help="A Pauli label such as ZIX, qubit 0 last. Repeatable."),
]
Assignments = Annotated[
    list[str] | None, typer.Option("--parameter", metavar="NAME=VALUE", help="A value for an input. Repeatable.")
]
Gradients = Annotated[bool, typer.Option("--gradients", help="Differentiate each --observable by each input.")]
PrecisionOption = Annotated[Precision, typer.Option(help="Single takes half the memory.")]
Threads = Annotated[int | None, typer.Option(metavar="N", help="By default, all usable cores.")]
Backend = Annotated[str, typer.Option(metavar="NAME", help="auto, cpu or cuda.")]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="auto, dense, frames, trajectories, density, near_clifford or mps.")
]
Noise = Annotated[Path | None, typer.Option(metavar="FILE", help="One of Aer's noise models, saved as JSON.")]
Trajectories = Annotated[
    int | None, typer.Option(metavar="N", help="Allows noisy expectations to be estimated from this many histories.")
]
MaxBond = Annotated[int | None, typer.Option(metavar="N", help="Allows a matrix product state to be cut to this bond.")]
Cutoff = Annotated[float | None, typer.Option(metavar="WEIGHT", help="Allows each such cut to drop this weight.")]
DensityFile = Annotated[
    Path | None, typer.Option("--density-matrix", metavar="FILE.npy", help="Save it, before final measurements.")
]
Probabilities = Annotated[bool, typer.Option("--probabilities", help="Print the exact probabilities.")]
Qubits = Annotated[
    str | None, typer.Option(metavar="LIST", help="Such as 0,2: those to keep in --density-matrix and --probabilities.")
]
Amplitudes = Annotated[
    list[str] | None,
    typer.Option("--amplitude", metavar="BITS", help="A basis state such as 0110, qubit 0 last. Repeatable."),
]
UnitaryFile = Annotated[Path | None, typer.Option("--unitary", metavar="FILE.npy", help="Save the gates' matrix.")]
InitialState = Annotated[
    Path | None, typer.Option(metavar="FILE.npy", help="A statevector or a density matrix to start from.")
]
Mpi = Annotated[bool, typer.Option(mpi.FLAG, help="Share the job among the ranks of mpiexec. Rank 0 prints.")]
MemoryLimit = Annotated[
    int | None, typer.Option(parser=parse_size, metavar="SIZE", help="Such as 4GiB. By default, what is free.")
]
