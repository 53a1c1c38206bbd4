import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import PauliEvolutionGate, efficient_su2
from qiskit.primitives import BasePrimitiveJob, BindingsArray, EstimatorPub, ObservablesArray, StatevectorEstimator
from qiskit.providers import JobStatus
from qiskit.quantum_info import (
    Operator,
    Pauli,
    PauliList,
    SparseObservable,
    SparsePauliOp,
    Statevector,
    random_pauli_list,
)

import qlockstep as ql
from qlockstep.interop.qiskit import Estimator

ANSATZ = efficient_su2(3, reps=1)
VALUES = np.random.default_rng(1).uniform(-3, 3, ANSATZ.num_parameters)


def hamiltonian(rng):
    return SparsePauliOp(random_pauli_list(3, 4, seed=rng, phase=False), rng.normal(size=4))


def means(*pub, **options):
    return Estimator(**options).run([pub]).result()[0].data.evs


def assert_agrees_with_qiskit(pub):
    ours, theirs = Estimator().run([pub]).result(), StatevectorEstimator().run([pub]).result()
    assert (ours.metadata, ours[0].metadata) == (theirs.metadata, theirs[0].metadata)
    assert ours[0].data.shape == theirs[0].data.shape
    for name in ("evs", "stds"):
        assert type(ours[0].data[name]) is np.ndarray
        np.testing.assert_allclose(ours[0].data[name], theirs[0].data[name], atol=1e-12, strict=True)


@pytest.mark.parametrize(
    ("observable_shape", "set_shape"),
    [
        ((), ()),
        ((1,), ()),
        ((), (1,)),
        ((3,), ()),
        ((), (2, 3)),
        ((3,), (3,)),
        ((3, 1), (4,)),
        ((3,), (4, 1)),
        ((2, 3), (1, 1, 1)),
        ((1, 1), (3,)),
        ((2, 1, 3), (4, 3)),
        ((3, 2), (2, 3, 1)),
    ],
)
def test_broadcasting_agrees_with_qiskit(observable_shape, set_shape):
    rng = np.random.default_rng(2)
    observables = np.empty(observable_shape, object)
    for index in np.ndindex(observable_shape):
        observables[index] = hamiltonian(rng)
    assert_agrees_with_qiskit((ANSATZ, observables.tolist(), rng.normal(size=(*set_shape, ANSATZ.num_parameters))))


@pytest.mark.parametrize(
    "observables",
    [
        "XYZ",
        ["ZZI", "XIY"],
        np.array([["XII"], ["IIY"]]),
        Pauli("-XZY"),
        PauliList(["XXI", "-IZY"]),
        {"XIZ": 0.5, "IYY": -2},
        {Pauli("XIZ"): 0.5, "ZZZ": 1},
        SparsePauliOp(["XXI", "XXI", "ZIY"], [1 + 1j, 2 - 1j, 1e-17j + 3]),
        SparsePauliOp("III", 2.5),
        SparseObservable.from_list([("XXZ", 1.5), ("IYI", -1)]),
        ObservablesArray([["XII", {"ZZZ": 2}]]),
    ],
    ids=lambda observables: type(observables).__name__,
)
def test_each_form_of_observable_agrees_with_qiskit(observables):
    assert_agrees_with_qiskit((ANSATZ, observables, VALUES))


def test_projectors_agree_with_their_matrices():
    state = Statevector(ANSATZ.assign_parameters(VALUES))
    zero_plus_r, one_minus_l = (state.expectation_value(Operator.from_label(label)).real for label in ("0+r", "1-l"))
    observables = ["0+r", {"0+r": 0.5, "1-l": -2}, SparseObservable("1-l")]
    expected = [zero_plus_r, 0.5 * zero_plus_r - 2 * one_minus_l, one_minus_l]
    np.testing.assert_allclose(means(ANSATZ, observables, VALUES), expected, atol=1e-12)


def test_each_form_of_parameter_values_agrees_with_qiskit():
    b, vector = Parameter("b"), ParameterVector("a", 11)
    one = QuantumCircuit(1, metadata={"tag": 1})
    one.ry(b, 0)
    for values in (0.3, [0.3], [1, 2, 3], [[0.3], [0.4]], [[1.0, 2.0]], {b: [1, 2]}, {"b": 2}):
        assert_agrees_with_qiskit((one, "Z", values))
    many = one.copy()
    for index, element in enumerate(vector):
        (many.rx, many.ry)[index % 2](element * (index + 1), 0)
    table = np.random.default_rng(3).normal(size=(2, 12))
    by_names = {b: table[:, 0], vector: table[:, 1:]}
    for values in (table, tuple(table[0]), by_names, BindingsArray(by_names)):
        assert_agrees_with_qiskit((many, "Z", values))
    assert_agrees_with_qiskit(EstimatorPub.coerce((many, ["Z", "X"], table)))
    for values in (None, [], np.empty((2, 0)), {}):
        assert_agrees_with_qiskit((one.assign_parameters([1]), "Z", values))


def test_an_evolution_agrees_with_qiskit():
    circuit = QuantumCircuit(2)
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XI", "ZZ", "IY"], [1, 0.5, 0.3]), Parameter("t")), [0, 1])
    assert_agrees_with_qiskit((circuit, [["ZI"], ["XY"]], [0.4, 1.3]))


