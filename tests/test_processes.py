"""Every engine beside threads, in forked processes, and under caps on memory."""

import gc
import multiprocessing
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from noisy_circuits import chain, damping_model
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sample_circuits import layered, qasm3
from stim_circuits import memory
from wide_circuits import brickwork

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Sampler
from qlockstep.readers.qasm3 import reference_parser

JOBS = {
    "dense": lambda: (layered(17, 4), {}),
    "density": lambda: (chain(8, 4), {"noise": damping_model()}),
    "trajectories": lambda: (chain(12, 4), {"noise": damping_model()}),
    "frames": lambda: (memory(), {}),
    "near_clifford": lambda: (layered(10, 3), {}),
    "mps": lambda: (brickwork(20, 6), {}),
}


def in_a_fork(call):
    """What it returns or raises there."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def send():
        try:
            sender.send(call())
        except Exception as error:
            sender.send(error)

    child = context.Process(target=send)
    child.start()
    sender.close()
    try:
        assert receiver.poll(120), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


def with_room(mebibytes, call):
    def capped():
        limit = psutil.Process().memory_info().vms + (mebibytes << 20)
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        return call()

    return in_a_fork(capped)


@pytest.mark.parametrize("engine", JOBS)
def test_threads_and_a_fork_among_them_get_the_same_counts(engine):
    circuit, options = JOBS[engine]()
    compiled = ql.compile(circuit)

    def counts(_=None):
        return compiled.run(shots=300, seed=1, engine=engine, threads=2, **options).counts

    expected = counts()
    with ThreadPoolExecutor(3) as pool:
        beside = pool.map(counts, range(12))
        assert in_a_fork(counts) == expected
        assert list(beside) == [expected] * 12


def test_a_fork_while_another_thread_parses_openqasm_3(monkeypatch):
    text, tree = qasm3("for int i in [0:2] { x q[0]; } c = measure q;"), reference_parser._tree
    is_parsing, has_forked = threading.Event(), threading.Event()

    def slow_tree(*arguments):
        if threading.current_thread() is not threading.main_thread():
            is_parsing.set()
            has_forked.wait()
        return tree(*arguments)

    monkeypatch.setattr(reference_parser, "_tree", slow_tree)
    with ThreadPoolExecutor(1) as pool:
        parsing = pool.submit(ql.run, text, shots=1)
        is_parsing.wait()
        try:
            assert in_a_fork(lambda: (ql.run(text, shots=1).counts, gc.isenabled())) == ({"01": 1}, True)
        finally:
            has_forked.set()
    assert parsing.result().counts == {"01": 1}


@pytest.mark.parametrize("loading", ["qlockstep._api", "numpy", "openqasm3"])
def test_a_fork_while_another_thread_makes_the_first_call(loading):
    script = f"""
import os, signal, sys, threading, time, qlockstep as ql, logging
run = lambda: ql.run("OPENQASM 3; qubit q; for int i in [0:2] U(1, 0, 0) q;", shots=1)
threading.Thread(target=run).start()
while {loading!r} not in sys.modules:
    time.sleep(0.001)
if not os.fork():
    signal.alarm(120)
    run()
    os._exit(0)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    ended = subprocess.run([sys.executable, "-W", "ignore", "-c", script], capture_output=True, timeout=300)
    assert (ended.returncode, ended.stderr) == (0, b"")


def turned(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.ry(Parameter("angle"), range(qubits))
    circuit.cx(range(qubits - 1), range(1, qubits))
    return ql.compile(circuit)


@pytest.mark.parametrize(
    ("qubits", "request_"),
    [
        (20, {"statevector": True}),
        (20, {"statevector": True, "engine": "mps"}),
        (20, {"probabilities": True}),
        (10, {"density_matrix": True}),
        (10, {"unitary": True}),
    ],
)
def test_a_sweeps_arrays_count_against_the_budget_before_it_runs(qubits, request_):
    options = {"memory_limit": 200 << 20, **request_}
    assert len(turned(qubits).sweep(np.ones((2, 1)), **options)) == 2
    with pytest.raises(ql.QlockstepError, match=r"arrays of 40 sets need .* 200 MiB is the memory_limit"):
        turned(qubits).sweep(np.ones((40, 1)), progress=lambda _: pytest.fail("it ran"), **options)


def test_a_sweeps_counts_are_held_against_the_budget_as_they_come():
    options = {"shots": 20_000, "memory_limit": 20 << 20, "threads": 1}
    assert len(turned(16).sweep(np.full((60, 1), 0.01), **options)) == 60
    with pytest.raises(ql.QlockstepError, match=r"results of the first \d+ of 60 sets need"):
        turned(16).sweep(np.full((60, 1), 1.5), **options)


def measured_one(clbits=1):
    circuit = QuantumCircuit(1, clbits)
    circuit.measure(0, 0)
    return circuit


def test_the_samplers_pubs_share_one_limit():
    sampler = Sampler(memory_limit=20 << 20)
    with pytest.raises(ql.QlockstepError, match=r"PUB \d\d: .*single shots need"):
        sampler.run([measured_one(400)] * 30, shots=20_000)


def test_the_backends_circuits_share_one_limit():
    with pytest.raises(ql.QlockstepError, match="single shots need"):
        Backend().run([measured_one()] * 30, shots=300_000, memory=True, memory_limit=30 << 20)


@pytest.mark.parametrize(
    "call",
    [
        lambda: Sampler(threads=1).run([measured_one()], shots=60_000_000),
        lambda: turned(20).sweep(np.ones((40, 1)), statevector=True, threads=1),
        lambda: ql.run(layered(26, 30), shots=1, engine="dense", threads=1),
        lambda: ql.run(chain(14, 30), observables="Z" * 14, noise=damping_model(), engine="density", threads=1),
        lambda: ql.run(layered(26, 30), shots=1, engine="near_clifford", threads=1),
        lambda: ql.run(brickwork(28, 2), statevector=True, engine="mps", threads=1),
        lambda: ql.run(brickwork(200, 2), shots=10**7, engine="mps", threads=1),
        lambda: ql.frames.compile_detector_sampler(f"H 0\nT 0\n{memory()}", threads=1).sample(10**8),
    ],
)
def test_a_job_beyond_ulimit_is_refused(call):
    assert isinstance(with_room(300, call), ql.QlockstepError)
