"""Real workers, with adapters that need no SDK."""

import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from bench_samples import AWKWARD, lopsided
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit.random import random_clifford_circuit

import qlockstep as ql
from qlockstep.bench import (
    AerAdapter,
    BackendSpec,
    BenchmarkRunner,
    ExecutionOptions,
    FidelityMetric,
    QuantumResult,
    StubGateAdapter,
)
from qlockstep.bench.gpu import Gpu

ONCE = [ExecutionOptions(repeats=1)]
UNCHECKED = [ExecutionOptions(repeats=1, check=False)]


class Recites:
    """Gives the state of `lopsided`, after whatever else it is told to do."""

    def __init__(self, first=lambda: None, places=(1, 3), **attributes):
        self.first, self.places = first, list(places)
        vars(self).update(attributes)

    def run(self, job):
        self.first()
        state = np.zeros(8, complex)
        state[self.places] = 0.6j, 0.8j
        return QuantumResult(statevector=state)


def runner_with(store=None, **adapters):
    runner = BenchmarkRunner(store)
    for name, adapter in adapters.items():
        runner.register(adapter, name)
    return runner


def test_a_record_holds_the_answer_and_what_ran(tmp_path):
    circuit = lopsided()
    circuit.add_register(ClassicalRegister(2), ClassicalRegister(1))
    circuit.measure([2, 0, 1], [0, 1, 2])
    runner = BenchmarkRunner(tmp_path / "results.db")
    own = runner.run(circuit, "qlockstep_cpu", shots=2000, threads=1, tags=["cpu", AWKWARD], notes=AWKWARD)
    assert (own.status, own.ranked, own.backend.provider) == ("ok", True, "qlockstep")
    assert own.result.counts == pytest.approx({"0 10": 720, "1 10": 1280}, abs=130)
    assert own.result.total_time_s > own.result.qpu_time_s == sorted(own.result.times_s)[1]
    assert own.result.peak_memory_bytes > 10 << 20
    assert own.result.fidelities[0].metric == FidelityMetric.HELLINGER
    assert (own.options.precision, own.environment.variables["OMP_NUM_THREADS"]) == ("double", "1")
    assert own.options.seed is not None
    assert BenchmarkRunner(tmp_path / "results.db").store.query(tags=[AWKWARD]) == [own]


def test_wrong_and_synthetic_answers_are_not_ranked():
    runner = runner_with(right=Recites(), mirrored=Recites(places=(4, 6)))
    records = runner.sweep([lopsided()], ["right", "mirrored", "stub_gate"], ONCE)
    assert [(own.status, own.ranked) for own in records] == [("ok", True), ("wrong", False), ("unchecked", False)]
    assert [own.result.fidelities[0].fidelity for own in records[:2]] == pytest.approx([1, 0])


def test_progress_moves_with_each_record_of_one_circuit():
    shares, backends = [], ["stub_gate", "stub_mbqc"]
    BenchmarkRunner().sweep([lopsided()], backends, UNCHECKED, progress=lambda share, doing: shares.append(share))
    assert sorted(set(shares)) == [0, 0.5, 1]


def test_a_stub_repeats_with_its_seed():
    runner = runner_with(one=StubGateAdapter(1), again=StubGateAdapter(1), other=StubGateAdapter(2))
    records = runner.sweep([lopsided()], ["one", "again", "other", "stub_mbqc"], [ExecutionOptions(shots=100)])
    assert records[0].result.counts == records[1].result.counts != records[2].result.counts
    assert all(own.backend.synthetic for own in records)


def test_a_failure_becomes_a_record_and_the_sweep_goes_on():
    adapters = {
        "exits": Recites(lambda: os._exit(3)),
        "dies": Recites(lambda: os.kill(os.getpid(), signal.SIGTERM)),
        "raises": Recites(lambda: 1 / 0),
        "lacks_sdk": Recites(lambda: __import__("no_such_sdk")),
        "lacks_python": Recites(python="/no/such/python"),
        "swells": Recites(lambda: np.ones(400 << 20, np.uint8)),
        "returns_none": SimpleNamespace(run=lambda job: None),
        "works": Recites(),
    }
    options = ExecutionOptions(repeats=1, check=False, memory_limit=300 << 20)
    records = runner_with(**adapters).sweep([lopsided()], list(adapters), [options])
    statuses = ["failed", "failed", "failed", "unavailable", "unavailable", "out_of_memory", "failed", "unchecked"]
    causes = [
        "code 3",
        "signal 15",
        "ZeroDivision",
        "no_such_sdk",
        "/no/such",
        "300 MiB",
        "QuantumResult",
        "turned off",
    ]
    assert [own.status for own in records] == statuses
    assert [own.reason for own, cause in zip(records, causes, strict=True) if cause not in own.reason] == []
    assert [own.result.qpu_time_s for own in records[:-1]] == [None] * 7