def test_empty_arrays_give_empty_results():
    assert means(ANSATZ, "ZZZ", np.empty((0, ANSATZ.num_parameters))).shape == (0,)
    assert means(ANSATZ, [], VALUES).shape == (0,)
    assert len(Estimator().run([]).result()) == 0


@pytest.mark.parametrize("observable", [SparsePauliOp("Z", 1e-20), {"Z": 1e-20}, SparseObservable("Z") * 1e-20])
def test_small_terms_are_kept(observable):
    assert means(QuantumCircuit(1), observable) == 1e-20


def test_gives_the_bits_of_run():
    observable = hamiltonian(np.random.default_rng(4))
    for precision in ("double", "single"):
        expected = ql.run(ANSATZ, parameters=VALUES, observables=[observable], precision=precision).expectations[0]
        assert means(ANSATZ, observable, VALUES, float_precision=precision) == expected
        assert list(means(ANSATZ, observable, [VALUES] * 3, float_precision=precision, threads=3)) == [expected] * 3


def test_an_observable_that_is_edited_between_calls_is_read_again():
    circuit, observable = QuantumCircuit(1), SparsePauliOp("Z", 2)
    assert means(circuit, observable) == 2
    observable.coeffs[0] = 3
    assert means(circuit, observable) == 3
    observable.paulis[0] = "X"
    assert means(circuit, observable) == 0


def test_a_dynamic_circuit_gives_the_mean_over_its_branches():
    circuit = QuantumCircuit(2, 1)
    circuit.ry(Parameter("t"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    np.testing.assert_allclose(means(circuit, [["ZI"], ["IX"]], [0.5, 2]), [np.cos([0.5, 2]), [0, 0]], atol=1e-12)


def test_precision_adds_independent_normal_noise():
    pub = (QuantumCircuit(1), ["Z"] * 2000)
    estimator = Estimator(default_precision=0.1, seed=5)
    first, second, exact = estimator.run([pub, pub, (*pub, None, 0)]).result()
    assert first.data.evs.mean() == pytest.approx(1, abs=0.01)
    assert first.data.evs.std() == pytest.approx(0.1, rel=0.1)
    assert abs(np.corrcoef(first.data.evs, second.data.evs)[0, 1]) < 0.1
    assert (set(first.data.stds), first.metadata["target_precision"]) == ({0.1}, 0.1)
    assert set(exact.data.evs) == {1}
    assert np.array_equal(estimator.run([pub]).result()[0].data.evs, first.data.evs)
    assert estimator.run([pub], precision=0.5).result()[0].data.evs.std() == pytest.approx(0.5, rel=0.1)
    assert means(QuantumCircuit(1), "Z", None, 0.1).shape == ()


@pytest.mark.parametrize(
    ("pubs", "words"),
    [
        ((ANSATZ, "ZZZ", VALUES), "PUB 0: .* in a list"),
        ([(ANSATZ,)], "a PUB is a tuple"),
        ([(ANSATZ, "ZZZ", VALUES), (ANSATZ, "ZZZ")], "PUB 1: the circuit has 12 parameters, but 0"),
        ([(ANSATZ, "ZZZ", [1, 2])], "12 parameters, but 2"),
        ([(ANSATZ, "ZZ", VALUES)], "on 2 qubits, but the circuit has 3"),
        ([(ANSATZ, SparsePauliOp("ZZZ", 1j), VALUES)], "Non-Hermitian"),
        ([(ANSATZ, {"ZZZ": 1j}, VALUES)], "Non-Hermitian"),
        ([(ANSATZ, "ZAZ", VALUES)], "PUB 0"),
        ([(ANSATZ, 5, VALUES)], "observable type"),
        ([(ANSATZ, ["ZZZ"] * 2, [VALUES] * 3)], "not broadcastable"),
        ([(ANSATZ, "ZZZ", VALUES, -1)], "at least 0"),
        ([(ANSATZ, "ZZZ", VALUES, "single")], "float_precision"),
    ],
)
def test_a_bad_pub_raises_the_kind_of_error_that_qiskit_raises(pubs, words):
    with pytest.raises((ValueError, TypeError)) as theirs:
        StatevectorEstimator().run(pubs)
    with pytest.raises(theirs.type, match=words) as ours:
        Estimator().run(pubs)
    assert isinstance(ours.value, ql.QlockstepError)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (VALUES + 1j, "must be real"),
        (VALUES * np.nan, "finite"),
        ({(ANSATZ.parameters[0],) * 12: VALUES}, "given twice"),
    ],
)
def test_values_that_qiskit_would_misread_are_refused(values, words):
    with pytest.raises(ql.QlockstepError, match=words):
        means(ANSATZ, "ZZZ", values)


def test_the_job_is_done_and_both_survive_pickling():
    job = pickle.loads(pickle.dumps(Estimator(seed=1))).run([(QuantumCircuit(1), "Z")])
    assert isinstance(job, BasePrimitiveJob)
    assert (job.status(), job.done(), job.in_final_state()) == (JobStatus.DONE, True, True)
    assert (job.cancel(), job.cancelled(), job.running()) == (False, False, False)
    copy = pickle.loads(pickle.dumps(job))
    assert (copy.job_id(), copy.result()[0].data.evs) == (job.job_id(), 1)
