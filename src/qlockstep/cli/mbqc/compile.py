"""`qlockstep mbqc compile`."""

from pathlib import Path
from typing import Annotated

import typer

from qlockstep import QlockstepError
from qlockstep.cli import options
from qlockstep.cli.mbqc import files
from qlockstep.cli.outputs import check_outputs, write_files


def compile_(
    file: files.Source,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", metavar="FILE.json", help="Write the pattern: words, angles, edges.")
    ] = None,
    coe: Annotated[Path | None, typer.Option(metavar="FILE.coe", help="Write the words of all rows.")] = None,
    row: Annotated[int | None, typer.Option(metavar="Q", help="Write only this row to the COE file.")] = None,
    verilog: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the controller, its testbench and program.coe.")
    ] = None,
    for_hardware: Annotated[
        bool, typer.Option("--for-hardware", help="Add the leading H that an input of plus states needs.")
    ] = False,
    assignments: options.Assignments = None,
    rows: files.Rows = None,
) -> None:
    """Compile a circuit to a pattern. With no output named, print the pattern as JSON."""
    if row is not None and coe is None:
        raise typer.BadParameter("it picks the row for --coe, which is missing.", param_hint="--row")
    if out and out.suffix.lower() == ".coe":
        raise typer.BadParameter("it writes JSON. Use --coe for a COE file.", param_hint="--out")
    check_outputs([out, coe], [file])
    pattern = files.load_pattern(file, assignments, rows, for_hardware)
    if row is not None and not 0 <= row < pattern.num_logical_qubits:
        raise QlockstepError(f"--row must be from 0 to {pattern.num_logical_qubits - 1}, not {row}.")
    if not (out or coe or verilog):
        print(pattern.to_json(), end="", flush=True)
        return

    texts = {}
    if out:
        texts[out] = pattern.to_json()
    if coe:
        texts[coe] = pattern.to_multi_qubit_coe() if row is None else pattern.to_single_qubit_coe(row)
    if verilog:
        design = {verilog / name: text for name, text in _verilog_sources().items()}
        # With the source's default of one row, a simulator would cut each value to its last word without a warning.
        testbench = verilog / "mbqc_testbench.v"
        design[testbench] = design[testbench].replace("ROWS = 1;", f"ROWS = {pattern.num_logical_qubits};")
        design[verilog / "program.coe"] = pattern.to_multi_qubit_coe()
        try:
            verilog.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise QlockstepError(f"Cannot make the folder {verilog}: {error.strerror or error}.") from None
        check_outputs(design, [file, *texts])
        texts |= design
    write_files(texts)
    print(files.summary(pattern), *(f"Wrote {name}" for name in texts), sep="\n", flush=True)


def _verilog_sources() -> dict[str, str]:
    from importlib import resources

    sources = (resources.files("qlockstep.mbqc") / "verilog").iterdir()
    return dict(sorted((source.name, source.read_text("utf-8")) for source in sources if source.name.endswith(".v")))
