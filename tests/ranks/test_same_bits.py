"""Ranks against one process, whose own answers the other tests hold against oracles."""

import os
from functools import cache, partial

import numpy as np
import pair_circuits
import pytest
import rank_circuits
import stim
from qiskit import QuantumCircuit
from rank_launch import on_ranks
from sample_circuits import layered

import qlockstep as ql

# The fewest that eight ranks split.
QUBITS = 19


def _clifford():
    circuit = QuantumCircuit(40)
    circuit.h(range(0, 40, 8))
    circuit.cx(range(39), range(1, 40))
    return circuit


def _diagonal_on_top():
    """Its highest qubits are only controls and phases once they are awake."""
    circuit = layered(QUBITS, 1)
    for target in range(QUBITS - 3):
        circuit.cry(0.3 + target, QUBITS - 1 - target % 3, target)
        circuit.rzz(0.2, QUBITS - 1 - target % 3, target)
    return circuit


ALL = {"shots": 3000, "statevector": True, "observables": rank_circuits.paulis(QUBITS)}
BRANCHING = {"shots": 300, "observables": rank_circuits.paulis(QUBITS)[::4]}
STATIC = {
    "gates": (partial(rank_circuits.every_kind_of_gate, QUBITS, 1), ALL),
    "gates in single": (partial(rank_circuits.every_kind_of_gate, QUBITS, 2), {**ALL, "precision": "single"}),
    "expectations alone": (partial(rank_circuits.every_kind_of_gate, QUBITS, 3), {"observables": ALL["observables"]}),
    "counts alone": (partial(layered, QUBITS + 2, 12), {"shots": 1_100_000, "precision": "single", "threads": 2}),
    "wide gates": (partial(rank_circuits.wide_gates, QUBITS), {"statevector": True, "precision": "single"}),
    "pauli rotations": (partial(pair_circuits.of_every_family, QUBITS, 1), {"statevector": True}),
    "diagonal": (_diagonal_on_top, ALL),
    "prepared": (partial(rank_circuits.prepared, QUBITS), ALL),
    "groups": (partial(rank_circuits.in_groups, QUBITS), {"shots": 500, "statevector": True, "precision": "single"}),
}
WHOLE = {
    "small": (partial(layered, 5, 3), {"shots": 100, "statevector": True, "observables": ["XYZIZ"]}),
    "no gates": (partial(QuantumCircuit, 3), {"shots": 5, "statevector": True}),
    "clifford": (_clifford, {"shots": 9000}),
    "stim": (partial(stim.Circuit, "H 0\nCX 0 1\nX_ERROR(0.1) 1 2\nM 0 1 2"), {"shots": 5000}),
}
CASES = {
    **STATIC,
    **WHOLE,
    "dynamic": (partial(rank_circuits.dynamic, QUBITS), BRANCHING),
    "loop": (partial(rank_circuits.until_zero, QUBITS), {"shots": 40, "precision": "single", "engine": "dense"}),
}
SAVED = ("gates in single", "groups", "small", "no gates")


def _run(name, comm, **changes):
    build, request = CASES[name]
    return ql.run(build(), comm=comm, seed=5, **request | changes)


def _replayed(comm):
    """Only the last rank lacks the room for a copy."""
    limit = ql.plan(CASES["dynamic"][0](), comm=comm, **BRANCHING).memory_bytes
    return _run("dynamic", comm, memory_limit=limit if comm.rank == comm.size - 1 else None)


def _saved(name, comm):
    result = _run(name, comm, statevector=False, save_state=f"{name}.npy")
    return result, os.path.abspath(f"{name}.npy")


def _counted(comm):
    """Adds up the messages where they enter MPI."""
    sent = []

    class Counting(type(comm)):
        def Idup(self):
            copy, request = comm.Idup()
            request.Wait()
            return Counting(copy), request

        def Isend(self, message, destination):
            sent.append(message.nbytes)
            return super().Isend(message, destination)

    return _run("gates", Counting(comm), observables=None).plan.sent_bytes, sum(sent)


