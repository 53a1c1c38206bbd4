"""PennyLane's own tests of a device, and the example that uses ours."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.fronts


@pytest.mark.parametrize("shots", ["None", "20000"])
def test_pennylanes_device_suite_passes(shots, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    command = ["pl-device-test", "--device", "qlockstep.qubit", "--shots", shots, "-q", "-p", "no:cacheprovider"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stdout[-10_000:] + process.stderr
    assert int(re.findall(r"([0-9]+) passed", process.stdout)[-1]) > 350


def test_the_molecule_reaches_chemical_accuracy(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["molecule.py", str(picture := tmp_path / "plot.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "molecule.py"), run_name="__main__")
    start, found, exact = map(float, re.findall(r"-[0-9.]{4,}", capsys.readouterr().out))
    assert exact <= found < exact + 1.6e-3 < start - 0.05
    assert picture.read_bytes().startswith(b"\x89PNG")
