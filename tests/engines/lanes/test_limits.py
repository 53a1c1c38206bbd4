"""Which circuits run as flat programs, and what holds on both sides of each limit."""

import _thread
import itertools
import os
import threading
import time
from unittest.mock import patch

import numpy as np
import pytest
from conformance import Case, check_conformance
from noisy_circuits import damping_model, tangle
from paths import flat_jobs, lanes_for_all_shots
from planner_circuits import sparse_paulis
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, library
from qiskit.quantum_info import random_unitary
from sample_circuits import layered, many_outcomes

import qlockstep as ql
from qlockstep.errors import CircuitError, QlockstepError


def ending_in(gate, qubits):
    circuit = QuantumCircuit(qubits, 3).compose(layered(qubits, 3))
    circuit.append(gate, range(qubits)[::-1][: gate.num_qubits])
    circuit.measure([0, qubits - 1, 2], range(3))
    return circuit


def matrix(qubits):
    return library.UnitaryGate(random_unitary(2**qubits, seed=1))


@pytest.mark.parametrize(
    ("qubits", "gate", "paths"),
    [
        (8, library.RXXGate(Parameter("angle")), {"state"}),
        (9, library.RXXGate(Parameter("angle")), {"state"}),
        (12, library.RXXGate(Parameter("angle")), {"state"}),
        (13, library.RXXGate(Parameter("angle")), set()),
        (5, matrix(3), {"state"}),
        (5, matrix(4), set()),
        (5, library.DiagonalGate(np.exp(1j * np.arange(32)).tolist()), {"state"}),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_a_state_conforms_on_each_side(qubits, gate, paths):
    circuit = ending_in(gate, qubits)
    sets = np.c_[[0.3, -2.0, 1.1]].tolist() if circuit.parameters else (None, None)
    means = {"observables": ["X" * qubits, *sparse_paulis(qubits, 4, np.random.default_rng(0))]}
    for request in (
        means | {"precision": "double"},
        means | {"precision": "single", "shots": 3000, "statevector": True},
    ):
        with flat_jobs() as made:
            assert check_conformance("dense", Case("", circuit, request, parameter_sets=sets))
        assert made == paths


@pytest.mark.parametrize(("qubits", "paths"), [(14, {"shots"}), (15, set())])
def test_shots_conform_on_each_side(qubits, paths):
    request = {"shots": 100, "precision": "double"}
    with lanes_for_all_shots(), flat_jobs() as made:
        assert check_conformance("dense", Case("", many_outcomes(qubits, 2), request, is_dynamic=True))
    assert made == paths


@pytest.mark.parametrize(("rounds", "shots", "paths"), [(20, 1000, {"shots"}), (1, 1_000_000, set())])
def test_shots_that_mostly_share_their_way_stay_on_the_walk(rounds, shots, paths):
    with flat_jobs() as made:
        for machine in ({}, {"threads": 64}, {"precision": "single"}, {"memory_limit": 2**29}):
            ql.plan(many_outcomes(6, rounds), shots=shots, engine="dense", **machine)
            assert made == paths
            made.clear()


def test_the_plan_of_a_result_is_the_plan_that_was_foretold():
    for circuit, request in [
        (layered(4, 3), {"observables": "XZZY"}),
        (many_outcomes(3, 20), {"shots": 500, "engine": "dense"}),
        (tangle(9, 6), {"shots": 200, "noise": damping_model(0.1), "engine": "trajectories"}),
    ]:
        compiled = ql.compile(circuit)
        with flat_jobs() as made:
            plans = [ql.run(circuit, **request).plan, compiled.run(**request).plan, compiled.run(**request).plan]
        assert made
        assert plans == [ql.plan(circuit, **request)] * 3
        (region,) = plans[0].regions
        assert (region.qubits, region.passes) == (tuple(range(circuit.num_qubits)), 1)
        assert min(region.work, region.seconds, plans[0].memory_bytes) > 0
        assert f"engine={region.engine} backend=cpu" in str(plans[2])


@pytest.mark.parametrize(
    "change",
    [
        {"parameters": [np.nan]},
        {"parameters": np.array([np.inf])},
        {"parameters": [1e300]},
        {"parameters": [1j]},
        {"parameters": ["1"]},
        {"parameters": [1.0, 2.0]},
        {"parameters": np.ones((1, 1))},
        {"parameters": None},
        {"parameters": {"other": 1.0}},
        {"observables": "XZ"},
        {"seed": -1},
        {"progress": 3},
        {"threads": 0},
        {"memory_limit": 1},
    ],
    ids=str,
)
def test_a_repeated_call_checks_its_input_as_the_first_does(change):
    circuit = ending_in(library.RXXGate(Parameter("angle")), 3)
    compiled, request = ql.compile(circuit), {"parameters": [0.5], "observables": "XZY"}
    compiled.run(**request)
    with pytest.raises(QlockstepError) as first:
        ql.run(circuit, **request | change)
    with pytest.raises(type(first.value)) as repeated:
        compiled.run(**request | change)
    assert str(repeated.value) == str(first.value)


def test_a_bad_set_in_a_batch_is_named():
    sets = np.ones((50, 1))
    sets[37] = np.nan
    with pytest.raises(CircuitError, match="parameter set 37"):
        ql.compile(ending_in(library.RXXGate(Parameter("angle")), 3)).sweep(sets, observables="XZY")


def long_state(**request):
    """On the narrowest words it takes seconds, and the kernels report many times in each."""
    circuit = QuantumCircuit(12)
    with circuit.for_loop(range(10_000)):
        circuit.u(0.3, 0.2, 0.1, range(12))
        circuit.cx(range(11), range(1, 12))
    with patch.dict(os.environ, QLOCKSTEP_SIMD="scalar"):
        ql.run(circuit, statevector=True, **request)


def long_sweep(**request):
    circuit = ending_in(library.RXXGate(Parameter("angle")), 8).compose(layered(8, 500), front=True)
    ql.compile(circuit).sweep(np.full((10**6, 1), 0.3), observables="X" * 8, **request)


def many_shots(**request):
    ql.run(many_outcomes(12, 40), shots=10**6, engine="dense", **request)


@pytest.mark.parametrize("job", [long_state, long_sweep, many_shots])
def test_long_work_reports_progress_and_stops_on_ctrl_c(job, monkeypatch):
    """Ctrl-C is pressed on another thread once a report has come from within the work."""
    monkeypatch.setattr(time, "monotonic", itertools.count(time.monotonic()).__next__)
    reports, presser = [], threading.Thread(target=_thread.interrupt_main)

    def progress(share):
        reports.append(share)
        if share > 0 and presser.ident is None:
            presser.start()

    with flat_jobs() as made, pytest.raises(KeyboardInterrupt):
        job(progress=progress, threads=2)
    assert made
    assert reports == sorted(reports)
    assert 0 < reports[-1] < 1