JOBS = {
    **{name: partial(_run, name) for name in CASES},
    **{f"saved {name}": partial(_saved, name) for name in SAVED},
    "replayed": _replayed,
    "counted": _counted,
    "compiled": lambda comm: ql.compile(CASES["diagonal"][0]()).run(comm=comm, seed=5, **ALL),
    "drawn seed": lambda comm: ql.run(layered(QUBITS, 2), shots=50, comm=comm),
}


@pytest.fixture(scope="module", params=[1, 2, 4, 8])
def outcomes(request, tmp_path_factory):
    return on_ranks(request.param, __file__, list(JOBS), tmp_path_factory.mktemp("ranks"))


@cache
def alone(name):
    return _run(name, None)


def assert_same(results, expected):
    tolerance = 1e-12 if expected.plan.precision == "double" else 1e-6
    for rank, result in enumerate(results):
        assert isinstance(result, ql.Result), repr(result)
        assert result.plan == results[0].plan
        assert list((result.counts or {}).items()) == list((expected.counts or {}).items())
        if expected.expectations is not None:
            np.testing.assert_allclose(result.expectations, expected.expectations, rtol=0, atol=tolerance)
            assert result.expectations.tobytes() == results[0].expectations.tobytes()
        if rank or expected.statevector is None:
            assert result.statevector is None
        else:
            assert np.array_equal(result.statevector.view(np.uint8), expected.statevector.view(np.uint8))


@pytest.mark.parametrize("name", CASES)
def test_ranks_give_the_bits_of_one_process(outcomes, name):
    assert_same(outcomes[name], alone(name))


@pytest.mark.parametrize("name", CASES)
def test_wide_states_and_frames_are_shared_and_small_states_are_not(outcomes, name):
    plan, size = outcomes[name][0].plan, len(outcomes[name])
    assert plan.ranks == size
    assert max(region.ranks for region in plan.regions) == (1 if name in ("small", "no gates") else size)
    assert (plan.sent_bytes > 0) == (size > 1 and name not in WHOLE)


def test_branches_that_are_replayed_give_the_same_bits_for_more_traffic(outcomes):
    assert_same(outcomes["replayed"], alone("dynamic"))
    if len(outcomes["replayed"]) > 1:
        assert outcomes["replayed"][0].plan.sent_bytes > outcomes["dynamic"][0].plan.sent_bytes


@pytest.mark.parametrize("name", STATIC)
def test_the_prediction_is_what_a_run_counts(outcomes, name):
    (build, request), counted = CASES[name], outcomes[name][0].plan
    predicted = ql.plan(build(), ranks=counted.ranks, **request | {"threads": counted.threads})
    for field in ("exchanges", "sent_bytes", "memory_bytes"):
        assert getattr(predicted, field) == getattr(counted, field)


def test_the_counted_bytes_are_those_that_mpi_is_given(outcomes):
    reported, sent = zip(*outcomes["counted"], strict=True)
    assert set(reported) == {max(sent)}


@pytest.mark.parametrize("name", SAVED)
def test_the_ranks_write_one_file(outcomes, name):
    result, file = outcomes[f"saved {name}"][0]
    state, expected = np.load(file), alone(name).statevector
    assert (result.statevector, result.counts, state.dtype) == (None, alone(name).counts, expected.dtype)
    assert np.array_equal(state.view(np.uint8), expected.view(np.uint8))
    assert not [entry for entry in os.listdir(os.path.dirname(file)) if entry.startswith(".")]


def test_a_compiled_circuit_runs_on_ranks(outcomes):
    assert_same(outcomes["compiled"], alone("diagonal"))
    assert outcomes["compiled"][0].plan.ranks == len(outcomes["compiled"])


def test_the_case_of_groups_is_factorized():
    assert len(alone("groups").plan.regions) == 3


def test_rank_0_draws_the_seed(outcomes):
    (seed,) = {result.seed for result in outcomes["drawn seed"]}
    assert_same(outcomes["drawn seed"], ql.run(layered(QUBITS, 2), shots=50, seed=seed))
