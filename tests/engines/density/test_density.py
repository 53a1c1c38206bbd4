import math
from functools import partial

import aer_oracle
import noise_oracle
import numpy as np
import pytest
from noisy_circuits import chain, damping_model, model_with, random_kraus, random_misreading, random_noisy, tangle
from planner_circuits import sparse_paulis
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, Qubit
from qiskit.circuit.classical import expr
from qiskit.quantum_info import DensityMatrix, Pauli, SparsePauliOp, partial_trace
from qiskit_aer import noise
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.engines.density import ordering, placing

run = partial(ql.run, engine="density", seed=1)
assert_close = partial(np.testing.assert_allclose, rtol=0, atol=1e-12)


def assert_exact(circuit, seed):
    labels = sparse_paulis(circuit.num_qubits, 6, np.random.default_rng(seed)) if circuit.num_qubits > 3 else []
    labels.append("Y" * circuit.num_qubits)
    result, matrix = (
        run(circuit, shots=20_000, observables=labels, density_matrix=True),
        noise_oracle.density_matrix(circuit),
    )
    assert_close(result.density_matrix, matrix)
    assert_close(result.expectations, [np.trace(Pauli(label).to_matrix() @ matrix).real for label in labels])
    assert result.standard_errors is None
    assert noise_oracle.p_value(result.counts, noise_oracle.distribution(circuit)) > 1e-5


@pytest.mark.parametrize("seed", range(100, 130))
def test_random_circuits_match_qiskits_density_matrix(seed):
    assert_exact(random_noisy(seed, 1 + seed % 4, 18, is_dynamic=seed % 5 > 0), seed)


@pytest.mark.parametrize("seed", range(200, 206))
def test_a_state_that_shrinks_and_is_cut_into_stages_stays_exact(seed, monkeypatch):
    monkeypatch.setattr(placing, "_LEAST_BITS_TO_SHRINK", 0)
    monkeypatch.setattr(ordering, "_LEAST_BITS", 0)
    monkeypatch.setattr(placing, "_MAPS_AT_ONCE", 7)
    assert_exact(random_noisy(seed, 5, 22), seed)


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_state_of_many_tiles_matches_aer(precision):
    circuit, model = tangle(9, 4), damping_model()
    circuit.ccx(8, 0, 4)
    matrix = run(circuit, noise=model, density_matrix=True, precision=precision).density_matrix
    assert matrix.dtype == (np.complex128 if precision == "double" else np.complex64)
    assert_close(matrix, aer_oracle.density_matrix(circuit, model), atol=1e-12 if precision == "double" else 1e-7)


@pytest.mark.parametrize("qubits", [[2], [3, 0], [1, 4, 2], [4]])
def test_the_listed_qubits_are_kept_in_their_order(qubits):
    circuit = random_noisy(3, 4, 20)
    circuit.add_bits([Qubit()])
    reduced = partial_trace(noise_oracle.density_matrix(circuit), sorted(set(range(5)) - set(qubits)))
    axes = [len(qubits) - 1 - sorted(qubits).index(qubit) for qubit in reversed(qubits)]
    expected = reduced.data.reshape((2,) * 2 * len(qubits)).transpose([*axes, *(len(qubits) + axis for axis in axes)])
    assert_close(ql.run(circuit, density_matrix=qubits).density_matrix, expected.reshape(reduced.data.shape))


@pytest.mark.parametrize("width", [4, 5])
def test_wide_channels_and_misreadings(width):
    rng, circuit = np.random.default_rng(width), QuantumCircuit(5, 5).compose(tangle(5, 2))
    circuit.append(random_kraus(width, rng), rng.permutation(5)[:width].tolist())
    circuit.append(noise.PauliLindbladError(["XYZIZ", "IIZXX"], [0.1, 0.2]), range(5))
    circuit.measure(range(5), range(5))
    circuit.append(random_misreading(width, rng).to_instruction(), [], rng.permutation(5)[:width].tolist())
    assert noise_oracle.p_value(run(circuit, shots=50_000).counts, noise_oracle.distribution(circuit)) > 1e-5


