"""Every contestant gets the same job and its best settings, and a record says how it ran."""

import hashlib
import pickle
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest
import stim
from bench_samples import lopsided
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlModifier
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp

from qlockstep.bench import BenchmarkRunner, ExecutionOptions, QuantumResult, lineup, load, machine
from qlockstep.bench.adapters.stim import StimAdapter
from qlockstep.bench.families import FAMILIES, TOUR
from qlockstep.bench.sources import read_workload

ONCE = [ExecutionOptions(repeats=1)]
EVOLUTION = PauliEvolutionGate(SparsePauliOp(["XX", "ZI", "YZ"]), 0.9)


def tilted(*steps):
    circuit = QuantumCircuit(3)
    circuit.ry(1, range(3))
    for step in steps:
        circuit.append(step, range(step.num_qubits))
    return circuit


def in_a_loop():
    circuit = tilted()
    with circuit.for_loop(range(1)):
        circuit.append(EVOLUTION, [0, 1])
    return circuit


def test_an_evolution_is_the_same_job_for_all_at_any_depth():
    circuits = [
        tilted(EVOLUTION),
        tilted(tilted(EVOLUTION).to_gate()),
        tilted(EVOLUTION.control()),
        tilted(AnnotatedOperation(EVOLUTION, ControlModifier(1))),
        in_a_loop(),
    ]
    assert not Operator(EVOLUTION).equiv(Operator(EVOLUTION.definition), atol=0.1)
    records = BenchmarkRunner().sweep(circuits, ["qlockstep_cpu", "aer_cpu"], ONCE)
    assert [(own.status, own.reason) for own in records] == [("ok", "")] * 10
    assert Operator(read_workload(circuits[0]).circuit) == Operator(tilted(EVOLUTION.definition.to_gate()))
    assert circuits[0].data[-1].name == "PauliEvolution"


def test_aer_is_not_blamed_for_a_borrowed_name_or_for_bits_that_nothing_measures():
    texts = [
        f'include "qelib1.inc"; gate {name}(t) a, b {{ cx a, b; rz(2 * t) b; }} qreg q[2]; h q; {name}(0.4) q[0], q[1];'
        for name in ("rzz", "ecr", "mcphase")
    ]
    silent = QuantumCircuit(2, 2)
    silent.x([0, 1])
    silent.reset(0)
    records = BenchmarkRunner().sweep([*texts, silent], ["aer_cpu"], ONCE)
    assert [(own.status, own.reason) for own in records] == [("ok", "")] * 4


def test_only_a_reset_that_can_change_something_makes_a_circuit_dynamic():
    circuit = QuantumCircuit(3)
    circuit.reset([0, 0])
    circuit.x(0)
    circuit.barrier()
    circuit.initialize([0.6, 0.8], 1)
    circuit.reset(2)
    workload = read_workload(circuit)
    assert workload.info.kind == "gates"
    assert Operator(workload.circuit).data[:, 0] == pytest.approx([0, 0.6, 0, 0.8, 0, 0, 0, 0])
    for touch in (lambda own: own.reset(0), lambda own: own.initialize([0, 1], 1)):
        touch(later := circuit.copy())
        assert read_workload(later).info.kind == "dynamic"


def test_a_stim_circuit_reaches_a_worker_with_every_digit():
    circuit = stim.Circuit("X_ERROR(0.123456789012) 0\nM(0.01) !0\nDETECTOR(1.5) rec[-1]")
    job, _ = read_workload(circuit).job(StimAdapter(), ExecutionOptions())
    assert pickle.loads(job.pickled_circuit) == circuit


def test_aer_may_choose_its_own_method():
    wide = QuantumCircuit(60)
    wide.h(0)
    wide.cx(range(59), range(1, 60))
    record = BenchmarkRunner().run(wide, "aer_cpu", shots=50, repeats=1)
    assert (record.status, record.settings) == ("ok", {"method": "automatic"})


