"""Prints Yosys's estimates for the MBQC controller, mapped to generic 6-input LUTs."""

import json
import re
import shutil
import subprocess
import tempfile
from importlib import resources
from pathlib import Path


def estimate(rows: int) -> tuple[int, int, int]:
    """LUTs, flip-flops, and LUTs on the longest path."""
    script = [
        "read_verilog mbqc_row.v mbqc_controller.v",
        f"chparam -set ROWS {rows} mbqc_controller",
        "synth -top mbqc_controller -flatten -lut 6",
        "check -assert",
        "select -assert-none t:*LATCH*",
        "tee -o cells.json stat -json",
        "tee -o path.txt ltp -noff",
    ]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(str(resources.files("qlockstep.mbqc") / "verilog"), folder, dirs_exist_ok=True)
        subprocess.run(["yosys", "-q", "-p", "; ".join(script)], cwd=folder, check=True)
        cells = json.loads(Path(folder, "cells.json").read_text())["design"]["num_cells_by_type"]
        depth = re.search(r"length=(\d+)", Path(folder, "path.txt").read_text())[1]
    return cells["$lut"], sum(count for name, count in cells.items() if "DFF" in name), int(depth)


if __name__ == "__main__":
    print("| Rows | LUTs | LUTs per row | Flip-flops per row | Logic depth |\n|---|---|---|---|---|")
    for rows in (1, 2, 20, 100):
        luts, flip_flops, depth = estimate(rows)
        print(f"| {rows} | {luts:,} | {luts / rows:.1f} | {flip_flops / rows:g} | {depth} |", flush=True)
