"""Runs the Verilog controller on the exported program, under Icarus Verilog."""

import shutil
import subprocess
import tempfile
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from qlockstep._termination import cleaning_up
from qlockstep.mbqc._checks import Progress, Table, ToolError, report_round
from qlockstep.mbqc._csv import bit_string, by_row
from qlockstep.mbqc._pattern import MBQCPattern
from qlockstep.mbqc._result import MBQCExecutionResult

VERILOG = Path(__file__).with_name("verilog")
_SOURCES = ("mbqc_testbench.v", "mbqc_controller.v", "mbqc_row.v")


def run_verilog(pattern: MBQCPattern, outcomes: Table, progress: Progress) -> MBQCExecutionResult:
    num_rows = pattern.num_logical_qubits
    compiler, simulator = _tool("iverilog"), _tool("vvp")
    stored: list[tuple[int, ...]] = []
    final_ops, clock_cycles = None, None
    with cleaning_up(), tempfile.TemporaryDirectory(prefix="qlockstep-rtl-") as name:
        folder = Path(name)
        (folder / "program.coe").write_text(pattern.to_multi_qubit_coe(), encoding="ascii")
        (folder / "outcomes.txt").write_text("".join(bit_string(bits) + "\n" for bits in outcomes), encoding="ascii")
        sources = [str(VERILOG / source) for source in _SOURCES]
        list(_output([compiler, "-g2005", f"-Pmbqc_testbench.ROWS={num_rows}", "-o", "testbench", *sources], folder))
        with closing(_output([simulator, "-n", "testbench", "+registers"], folder)) as lines:
            for line in lines:
                match line.split():
                    case ["stored", digits]:
                        report_round(progress, len(stored), len(outcomes))
                        stored.append(by_row(digits, num_rows, 2))
                    case ["final_ops", digits, "clock_cycles", count]:
                        final_ops, clock_cycles = by_row(digits, num_rows, 2), int(count)
        if final_ops is None or len(stored) != len(outcomes):
            raise ToolError(f"Icarus Verilog stopped after {len(stored):,} of {len(outcomes):,} rounds.")
        trace = MBQCExecutionResult.from_multi_qubit_csv((folder / "trace.csv").read_text(encoding="ascii"), num_rows)
    return replace(trace, stored=tuple(stored), final_ops=final_ops, clock_cycles=clock_cycles)


def _tool(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise ToolError(
            f"The RTL controller needs Icarus Verilog, but {name} is not on the PATH. Install it "
            "(apt install iverilog, or brew install icarus-verilog), or use the model."
        )
    return str(Path(path).absolute())


def _output(command: list[str], folder: Path) -> Generator[str, None, None]:
    """The lines that a tool prints, as they come. The tool ends when the caller stops reading."""
    last = ""
    with subprocess.Popen(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            for last in process.stdout or ():
                yield last
            process.wait()
        finally:
            process.kill()
    if process.returncode:
        raise ToolError(f"{Path(command[0]).name} failed with exit code {process.returncode}: {last.strip()}")
