"""Marginals, amplitudes, unitaries, saves, initial states and evolutions, against one process."""

from functools import partial

import numpy as np
import pytest
import qiskit_aer  # noqa: F401  It gives circuits their save methods.
from noisy_circuits import damping_model, tangle
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, random_statevector
from rank_launch import on_ranks

import qlockstep as ql


def _evolving(qubits):
    terms = [(pair, [place, place + 1], 0.1 * place + 0.2) for place in range(len(qubits) - 1) for pair in ("XY", "ZZ")]
    circuit = tangle(18, 1)
    circuit.append(
        PauliEvolutionGate(SparsePauliOp.from_sparse_list(terms[:-2] + terms[-1:], len(qubits)), 0.2), qubits
    )
    return circuit.compose(tangle(18, 1, seed=1))


def _saving():
    circuit = tangle(4, 2).measure_all(inplace=False)
    circuit.save_probabilities([1])
    return circuit


# With whether all ranks share the state.
CASES = {
    "marginal": (partial(tangle, 18, 3), {"probabilities": [17, 2, 9], "amplitudes": [0, 2**18 - 1, 70_000]}, True),
    "low marginal": (partial(tangle, 18, 3), {"probabilities": [0], "shots": 5, "precision": "single"}, True),
    "noisy marginal": (partial(tangle, 11, 8), {"probabilities": True, "noise": damping_model()}, True),
    "matrix": (partial(tangle, 18, 12), {"density_matrix": [17, 0], "amplitudes": [3]}, False),
    "unitary": (partial(tangle, 9, 4), {"unitary": True}, True),
    "start": (partial(tangle, 18, 1), {"initial_state": random_statevector(2**18, seed=1), "statevector": True}, True),
    "evolution": (partial(_evolving, [16, 3, 9, 0, 12, 5, 14, 17]), {"statevector": True}, True),
    "wide evolution": (partial(_evolving, list(range(18))), {"statevector": True}, False),
    "saves": (_saving, {"saved": True, "shots": 20}, False),
}


def _run(name, comm):
    build, request, _ = CASES[name]
    return ql.run(build(), comm=comm, seed=5, **request)


JOBS = {name: partial(_run, name) for name in CASES}


def _bits(*arrays):
    return [None if array is None else np.asarray(array).tobytes() for array in arrays]


def _on_first_rank(result):
    saved = (result.saved or {}).get("probabilities")
    return _bits(result.statevector, result.probabilities, result.density_matrix, result.unitary, saved)


@pytest.mark.parametrize("size", [2, 4])
def test_ranks_give_the_bits_of_one_process(size, tmp_path):
    for name, (first, *others) in on_ranks(size, __file__, list(CASES), tmp_path).items():
        alone = _run(name, None)
        assert not isinstance(first, Exception), (name, first)
        assert first.plan.regions[0].ranks == (size if CASES[name][2] else 1), name
        assert _on_first_rank(first) == _on_first_rank(alone), name
        for result in (first, *others):
            assert (result.counts, _bits(result.amplitudes)) == (alone.counts, _bits(alone.amplitudes)), name
        assert not any(any(_on_first_rank(result)) for result in others), name
