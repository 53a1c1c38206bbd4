from functools import partial

import noise_oracle
import numpy as np
import pytest
from noisy_circuits import chain, damping_model, model_with, random_noisy, tangle
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import noise
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.engines.trajectories import layout

pytestmark = pytest.mark.usefixtures("without_lanes")

run = partial(ql.run, engine="trajectories", seed=1)


@pytest.mark.parametrize("seed", range(300, 330))
def test_random_circuits_match_qiskits_density_matrix_in_distribution(seed):
    circuit = random_noisy(seed, 1 + seed % 4, 18, is_dynamic=seed % 5 > 0)
    labels = [letter * circuit.num_qubits for letter in "XYZ"]
    result = run(circuit, shots=20_000, observables=labels, trajectories=4000)
    assert noise_oracle.p_value(result.counts, noise_oracle.distribution(circuit)) > 1e-5
    assert (
        abs(result.expectations - noise_oracle.expectations(circuit, labels)) <= 5 * result.standard_errors + 1e-9
    ).all()


def damped(rate):
    circuit = QuantumCircuit(3, 3)
    for item in chain(3, 4).data:
        circuit.append(item)
        circuit.append(noise.amplitude_damping_error(rate), item.qubits[-1:])
    circuit.measure(range(3), range(3))
    return circuit


@pytest.mark.parametrize("engine", ["trajectories", "density"])
@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_the_statistical_test_fails_if_a_damping_rate_is_a_tenth_off(engine, factor):
    counts = ql.run(damped(0.1), shots=100_000, engine=engine, seed=2).counts
    assert noise_oracle.p_value(counts, noise_oracle.distribution(damped(0.1))) > 1e-3
    assert noise_oracle.p_value(counts, noise_oracle.distribution(damped(0.1 * factor))) < 1e-8


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_long_damped_history_neither_vanishes_nor_drifts(precision):
    circuit, error = QuantumCircuit(1, 1), noise.amplitude_damping_error(0.3).to_instruction()
    for _ in range(600):
        circuit.x(0)
        circuit.append(error, [0])
    circuit.measure(0, 0)
    one = 0.7 / 1.7
    assert noise_oracle.p_value(run(circuit, shots=1000, precision=precision).counts, {"0": 1 - one, "1": one}) > 1e-5


def test_wide_states_agree_with_the_exact_engine():
    measured, model = QuantumCircuit(16, 4).compose(chain(16, 4)), damping_model(0.01)
    measured.measure([0, 7, 8, 15], range(4))
    exact = ql.run(measured, noise=model, shots=10**7, engine="density", seed=1).counts
    counts = run(measured, noise=model, shots=1000).counts
    assert noise_oracle.p_value(counts, {key: tally / 1e7 for key, tally in exact.items()}) > 1e-5


def test_standard_errors_are_the_spread_of_the_estimates():
    """The terms of the first sum move together, and those of the second cancel."""
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.cx(0, 1)
    sums = [SparsePauliOp(["ZI", "IZ"]), SparsePauliOp(["ZI", "IZ"], [1, -1])]
    request = {"noise": model_with("x", noise.amplitude_damping_error(0.2)), "observables": sums, "trajectories": 3000}
    results = ql.compile(circuit).sweep([None] * 60, engine="trajectories", seed=3, **request)
    expected = 4 * np.sqrt(0.2 * 0.8 / 3000)
    np.testing.assert_allclose([result.standard_errors for result in results], [[expected, 0]] * 60, rtol=0.12)
    assert np.std([result.expectations[0] for result in results]) == pytest.approx(expected, rel=0.3)


def test_the_errors_of_separate_regions_are_joined():
    circuit = tangle(11, 3).tensor(tangle(11, 3, seed=1))
    request = {"noise": damping_model(), "observables": [("I" * 10 + "Z") * 2, "Z" + "I" * 21]}
    result = run(circuit, trajectories=2000, **request)
    assert len(result.plan.regions) > 1
    assert (result.standard_errors > 0).all()
    assert (abs(result.expectations - ql.run(circuit, **request).expectations) < 5 * result.standard_errors).all()


def test_expectations_are_only_estimated_on_request():
    with pytest.raises(ql.QlockstepError, match="trajectories="):
        run(chain(2, 2), noise=damping_model(), observables="ZZ")
    assert ql.run(chain(2, 2), noise=damping_model(), observables="ZZ", trajectories=10**6).standard_errors is None


def test_the_choice_of_engine_follows_the_work_and_not_the_memory():
    def engine(qubits, **request):
        return ql.plan(tangle(qubits, 8), noise=damping_model(), shots=1000, **request).regions[0].engine

    assert (engine(6), engine(13), engine(13, memory_limit=2**45), engine(20)) == ("density", *["trajectories"] * 3)


@pytest.mark.parametrize("qubits", [3, 15, 21])
def test_the_bits_depend_on_neither_threads_nor_memory(qubits):
    request = {"noise": damping_model(0.004), "shots": 30 if qubits < 20 else 6, "precision": "single"}
    circuit = tangle(qubits, 3)
    least = ql.plan(circuit, engine="trajectories", threads=3, **request).memory_bytes
    changes = [{"threads": 1}, {"threads": 5}, {"threads": 3, "memory_limit": least}]
    first, *others = (list(run(circuit, **request, **change).counts.items()) for change in changes)
    assert others == [first, first]


def test_short_segments_keep_the_distribution(monkeypatch):
    monkeypatch.setattr(layout, "_MOST_GATES_PER_QUBIT", 0.5)
    circuit = random_noisy(7, 4, 30)
    assert noise_oracle.p_value(run(circuit, shots=20_000).counts, noise_oracle.distribution(circuit)) > 1e-5


def test_a_final_outcome_may_be_overwritten_under_a_condition():
    text = qasm3(
        "x q[0]; h q[1]; c[0] = measure q[0]; c[1] = measure q[1]; if (c[1]) { c[0] = measure q[2]; }", qubits=3
    )
    assert run(text, shots=100).counts.keys() == {"01", "10"}


@pytest.mark.parametrize(
    ("loop", "words"),
    [
        ("while (!c[0]) { rx(0.1) q[1]; }", "never ends"),
        ("while (!c[0]) { z q[0]; c[0] = measure q[0]; }", "100,000 turns"),
    ],
)
def test_an_endless_loop_is_reported(loop, words):
    with pytest.raises(ql.QlockstepError, match=words):
        run(qasm3("c = measure q;" + loop), shots=100)


def test_progress_can_stop_a_run():
    def stop(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(tangle(16, 8), noise=damping_model(), shots=10**7, progress=stop)


@pytest.mark.parametrize(("qubits", "precision"), [(2, "double"), (4, "single"), (12, "double")])
def test_a_gpu_gives_the_same_bits(emulated_gpu, qubits, precision):
    request = {"shots": 8, "observables": "X" * qubits, "trajectories": 3, "precision": precision}
    cpu, cuda = (run(random_noisy(qubits, qubits, 14), backend=backend, **request) for backend in ("cpu", "cuda"))
    assert emulated_gpu.launches
    assert (cuda.counts, cuda.expectations, cuda.standard_errors) == (cpu.counts, cpu.expectations, cpu.standard_errors)
