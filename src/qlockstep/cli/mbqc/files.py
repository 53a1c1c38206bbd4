"""Reads patterns and traces."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from qlockstep import QlockstepError
from qlockstep.cli import options
from qlockstep.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from qlockstep.mbqc import MBQCPattern

_MAX_FILE_BYTES = 128 << 20
_Parsed = TypeVar("_Parsed")

Source = Annotated[Path, typer.Argument(help="A pattern (.json), its words (.coe), or an OpenQASM circuit.")]
Rows = Annotated[int | None, typer.Option(metavar="N", help="For a COE file whose values do not show their width.")]


def load_pattern(
    file: Path, assignments: list[str] | None = None, rows: int | None = None, for_hardware: bool = False
) -> MBQCPattern:
    from qlockstep import mbqc

    suffix = file.suffix.lower()
    if suffix in (".json", ".coe") and (for_hardware or assignments):
        raise QlockstepError(f"{file} is compiled already. --for-hardware and --parameter need the circuit.")
    if suffix == ".coe":
        return parse_file(file, lambda text: mbqc.MBQCPattern.from_multi_qubit_coe(text, rows))
    if rows is not None:
        raise QlockstepError(f"--rows is for COE files, and {file} is not named .coe. Leave the option out.")
    if suffix == ".json":
        return parse_file(file, mbqc.MBQCPattern.from_json)
    if suffix == ".csv":
        raise QlockstepError(f"{file} is a trace, not a program. Name the .json, .coe or OpenQASM file first.")
    parameters = options.parse_parameters(assignments or []) or None
    with progress_bar() as progress:
        return mbqc.compile_circuit(file, for_hardware=for_hardware, parameters=parameters, progress=progress)


def parse_file(file: Path, parse: Callable[[str], _Parsed]) -> _Parsed:
    """Puts the file's name before every error and warning."""
    try:
        with file.open("rb") as stream:
            content = stream.read(_MAX_FILE_BYTES + 1)
        if len(content) > _MAX_FILE_BYTES:
            raise QlockstepError(f"The file is larger than {_MAX_FILE_BYTES >> 20} MiB, the limit.")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            parsed = parse(content.decode("utf-8-sig"))
    except OSError as error:
        raise QlockstepError(f"Cannot read {file}: {error.strerror or error}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise QlockstepError(f"{file}: Line {line} is not UTF-8 text. Save the file as UTF-8.") from None
    except QlockstepError as error:
        raise QlockstepError(f"{file}: {error}") from None
    for warning in caught:
        print(f"Warning: {file}: {warning.message}", file=sys.stderr)
    return parsed


def summary(pattern: MBQCPattern) -> str:
    return f"rows={pattern.num_logical_qubits} rounds={len(pattern.rounds)}"


def has_angles(pattern: MBQCPattern) -> bool:
    return all(cell.theta is not None for cells in pattern.rounds for cell in cells)
