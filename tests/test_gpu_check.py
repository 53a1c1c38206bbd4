"""`make gpu-check` itself, on the emulated GPU, so that it works when it first meets a real one."""

import os
import re
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest

from qlockstep.hardware import nvrtc

ROOT = Path(__file__).parents[1]
EMULATED = """
import runpy, sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from emulation.stand_in import EmulatedCuda, Toolchain
cupy = sys.modules["cupy"] = module_from_spec(ModuleSpec("cupy", None))
cupy.cuda = EmulatedCuda(Toolchain(Path.cwd()))
runpy.run_module("gpu_check", run_name="__main__")
"""


@pytest.fixture
def script(emulated_gpu, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("gpu_check")


@pytest.fixture
def report(tmp_path):
    return tmp_path / "report.txt"


@pytest.mark.skipif(sys.platform != "linux", reason="the GPU emulation needs Linux, as CUDA does")
def test_it_passes_reports_its_figures_and_launches_every_kernel(report):
    """In a new process, as the script is meant to run: Qiskit's threads, once started, do not survive a fork."""
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in ("tests", "benchmarks"))}
    arguments = ["--max-qubits", "10", "--max-distance", "3", "--minutes", "20", "--out", report]
    subprocess.run([sys.executable, "-c", EMULATED, *arguments], cwd=report.parent, env=variables, check=True)
    text = report.read_text()
    figures = ("Share of copy bandwidth", "x the CPU", "Crossover", "x a launch per gate", "x a stream per gate")
    assert all(part in text for part in (*figures, "11 of 11 checks passed"))
    sources = "".join(path.read_text() for path in nvrtc.SOURCES.glob("*/cuda/*"))
    launched = set(" ".join(re.findall("kernels: (.*)", text)).split())
    assert set(re.findall(r"^QLOCKSTEP_KERNEL\((\w+)", sources, re.MULTILINE)) - launched == set()


def test_it_fails_without_a_gpu(script, report, emulated_gpu):
    emulated_gpu.devices = 0
    with pytest.raises(SystemExit, match="no GPU"):
        script.main(["--out", str(report)])
    assert "offers no GPU" in report.read_text()


def test_it_fails_if_the_kernels_round_differently(script, monkeypatch):
    monkeypatch.setattr(nvrtc, "_OPTIONS", (*nvrtc._OPTIONS, "-D__builtin_fmaf(a,b,c)=((a)*(b)+(c))"))
    with pytest.raises(SystemExit, match="differs from the CPU"):
        script.states.check_same_bits(8, "single")


def test_it_goes_on_after_a_check_that_fails_crashes_or_hangs(script, report, monkeypatch):
    checks = {"bug": lambda: 1 / 0, "crash": lambda: os._exit(9), "hang": lambda: time.sleep(600), "fine": print}
    monkeypatch.setattr(script, "checks", lambda options: checks)
    with pytest.raises(SystemExit, match=r"FAILED: bug, crash, hang$"):
        script.main(["--minutes", "0.2", "--out", str(report)])
    assert all(part in report.read_text() for part in ("ZeroDivisionError", "code 9", "stopped after", "1 of 4"))