def test_a_state_that_cannot_fit_is_not_attempted():
    options = ExecutionOptions(shots=10, memory_limit=1 << 30)
    records = BenchmarkRunner().sweep([QuantumCircuit(28), QuantumCircuit(130)], ["qsim"], [options])
    assert [own.status for own in records] == ["out_of_memory"] * 2
    assert "2,048 MiB" in records[0].reason


def test_a_hung_worker_is_ended():
    before = psutil.Process().children()
    own = runner_with(hangs=Recites(lambda: time.sleep(1000))).run(lopsided(), "hangs", timeout_s=0.1)
    assert (own.status, psutil.Process().children()) == ("timeout", before)


def test_rivals_take_turns_after_their_warm_up(tmp_path):
    def signs(name):
        def sign():
            with (tmp_path / "turns").open("a") as file:
                file.write(name)
            # A shorter run would get an untimed one before each turn.
            time.sleep(0.06)

        return Recites(sign)

    runner_with(a=signs("a"), b=signs("b")).sweep([lopsided()], ["a", "b"], [ExecutionOptions(check=False)])
    assert (tmp_path / "turns").read_text() == "aabb" + "ab" + "ba" + "ab"


def test_figures_alone_are_an_answer_only_without_the_check():
    runner = runner_with(energy=SimpleNamespace(run=lambda job: QuantumResult(figures={"energy": -1.5})))
    checked, unchecked = runner.sweep([lopsided()], ["energy"], ONCE + UNCHECKED)
    assert (checked.status, unchecked.status, unchecked.result.figures) == ("wrong", "unchecked", {"energy": -1.5})


def test_a_gpu_backend_that_never_opens_the_gpu_is_unavailable():
    def on_gpu(is_open):
        def state(device, flags, active):
            active._obj.value = is_open

        calls = "DevicePrimaryCtxRetain CtxPushCurrent_v2 CtxSynchronize CtxPopCurrent_v2 DevicePrimaryCtxRelease_v2"
        driver = SimpleNamespace(cuDevicePrimaryCtxGetState=state, **{f"cu{c}": lambda *_: 0 for c in calls.split()})
        return Recites(device="GPU", find_gpu=lambda: Gpu("Card", "CUDA 13.0", driver))

    idle, busy = runner_with(idle=on_gpu(0), busy=on_gpu(1)).sweep([lopsided()], ["idle", "busy"], UNCHECKED)
    assert (idle.status, idle.result.times_s) == ("unavailable", [])
    assert (busy.status, busy.environment.gpu, busy.environment.driver) == ("unchecked", "Card", "CUDA 13.0")


def test_no_gpu_gives_no_gpu_result(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    runner = runner_with(aer=AerAdapter(device="GPU"), nvidia=BackendSpec.cudaq(target="tensornet"))
    records = runner.sweep([lopsided()], ["aer", "nvidia", "qlockstep_cuda"], ONCE)
    assert [(own.status, own.backend.device) for own in records] == [("unavailable", "GPU")] * 3


def test_an_adapter_runs_in_the_interpreter_that_it_names(tmp_path):
    venv.create(tmp_path, symlinks=True)
    packages = next(tmp_path.glob("lib/*/site-packages"))
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / folder.name).symlink_to(folder)
    python = str(tmp_path / "bin" / "python")
    adapters = {"plain": Recites(python=python), "leaks": Recites(lambda: __import__("scipy"), python=python)}
    records = runner_with(**adapters).sweep([lopsided()], list(adapters), UNCHECKED)
    assert [own.status for own in records] == ["unchecked", "unavailable"]