def test_a_value_may_be_stored_into_the_clbits_that_it_reads():
    circuit = QuantumCircuit(3, 3).compose(tangle(3, 2))
    register = circuit.cregs[0]
    circuit.measure(range(3), range(3))
    circuit.store(register, expr.add(register, 3))
    with circuit.if_test((register[1], 1)):
        circuit.store(register, expr.bit_xor(expr.shift_right(register, 1), 4))
    expected = dict.fromkeys([f"{value:03b}" for value in range(8)], 0.0)
    for key, probability in DensityMatrix(tangle(3, 2)).probabilities_dict().items():
        value = (int(key, 2) + 3) % 8
        expected[f"{value >> 1 ^ 4 if value & 2 else value:03b}"] += probability
    assert noise_oracle.p_value(run(circuit, shots=20_000).counts, expected) > 1e-5


def test_a_local_observable_of_a_wide_shallow_circuit_is_exact():
    wide, model = chain(100, 3), damping_model()
    near = QuantumCircuit(8)
    for item in wide.data:
        qubits = [wide.find_bit(qubit).index - 46 for qubit in item.qubits]
        if all(0 <= qubit < 8 for qubit in qubits):
            near.append(item.operation, qubits)
    everywhere = [SparsePauliOp.from_sparse_list([("XZ", [qubit, qubit + 1], 1)], 100) for qubit in range(99)]
    result = ql.run(wide, noise=model, observables=everywhere)
    assert {region.engine for region in result.plan.regions} == {"density"}
    assert_close(
        result.expectations[49],
        DensityMatrix(aer_oracle.density_matrix(near, model)).expectation_value(Pauli("IIIZXIII")),
    )


@pytest.mark.parametrize("seed", range(8))
def test_few_products_need_only_their_own_letters(seed, monkeypatch):
    monkeypatch.setattr(ordering, "_LEAST_BITS", 0)
    rng, circuit = np.random.default_rng(seed), random_noisy(400 + seed, 4, 16)
    labels = ["".join(rng.choice(list("IXYZZ"), 4)) for _ in range(1 + seed % 3)] + ["IIII"]
    assert_close(run(circuit, observables=labels).expectations, noise_oracle.expectations(circuit, labels))


def test_one_product_on_all_qubits_of_a_wide_shallow_circuit_is_exact():
    """A flip spreads to all later qubits, so every other one changes their parity."""
    circuit, model = QuantumCircuit(100), model_with("cx", noise.pauli_error([("XI", 0.01), ("II", 0.99)]))
    circuit.ry(0.7, 0)
    circuit.cx(range(99), range(1, 100))
    assert_close(ql.run(circuit, noise=model, observables="Z" * 100).expectations, [0.98**50])


def test_cones_share_a_density_matrix_only_while_it_stays_small():
    field = SparsePauliOp.from_sparse_list([(letter, [qubit], 1) for qubit in range(40) for letter in "XZ"], 40)
    assert ql.plan(chain(40, 2), noise=damping_model(), observables=field, threads=2).memory_bytes < 2**24


def test_many_resets_need_no_branches():
    circuit = QuantumCircuit(3)
    for _ in range(40):
        circuit.ry(0.9, range(3))
        circuit.cx([0, 1], [1, 2])
        circuit.reset(0)
    assert_close(
        ql.run(circuit, observables="ZII").expectations, DensityMatrix(circuit).expectation_value(Pauli("ZII"))
    )