def test_one_sweep_may_need_two_methods_of_aer_as_references():
    options = [ExecutionOptions(shots=100, repeats=1)]
    records = BenchmarkRunner().sweep(["feedback:2", "w_state:40"], ["qlockstep_cpu"], options)
    assert [(own.status, own.reason) for own in records] == [("ok", "")] * 2


def test_a_setting_that_fails_or_hangs_does_not_cost_a_backend_its_place():
    def run(job):
        time.sleep({"hangs": 1000, "works": 0}[job.settings["way"]])
        return QuantumResult(figures={})

    runner, ways = BenchmarkRunner(), ("raises", "works", "hangs", "raises")
    runner.register(SimpleNamespace(run=run, settings=lambda job: [{"way": way} for way in ways]), "picky")
    record = runner.run(lopsided(), "picky", repeats=2, check=False)
    assert (record.settings, len(record.result.times_s)) == ({"way": "works"}, 2)


def test_the_cores_used_are_cpu_time_over_wall_time(tmp_path):
    def works(job):
        def spin():
            while time.thread_time() < 0.05:
                hashlib.sha256(bytes(1 << 16))

        start, threads = time.perf_counter(), [threading.Thread(target=spin) for _ in range(2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        time.sleep(0.1)
        return QuantumResult(figures={"seconds": time.perf_counter() - start})

    runner = BenchmarkRunner()
    runner.register(SimpleNamespace(run=works), "works")
    result = runner.run(lopsided(), "works", repeats=1, check=False).result
    assert result.cores_used == pytest.approx(0.1 / result.figures["seconds"], rel=0.3, abs=0.02)


def test_other_work_on_the_machine_gets_a_warning(monkeypatch):
    runner = BenchmarkRunner()
    runner.register(SimpleNamespace(run=lambda job: time.sleep(0.3) or QuantumResult(figures={})), "sleeps")
    threads = len(machine.allowed_cores())
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as other:
        try:
            with pytest.warns(UserWarning, match="busy during 1 of 1 timings"):
                record = runner.run(lopsided(), "sleeps", repeats=1, threads=threads, check=False)
        finally:
            other.kill()
    assert record.result.machine_was_busy
    assert record.result.other_cores > 0.4


@pytest.mark.parametrize(
    ("other_cores", "threads", "is_busy"), [(0.2, 8, False), (1, 8, True), (2, 2, False), (6, 2, True)]
)
def test_other_work_may_have_some_of_the_spare_cores(other_cores, threads, is_busy, monkeypatch):
    monkeypatch.setattr(machine, "allowed_cores", lambda: set(range(8)))
    assert load.Load(wall_s=2, other_s=2 * other_cores).is_busy(threads) == is_busy


def lined_up(sources, monkeypatch, installed, is_tour=False):
    monkeypatch.setattr(lineup, "_is_installed", lambda backend: backend.spec.name in installed)
    rounds = lineup.default_rounds(list(map(read_workload, sources)), ONCE, is_tour)
    return [(own.request.precision, [backend.spec.name for backend in own.backends]) for own in rounds]


def test_by_default_each_rival_meets_qlockstep_in_its_own_precision(monkeypatch):
    installed = ("qlockstep_cpu", "qsim", "aer_cpu", "aer_mps", "stim")
    assert lined_up(["qaoa:8", "ising:40"], monkeypatch, installed) == [
        (None, ["qlockstep_cpu", "aer_cpu"]),
        ("single", ["qlockstep_cpu", "qsim"]),
        (None, ["qlockstep_cpu", "aer_mps"]),
    ]


def test_a_tour_takes_every_family_and_names_those_it_cannot_run(monkeypatch):
    assert {source.partition(":")[0] for source in TOUR} == FAMILIES.keys()
    with pytest.warns(UserWarning, match="No simulator for rabi is"):
        rounds = lined_up(["rabi:2", "qaoa:8"], monkeypatch, ["qlockstep_cpu"], is_tour=True)
    assert rounds == [(None, ["qlockstep_cpu", "mbqc"])]
