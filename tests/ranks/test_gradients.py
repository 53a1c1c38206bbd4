"""Gradients over ranks, against one process."""

from functools import partial

import numpy as np
from gradient_circuits import ladder, some_values
from noisy_circuits import damping_model
from qiskit.quantum_info import SparsePauliOp
from rank_launch import on_ranks

import qlockstep as ql


def _call(qubits, **more):
    circuit = ladder(qubits, 2)
    for qubit in range(qubits):
        circuit.cry(circuit.parameters[qubit] / 4, qubit, (qubit + 1) % qubits)
    local = SparsePauliOp.from_sparse_list([("XY", [q, (q + 1) % qubits], q + 1.0) for q in range(qubits)], qubits)
    # No slice holds all the qubits that these flip.
    wide = SparsePauliOp(["X" * qubits, "Y" * qubits, "ZY" + "X" * (qubits - 2)], [300, -200, 100])
    return circuit, {"parameters": some_values(circuit), "observables": [local, wide], "gradients": True, **more}


CASES = {"split": partial(_call, 17), "small": partial(_call, 4), "noisy": partial(_call, 4, noise=damping_model())}


def _run(name, comm):
    circuit, request = CASES[name]()
    return ql.run(circuit, comm=comm, **request)


JOBS = {name: partial(_run, name) for name in CASES}


def test_ranks_agree_with_one_process_to_rounding(tmp_path):
    for name, results in on_ranks(4, __file__, list(JOBS), tmp_path).items():
        assert all(isinstance(result, ql.Result) for result in results), (name, results)
        expected = _run(name, None).gradients
        assert np.abs(expected).max(axis=1).min() > 1e-3
        np.testing.assert_allclose(results[0].gradients, expected, rtol=0, atol=1e-11)
        assert len({result.gradients.tobytes() for result in results}) == 1
        assert (results[0].plan.regions[0].ranks, results[0].plan.sent_bytes > 0) == (
            (4, True) if name == "split" else (1, False)
        )
    circuit, request = CASES["split"]()
    assert ql.plan(circuit, ranks=4, **request).sent_bytes > 0
