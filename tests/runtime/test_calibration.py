import json
import os
from pathlib import Path

import pytest
from sample_circuits import layered, with_feedback

import qlockstep as ql
from qlockstep.engines.tiles import probes
from qlockstep.errors import RequestError
from qlockstep.hardware import find_gpu, simd_level
from qlockstep.runtime.calibration import FORMAT_VERSION, built_in_rates, current_calibration, save

CIRCUIT = layered(8, 4)


@pytest.fixture
def small_probes(monkeypatch):
    for name, value in {"_MAX_QUBITS": 12, "_REPEATS": 1, "_SHOTS": 1000}.items():
        monkeypatch.setattr(probes, name, value)


@pytest.fixture
def saved():
    """A file for a machine that is slower than the built-in figures say."""
    return save(simd_level(), built_in_rates("cpu", "slow"), None)


def test_without_a_file_the_plan_says_so():
    plan = ql.plan(CIRCUIT)
    assert not plan.calibrated
    assert "uncalibrated" in str(plan)
    assert "qlockstep calibrate" in ql.doctor()


def unmeasured(tables):
    return {table: [name for name, rate in rates.items() if not rate > 0] for table, rates in tables.items()}


def test_a_calibration_measures_every_rate_and_changes_no_answer(small_probes):
    request = {"shots": 100, "statevector": True, "seed": 1, "backend": "cpu"}
    before = ql.run(CIRCUIT, **request)
    file = ql.calibrate()
    after = ql.run(CIRCUIT, **request)
    assert file.is_relative_to(os.environ["XDG_CACHE_HOME"])
    assert [path for path in file.parent.iterdir() if path.is_file()] == [file]
    assert after.plan.calibrated
    assert after.plan.seconds != before.plan.seconds
    assert (after.counts, after.statevector.tobytes()) == (before.counts, before.statevector.tobytes())
    cpu = current_calibration(simd_level()).cpu
    assert unmeasured(cpu) == {"single": ["downloaded"], "double": ["downloaded"], "frames": []}
    assert str(file) in ql.doctor()


def test_a_gpu_is_measured_through_the_same_calls(small_probes, emulated_gpu):
    assert find_gpu().name in ql.doctor()
    ql.calibrate()
    gpu = current_calibration(simd_level()).gpu
    assert gpu.name == find_gpu().name
    on_host = ["sampled", "gates", "shots", "keys"]
    assert unmeasured(gpu.rates) == {"single": on_host, "double": on_host, "frames": []}
    assert ql.plan(CIRCUIT, backend="cuda").calibrated


def rewritten(change):
    def damage(file):
        content = json.loads(file.read_text())
        change(content)
        file.write_text(json.dumps(content))

    return damage


def replaced_by(make):
    return lambda file: (file.unlink(), make(file))


DAMAGE = {
    "empty": lambda file: file.write_text(""),
    "cut short": lambda file: file.write_text(file.read_text()[:200]),
    "binary": lambda file: file.write_bytes(bytes(range(255, 0, -1))),
    "a list": lambda file: file.write_text("[1]"),
    "nested deeply": lambda file: file.write_text("[" * 50_000),
    "a folder": replaced_by(Path.mkdir),
    "a pipe": replaced_by(os.mkfifo),
    "a loop of links": replaced_by(lambda file: file.symlink_to(file)),
    "a newer format": rewritten(lambda content: content.update(format=FORMAT_VERSION + 1)),
    "another release": rewritten(lambda content: content["key"].update(release="0.0.1")),
    "a missing rate": rewritten(lambda content: content["cpu"]["double"].pop("moved")),
    "a broken GPU": rewritten(lambda content: content.update(gpu=7)),
} | {
    f"a rate of {value!r:.9}": rewritten(lambda content, value=value: content["cpu"]["double"].update(moved=value))
    for value in (-1, float("nan"), float("inf"), 10**400, "1", None)
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_file_counts_as_none(damage, saved):
    DAMAGE[damage](saved)
    result = ql.run(CIRCUIT, shots=10)
    assert (sum(result.counts.values()), result.plan.calibrated) == (10, False)
    assert "built-in figures" in current_calibration(simd_level()).status


def test_a_file_that_may_not_be_read_counts_as_none(saved, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "open", refuse)
    assert not ql.plan(CIRCUIT).calibrated


def test_a_file_is_for_one_simd_level(saved):
    assert current_calibration(simd_level()).is_measured
    assert not current_calibration("another").is_measured


def test_a_folder_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert not ql.plan(CIRCUIT).calibrated
    with pytest.raises(RequestError, match="XDG_CACHE_HOME"):
        save(simd_level(), built_in_rates("cpu", "slow"), None)


def test_an_interrupted_save_leaves_the_old_file(saved, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    old = saved.read_bytes()
    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(simd_level(), built_in_rates("cpu", "avx512"), None)
    assert (list(saved.parent.iterdir()), saved.read_bytes()) == ([saved], old)


def test_estimates_grow_with_what_is_asked():
    def seconds(circuit, **request):
        return ql.plan(circuit, **request, backend="cpu").seconds

    circuit = layered(20, 4)
    assert seconds(circuit, precision="single") < seconds(circuit) < seconds(layered(21, 4))
    assert seconds(circuit) < seconds(circuit, shots=10) < seconds(circuit, shots=10**6)
    assert seconds(with_feedback(16, 4), shots=1000) > 2 * seconds(with_feedback(16, 4), shots=1)
