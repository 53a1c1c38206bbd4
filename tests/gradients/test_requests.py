"""Gradients beside the other features: regions, sweeps, backends, progress, and refusals."""

import pickle

import numpy as np
import pytest
from gradient_circuits import by_differences, ladder, random_circuit, random_sums, some_values
from noisy_circuits import damping_model
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Gate, Parameter, PowerModifier, library
from qiskit.circuit.classical import types
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql
from qlockstep.kernels import _native

A = Parameter("a")


def _request(circuit, **more):
    observables = random_sums(0, circuit.num_qubits)
    return {"parameters": some_values(circuit), "observables": observables, "gradients": True} | more


def _check_along_a_direction(circuit, observables):
    compiled, values, direction = ql.compile(circuit), some_values(circuit), some_values(circuit, 1) / 10
    result = compiled.run(parameters=values, observables=observables, gradients=True)
    along = by_differences(
        lambda at: compiled.run(parameters=values + at * direction, observables=observables).expectations, np.zeros(1)
    )
    assert np.abs(along).min() > 1e-6
    np.testing.assert_allclose(result.gradients @ direction, along[:, 0], rtol=0, atol=1e-9)
    return result.plan


def test_a_local_cost_on_a_hundred_shallow_qubits():
    near = SparsePauliOp.from_sparse_list([("ZX", [qubit, qubit + 1], 1.0) for qubit in range(99)], 100)
    far = SparsePauliOp.from_sparse_list([("ZYZ", [3, 50, 97], 2.0), ("ZZ", [3, 50], 1.0)], 100)
    plan = _check_along_a_direction(ladder(100, 3), [near, far])
    assert max(len(region.qubits) for region in plan.regions) < 20


def test_separate_regions_multiply_and_one_without_parameters_takes_any_engine():
    circuit = QuantumCircuit(84).compose(ladder(14, 2), range(14))
    circuit.compose(
        ladder(10, 2).assign_parameters([A * (index / 7) for index in range(40)]), range(14, 24), inplace=True
    )
    circuit.h(24)
    circuit.cx(range(24, 83), range(25, 84))
    observable = SparsePauliOp.from_sparse_list([("ZX" + "X" * 60, [0, 15, *range(24, 84)], 1.0), ("Y", [7], 0.5)], 84)
    assert {region.engine for region in _check_along_a_direction(circuit, [observable]).regions} == {"dense", "frames"}


@pytest.mark.parametrize(
    ("qubits", "noise"), [(1, None), (3, None), (6, None), (10, None), (16, None), (7, damping_model())]
)
@pytest.mark.parametrize("precision", ["double", "single"])
def test_the_bits_are_the_same_for_all_words_and_threads_and_in_sweeps(qubits, noise, precision, monkeypatch):
    circuit = random_circuit(qubits, qubits, 25).compose(ladder(qubits, 2).assign_parameters([A.sin()] * 4 * qubits))
    compiled, request = ql.compile(circuit), _request(circuit, precision=precision, noise=noise)
    sets = np.array(
        [request.pop("parameters"), *(some_values(circuit, seed) for seed in range(1, 11 if qubits < 7 else 2))]
    )
    expected = [ql.run(circuit, parameters=values, threads=1, **request).gradients.tobytes() for values in sets]
    for threads, simd in enumerate(_native.simd_levels(), 2):
        monkeypatch.setenv("QLOCKSTEP_SIMD", simd)
        assert [it.gradients.tobytes() for it in compiled.sweep(sets, threads=threads, **request)] == expected
        assert compiled.run(parameters=sets[1], threads=threads, **request).gradients.tobytes() == expected[1]


