"""Density matrices that are split and trajectories that are shared, against one process."""

from functools import partial

import pytest
from noisy_circuits import damping_model, random_noisy, tangle
from qiskit import QuantumCircuit
from rank_launch import on_ranks
from sample_circuits import many_outcomes

import qlockstep as ql


def _dynamic():
    circuit = QuantumCircuit(10, 3).compose(tangle(10, 2))
    circuit.ccx(9, 0, 8)
    circuit.measure(9, 0)
    with circuit.while_loop((circuit.clbits[0], 1)):
        circuit.reset(9)
        circuit.ry(0.01, 9)
        circuit.cx(9, 8)
        circuit.measure(9, 0)
    return circuit.compose(tangle(10, 1, seed=1))


def _clifford():
    circuit = QuantumCircuit(40)
    circuit.h(0)
    circuit.cx(range(39), range(1, 40))
    return circuit


EXACT = {"observables": ["XZ" * 5, "Z" * 10], "density_matrix": True}
ESTIMATED = {"shots": 300, "observables": ["XZI", "ZZY"], "trajectories": 200, "engine": "trajectories"}
CASES = {
    "split": (partial(tangle, 10, 4), EXACT),
    "split counts": (partial(tangle, 11, 8), {"shots": 500, "engine": "density", "precision": "single"}),
    "split dynamic": (_dynamic, EXACT | {"precision": "single"}),
    "small": (partial(tangle, 3, 3), {"shots": 50, "density_matrix": [1]}),
    "shared": (partial(tangle, 3, 3), ESTIMATED),
    "shared dynamic": (lambda: random_noisy(1, 3, 20).compose(tangle(3, 1)), ESTIMATED),
    "shared lanes": (partial(many_outcomes, 4, 12), {"shots": 301, "engine": "trajectories"}),
    "shared few": (partial(tangle, 14, 6), {"shots": 2}),
    "shared frames": (_clifford, {"shots": 9000}),
    "shared frames with means": (_clifford, {"shots": 9000, "observables": "X" * 40}),
    "means on frames": (_clifford, {"observables": ["X" * 40, "Z" * 40]}),
}


def _run(name, comm):
    build, request = CASES[name]
    return ql.run(build(), noise=damping_model(), comm=comm, seed=5, **request)


JOBS = {name: partial(_run, name) for name in CASES}


def _bits(result):
    arrays = (result.expectations, result.standard_errors, result.density_matrix)
    return list((result.counts or {}).items()), *(None if array is None else array.tobytes() for array in arrays)


@pytest.mark.parametrize("size", [2, 4])
def test_ranks_give_the_bits_of_one_process(size, tmp_path):
    """One test for all cases, since each worker that took a case would run them all on ranks of its own."""
    for name, (first, *others) in on_ranks(size, __file__, list(JOBS), tmp_path).items():
        assert isinstance(first, ql.Result), (name, first)
        expected = _bits(_run(name, None))
        assert _bits(first) == expected, name
        assert [_bits(other) for other in others] == [(*expected[:-1], None)] * (size - 1), name
        assert first.plan.regions[0].ranks == (1 if name in ("small", "means on frames") else size), name
        if name in ("split", "split counts"):
            predicted = ql.plan(CASES[name][0](), noise=damping_model(), ranks=size, **CASES[name][1])
            assert 0 < first.plan.sent_bytes == predicted.sent_bytes, name