def test_a_loop_runs_until_no_weight_is_left():
    text = qasm3("while (!c[0]) { reset q[0]; ry(0.4) q[0]; rx(0.3) q[1]; c[0] = measure q[0]; }")
    leaving = math.sin(0.2) ** 2
    expected = math.fsum(leaving * (1 - leaving) ** (turns - 1) * math.cos(0.3 * turns) for turns in range(1, 2000))
    assert_close(run(text, observables="ZI").expectations, [expected])


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize(
    "loop",
    [
        "while (!c[0]) { rx(0.1) q[1]; }",
        "while (c != 3) { h q[1]; c[0] = measure q[1]; }",
        "while (!c[0]) { h q[0]; h q[0]; c[0] = measure q[0]; }",
        "while (!c[0]) { z q[0]; c[1] = !c[1]; c[0] = measure q[0]; }",
    ],
)
def test_an_endless_loop_is_reported(loop, precision):
    with pytest.raises(ql.QlockstepError, match="never ends"):
        run(qasm3("c = measure q;" + loop), shots=10, precision=precision)


def test_a_condition_on_too_many_outcomes_is_left_to_trajectories():
    circuit = QuantumCircuit(13, 13).compose(chain(13, 2))
    circuit.measure(range(13), range(13))
    with circuit.if_test((circuit.cregs[0], 5)):
        circuit.ry(1, 0)
    circuit.measure(0, 0)
    with pytest.raises(ql.QlockstepError, match="more than 12 outcomes"):
        run(circuit, noise=damping_model(), shots=10)
    assert ql.plan(circuit, noise=damping_model(), shots=10).regions[0].engine == "trajectories"


def test_a_sweep_may_turn_a_wide_gate():
    circuit = tangle(3, 2)
    circuit.mcp(Parameter("angle"), [0, 1], 2)
    circuit.append(noise.reset_error(0.1), [2])
    for angle, result in zip((0.4, 2.0), ql.compile(circuit).sweep([[0.4], [2.0]], density_matrix=True), strict=True):
        assert_close(result.density_matrix, DensityMatrix(circuit.assign_parameters([angle])).data)


def test_an_exact_job_that_is_too_wide_names_a_way_out_that_works():
    request = {"noise": damping_model(0.001), "observables": "Z" * 18}
    with pytest.raises(ql.QlockstepError, match="trajectories="):
        ql.run(tangle(18, 8), memory_limit=2**30, **request)
    assert ql.run(tangle(18, 8), trajectories=4, **request).standard_errors.shape == (1,)


def test_a_noisy_statevector_is_refused_with_a_way_out():
    with pytest.raises(ql.QlockstepError, match="density_matrix="):
        ql.run(chain(2, 2), noise=damping_model(), statevector=True)


def test_a_whole_matrix_needs_little_more_than_its_own_size():
    plan = ql.plan(tangle(14, 4), noise=damping_model(), density_matrix=True, threads=2, memory_limit=2**40)
    assert 16 * 4**14 < plan.memory_bytes < 1.05 * 16 * 4**14


def test_progress_rises_and_can_stop_a_run():
    reports = []
    run(qasm3("while (!c[0]) { h q[0]; c[0] = measure q[0]; }"), shots=1, observables="ZZ", progress=reports.append)
    assert len(reports) > 10
    assert reports == sorted(reports)

    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(qasm3("while (!c[0]) { rx(0.001) q[0]; c[0] = measure q[0]; }"), shots=1, progress=stop)


@pytest.mark.parametrize(("qubits", "precision"), [(2, "double"), (4, "single"), (7, "double")])
def test_a_gpu_gives_the_same_bits(emulated_gpu, qubits, precision):
    circuit = random_noisy(qubits, qubits, 14)
    request = {"shots": 500, "observables": "X" * qubits, "density_matrix": True, "precision": precision}
    cpu, cuda = (run(circuit, backend=backend, **request) for backend in ("cpu", "cuda"))
    assert emulated_gpu.launches
    assert (cuda.counts, cuda.expectations) == (cpu.counts, cpu.expectations)
    assert cuda.density_matrix.tobytes() == cpu.density_matrix.tobytes()
