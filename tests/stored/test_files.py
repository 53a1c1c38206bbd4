"""Files that an earlier release wrote still open, whole. `write.py` adds the folder of a release."""

import csv
import hashlib
import json
import os
import pickle
import platform
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from stored.contents import RELEASES, cut_to, of_pattern, of_result, of_trace, stored_values, three_qubits

import qlockstep as ql
from qlockstep.bench import BenchmarkRunner, FidelityMetric
from qlockstep.mbqc import MBQCExecutionResult, MBQCPattern

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)


def exact_state():
    return Statevector(three_qubits().remove_final_measurements(inplace=False)).data


@pytest.mark.parametrize(
    ("name", "strategy", "engine"),
    [("dense", "direct", "dense"), ("factorized", "factorized", "dense"), ("frames", "direct", "frames")],
)
def test_a_pickled_result_has_all_its_fields(release, name, strategy, engine):
    result, expected = pickle.loads((release / f"{name}.pickle").read_bytes()), stored_values(release)[name]
    assert isinstance(result, ql.Result)
    assert (result.plan.strategy, result.plan.regions[0].engine) == (strategy, engine)
    assert cut_to(of_result(result), expected) == expected
    # A field that was added since, and that loading leaves unset, would fail here.
    assert of_result(pickle.loads(pickle.dumps(result))) == of_result(result)


@pytest.mark.parametrize(("precision", "dtype", "error"), [("double", "<c16", 1e-15), ("single", "<c8", 1e-6)])
def test_a_saved_state_is_what_this_release_saves(release, precision, dtype, error, tmp_path):
    ql.run(three_qubits(), precision=precision, save_state=tmp_path / "state.npy")
    for file in (release / f"state_{precision}.npy", tmp_path / "state.npy"):
        state = np.load(file)
        assert (state.dtype, state.shape) == (dtype, (8,))
        np.testing.assert_allclose(state, exact_state(), rtol=0, atol=error)


@pytest.fixture
def pattern(release):
    return MBQCPattern.from_json((release / "pattern.json").read_text())


def test_a_pattern_still_computes_its_circuit(release, pattern):
    assert of_pattern(pattern) == stored_values(release)["pattern"]
    assert abs(np.vdot(ql.mbqc.simulate(pattern, seed=1).statevector, exact_state())) == pytest.approx(1, abs=1e-12)


def test_coe_files_hold_the_words(release):
    words = stored_values(release)["pattern"]["words"]
    assert of_pattern(MBQCPattern.from_multi_qubit_coe((release / "pattern.coe").read_text()))["words"] == words
    one_row = MBQCPattern.from_single_qubit_coe((release / "row_1.coe").read_text())
    assert of_pattern(one_row)["words"] == [line.split()[1] for line in words]


def test_a_trace_still_follows_from_its_pattern(release, pattern):
    trace = MBQCExecutionResult.from_multi_qubit_csv((release / "trace.csv").read_text())
    assert of_trace(trace) == stored_values(release)["trace"]
    assert ql.mbqc.replay(pattern, trace.outcomes) == trace


def test_hardware_gets_the_same_text(release, pattern):
    outcomes = json.loads(stored_values(release)["trace"]["outcomes"])
    assert pattern.to_multi_qubit_coe() == (release / "pattern.coe").read_text()
    assert pattern.to_single_qubit_coe(1) == (release / "row_1.coe").read_text()
    assert ql.mbqc.replay(pattern, outcomes).to_multi_qubit_csv() == (release / "trace.csv").read_text()


@pytest.fixture
def store(release, tmp_path):
    """A copy, since opening a store may write to it."""
    return BenchmarkRunner(store=shutil.copy(release / "bench.db", tmp_path)).store


def json_lines(file):
    return list(map(json.loads, file.read_text(encoding="utf-8").splitlines()))


def test_a_store_gives_every_field_of_its_records(release, store):
    records, expected = store.query(), json_lines(release / "bench.jsonl")
    for line in expected:
        del line["format_version"]
    assert cut_to(list(map(asdict, records)), expected) == expected
    assert [record.ranked for record in records] == [True, True, False]
    assert records[1].result.fidelities[0].metric is FidelityMetric.STATE


def test_a_store_can_be_searched_and_merged(store, tmp_path):
    first, second, third = store.query()
    assert store.query(run_id="first") == store.query(tags=["cpu"]) == [first, second]
    assert store.query(tags=["cpu", "φ"]) == [first]
    assert store.query(backend="stub") == store.query(status="unchecked") == [third]
    other = BenchmarkRunner().store
    assert other.merge(tmp_path / "bench.db") == 3
    assert other.query() == [first, second, third]


def test_json_lines_keep_their_fields(release, store, tmp_path):
    store.export(tmp_path / "now.jsonl")
    then = json_lines(release / "bench.jsonl")
    assert cut_to(json_lines(tmp_path / "now.jsonl"), then) == then


def test_csv_columns_keep_their_places(release, store, tmp_path):
    store.export(tmp_path / "now.csv")
    files = (tmp_path / "now.csv", release / "bench.csv")
    now, then = (list(csv.reader(file.read_text(encoding="utf-8").splitlines())) for file in files)
    assert [row[: len(then[0])] for row in now] == then


def install_calibration(content, cache, simd):
    """With the key and the name that the file would have had on this machine."""
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"^(?:model name|CPU part).*?:(.*)", cpus.read_text() if cpus.exists() else "", re.MULTILINE)
    cpu = f"{model[1].strip() if model else platform.processor()} x {os.cpu_count()}"
    key = {"release": ql.__version__, "architecture": platform.machine(), "cpu": cpu, "simd": simd}
    file = cache / "qlockstep" / f"calibration-{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]}.json"
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps(content | {"key": key}))


@pytest.mark.parametrize(("engine", "precision"), [("dense", "double"), ("dense", "single"), ("frames", "double")])
def test_a_calibration_sets_the_estimates(release, engine, precision, tmp_path, monkeypatch):
    circuit = QuantumCircuit(10)
    circuit.h(0)
    circuit.cx(0, range(1, 10))
    request = {"shots": 1000, "engine": engine, "precision": precision, "backend": "cpu"}
    plans = [ql.plan(circuit, **request)]
    content = json.loads((release / "calibration.json").read_text())
    for factor in (1, 2):
        slower = {part: {name: factor * rate for name, rate in own.items()} for part, own in content["cpu"].items()}
        install_calibration(content | {"cpu": slower}, tmp_path / str(factor), plans[0].simd)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / str(factor)))
        plans.append(ql.plan(circuit, **request))
    assert [plan.calibrated for plan in plans] == [False, True, True]
    assert plans[2].seconds == pytest.approx(2 * plans[1].seconds, rel=1e-9)
