"""`make gpu-check` itself, on the emulated GPU, so that it works when it first meets a real one."""

from importlib import import_module
from pathlib import Path

import pytest

from qlockstep.hardware import nvrtc


@pytest.fixture
def gpu_check(emulated_gpu, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("gpu_check")


def test_it_checks_and_reports(gpu_check, emulated_gpu, capsys):
    gpu_check.main(["--engine", "dense", "--max-qubits", "10"])
    report = capsys.readouterr().out
    assert report.count("agree") >= 2
    assert {"apply_to_tiles", "apply_matrix", "lane_state", "lane_shots"} <= set(emulated_gpu.launches)
    assert all(part in report for part in ("Share of copy bandwidth", "x the CPU", "Crossover"))


def test_it_checks_the_frames_and_times_the_baselines(gpu_check, capsys):
    gpu_check.main(["--engine", "frames", "--max-distance", "3"])
    output = capsys.readouterr().out
    assert all(line in output for line in ("8 circuits agree", "x a launch per gate", "x a stream per gate"))


def test_it_fails_without_a_gpu(gpu_check, emulated_gpu):
    emulated_gpu.devices = 0
    with pytest.raises(SystemExit, match="offers no GPU"):
        gpu_check.main([])


def test_it_fails_if_the_kernels_round_differently(gpu_check, monkeypatch):
    monkeypatch.setattr(nvrtc, "_OPTIONS", (*nvrtc._OPTIONS, "-D__builtin_fmaf(a,b,c)=((a)*(b)+(c))"))
    with pytest.raises(SystemExit, match="differs from the CPU"):
        gpu_check.main(["--max-qubits", "8"])