def test_an_entry_point_adds_a_backend(tmp_path, monkeypatch):
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info" / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info" / "entry_points.txt").write_text(
        "[qlockstep.bench.adapters]\nmine = qlockstep.bench:StubGateAdapter\nbroken = no_such_module:Adapter\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.warns(UserWarning, match="broken"):
        runner = BenchmarkRunner()
    assert sum(runner.run(lopsided(), "mine", shots=5).result.counts.values()) == 5


def test_a_killed_sweep_keeps_its_records_and_resumes(tmp_path):
    arguments = (["fourier:6", "fourier:7", "fourier:8"], ["stub_gate"])
    script = f"""
import os
from qlockstep.bench import BenchmarkRunner
stop = lambda done, doing: "fourier:8" in doing and os.kill(os.getpid(), 9)
BenchmarkRunner("results.db").sweep(*{arguments}, run_id="long", progress=stop)
"""
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | {"TMPDIR": str(tmp_path)})
    runner = BenchmarkRunner(tmp_path / "results.db")
    kept = runner.store.query()
    assert (ended.returncode, len(kept)) == (-9, 2)
    records = runner.sweep(*arguments, run_id="long", resume=True)
    assert records[:2] == kept
    assert runner.store.query() == records


def test_a_stim_circuit_is_checked_by_the_other_sampler():
    records = BenchmarkRunner().sweep(["surface_code:3"], ["stim", "qlockstep_cpu", "stub_gate"], ONCE)
    assert [own.status for own in records] == ["ok", "ok", "unavailable"]


def test_stim_takes_clifford_gates_and_no_others():
    clifford = random_clifford_circuit(7, 80, seed=1)
    clifford.rzz(np.pi / 2, 1, 4)
    # Run backwards after a flip, it leaves one outcome, which any wrong gate would spoil.
    echo = clifford.copy()
    echo.x(3)
    echo.compose(clifford.inverse(), inplace=True)
    nearly = QuantumCircuit(1)
    nearly.rx(1e-4, 0)
    records = BenchmarkRunner().sweep([clifford, echo, nearly], ["stim"], [ExecutionOptions(shots=2000, repeats=1)])
    assert [own.status for own in records] == ["ok", "ok", "unavailable"]
    assert len(records[1].result.counts) == 1


def test_a_wide_clifford_circuit_is_checked_by_its_parities():
    circuit = QuantumCircuit(70)
    circuit.h(range(69))
    circuit.cx(range(69), 69)
    runner, options = runner_with(coins=SimpleNamespace(run=StubGateAdapter().run)), ExecutionOptions(shots=500)
    records = runner.sweep([circuit], ["qlockstep_cpu", "stim", "coins"], [options])
    assert [own.status for own in records] == ["ok", "ok", "wrong"]
    circuit.t(0)
    assert runner.run(circuit, "coins", options).status == "unchecked"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda runner: runner.run(lopsided(), "aer"), "no backend 'aer'.*aer_cpu"),
        (lambda runner: runner.run(lopsided(), "qsim", shot=1), "no option 'shot'"),
        (lambda runner: runner.run(lopsided(), "qsim", shots=-1), "shots must be"),
        (lambda runner: runner.run(lopsided(), "qsim", timeout_s=float("nan")), "timeout_s must be"),
        (lambda runner: runner.run(lopsided(), "qsim", tags="cpu"), "tags must be a list"),
        (lambda runner: runner.run("qaoa:2", "qsim"), "sizes from 6"),
        (lambda runner: runner.run("missing.qasm", "qsim"), "missing.qasm cannot be read"),
        (lambda runner: runner.run("OPENQASM 2.0; foo;", "qsim"), "'foo'"),
        (lambda runner: runner.run("OPENQASM 2.0;\nqreg q[4000000000];", "qsim"), "million or more on line 2"),
        (lambda runner: runner.sweep(lopsided(), ["qsim"]), "brackets"),
        (lambda runner: runner.sweep([lopsided()], ["qsim"], resume=True), "run_id"),
        (lambda runner: runner.register(Recites), "no adapter"),
        (lambda runner: runner.register(Recites(kinds="gates")), "kinds must be a tuple"),
        (lambda runner: runner.register(AerAdapter(device="TPU")), "CPU, GPU"),
    ],
)
def test_a_bad_argument_is_refused_before_anything_runs(call, message):
    runner = BenchmarkRunner()
    with pytest.raises(ql.QlockstepError, match=message):
        call(runner)
    assert runner.store.query() == []