def test_a_compiled_circuit_follows_its_calls_and_survives_a_pickle():
    circuit = ladder(4, 2)
    compiled = ql.compile(circuit)
    for seed in range(4):
        request = {"parameters": some_values(circuit, seed), "observables": random_sums(seed // 2, 4)}
        assert compiled.run(**request).gradients is None
        expected = ql.run(circuit, gradients=True, **request)
        for own in (compiled, pickle.loads(pickle.dumps(compiled))):
            result = pickle.loads(pickle.dumps(own.run(gradients=True, **request)))
            assert (result.gradients.tobytes(), result.parameter_names) == (
                expected.gradients.tobytes(),
                expected.parameter_names,
            )


def test_other_outputs_keep_their_bits():
    circuit = ladder(3, 2)
    request = _request(circuit, shots=50, seed=1, statevector=True, unitary=True)
    result, plain = ql.run(circuit, **request), ql.run(circuit, **request | {"gradients": False})
    assert (result.counts, result.statevector.tobytes()) == (plain.counts, plain.statevector.tobytes())
    assert result.unitary.tobytes() == plain.unitary.tobytes()
    assert result.gradients.tobytes() == ql.run(circuit, **_request(circuit)).gradients.tobytes()


@pytest.mark.parametrize(
    ("qubits", "precision", "tolerance"), [(2, "single", 1e-13), (13, "double", 1e-13), (13, "single", 1e-5)]
)
def test_the_cuda_kernels_agree_to_rounding(emulated_gpu, qubits, precision, tolerance):
    circuit = ladder(qubits, 2)
    circuit.cx(range(qubits - 1), range(1, qubits))
    request = _request(circuit, precision=precision)
    result = ql.run(circuit, backend="cuda", **request)
    assert result.plan.regions[0].backend == "cuda"
    np.testing.assert_allclose(result.gradients, ql.run(circuit, backend="cpu", **request).gradients, atol=tolerance)


def test_memory_is_two_states_at_any_depth_and_for_any_number_of_observables():
    for layers, sums in ((24, 1), (60, 20)):
        circuit = ladder(24, layers)
        plan = ql.plan(circuit, **_request(circuit, observables=random_sums(0, 24, sums)))
        assert 2 * 16 << 24 <= plan.memory_bytes < 2.3 * (16 << 24)
    with pytest.raises(ql.QlockstepError, match=r"two states of 24 qubits.*single precision"):
        ql.run(circuit, **_request(circuit, memory_limit=400e6))


@pytest.mark.parametrize(("qubits", "noise"), [(14, None), (5, damping_model())])
def test_progress_rises_and_may_stop_the_run(qubits, noise):
    circuit, shares = ladder(qubits, qubits), []
    ql.run(circuit, **_request(circuit, noise=noise, progress=shares.append))
    assert (shares, shares[-1]) == (sorted(shares), 1.0)
    assert len(set(shares)) > 5

    def interrupt(share):
        if share > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ql.run(circuit, **_request(circuit, noise=noise, progress=interrupt))


class _ByMatrix(Gate):
    def __init__(self, angle):
        super().__init__("by_matrix", 1, [angle])

    def __array__(self, dtype=None, copy=None):
        return np.diag([1, np.exp(1j * float(self.params[0]))])


class _ByRealPart(_ByMatrix):
    def __array__(self, dtype=None, copy=None):
        return np.diag([1, np.exp(1j * self.params[0].real)])


class _OnlyForNumbers(_ByMatrix):
    def _define(self):
        self.definition = QuantumCircuit(1)
        if isinstance(self.params[0], float):
            self.definition.rz(self.params[0], 0)


@pytest.mark.parametrize(
    ("gate", "cause"),
    [
        (_ByRealPart(A), r"instruction 1 \(by_matrix\): it has no gradient"),
        (_OnlyForNumbers(A), r"instruction 1 \(by_matrix\): it has no gradient"),
        (_ByMatrix(A), r"instruction 1 \(by_matrix\): it has no gradient.*rotation gates"),
        (
            AnnotatedOperation(library.UGate(A, 1, 2), PowerModifier(0.5)),
            r"instruction 1 \(annotated\): it has no grad",
        ),
        (library.RXGate(abs(A)), r"the gradient needs .*a.*, which is no real number"),
        *((library.RXGate(abs(it)), "abs of what may be imaginary") for it in (1j * A, (A - 3) ** 0.5)),
        (library.RXGate(A.sign()), r"the angle sign\(a\) has no real derivative"),
    ],
)
def test_what_has_no_derivative_is_refused(gate, cause):
    circuit = QuantumCircuit(1)
    circuit.h(0)
    circuit.append(gate, [0])
    assert ql.run(circuit, parameters=[0.0], observables="Y").expectations is not None
    with pytest.raises(ql.QlockstepError, match=cause):
        ql.run(circuit, parameters=[0.0], observables="Y", gradients=True)


def test_faults_of_the_request_are_named():
    circuit = QuantumCircuit(1)
    circuit.rx(A, 0)
    request = {"parameters": [0.5], "observables": "Z", "gradients": True}
    for change, cause in [
        ({"observables": None, "shots": 5}, "Give observables too"),
        ({"gradients": "yes"}, "True or False"),
        ({"parameters": None}, "no value is given for the parameter a"),
        ({"parameters": [np.nan]}, "finite"),
        ({"parameters": [1e20]}, "at most 1e"),
        ({"engine": "frames"}, "gives no gradients. Choose the engine 'auto'"),
        ({"engine": "density", "backend": "cuda"}, "on the CPU only"),
    ]:
        with pytest.raises(ql.QlockstepError, match=cause):
            ql.run(circuit, **request | change)
    circuit.add_input("n", types.Uint(2))
    with pytest.raises(ql.QlockstepError, match="the input n is an integer"):
        ql.run(circuit, **request | {"parameters": [0.5, 1]})
