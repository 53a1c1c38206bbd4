"""What Aer's `method`, and a layout from `transpile`, make of the saves."""

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import QFTGate
from qiskit.quantum_info import Clifford, DensityMatrix, Operator, Pauli, random_clifford, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, depolarizing_error, pauli_error

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator, Sampler

LINE = [[0, 1], [1, 0], [1, 2], [2, 1]]


def ghz(width):
    circuit = QuantumCircuit(width, 1)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit


def model_of(kind):
    model = NoiseModel()
    if kind == "pauli":
        model.add_all_qubit_quantum_error(depolarizing_error(0.2, 2), "cx")
    elif kind == "damping":
        model.add_all_qubit_quantum_error(amplitude_damping_error(0.1), "h")
    elif kind == "readout":
        model.add_all_qubit_readout_error([[0.9, 0.1], [0.1, 0.9]])
    return model


ADDITIONS = {
    "nothing": lambda circuit: None,
    "t": lambda circuit: circuit.t(0),
    "quarter turn": lambda circuit: circuit.rz(np.pi / 2, 0),
    "measurement": lambda circuit: (circuit.measure(0, 0), circuit.h(0)),
    "initialize": lambda circuit: circuit.initialize([0, 1], 0),
    "statevector": lambda circuit: circuit.save_statevector("other"),
    "error": lambda circuit: circuit.append(pauli_error([("X", 0.1), ("I", 0.9)]), [0]),
}


@pytest.mark.parametrize("kind", ["ideal", "pauli", "damping", "readout"])
@pytest.mark.parametrize("addition", ADDITIONS)
def test_save_state_holds_what_aer_does(kind, addition):
    circuit = ghz(3)
    ADDITIONS[addition](circuit)
    circuit.save_state()
    for shots in (8, 9):
        ours, aers = (own(noise_model=model_of(kind)).run(circuit, shots=shots) for own in (Backend, AerSimulator))
        assert ours.result().data().keys() - {"counts"} == aers.result().data().keys() - {"counts"}


def test_a_wide_state_under_pauli_noise_is_a_stabilizer():
    circuit = ghz(60)
    circuit.save_state()
    state = Backend(noise_model=model_of("pauli")).run(circuit, shots=2).result().data()["stabilizer"]
    assert abs(state.expectation_value(Pauli("X" * 60))) == 1


def test_save_state_inside_an_instruction():
    inner, circuit = ghz(2), QuantumCircuit(2, 1)
    inner.save_state()
    circuit.append(inner.to_instruction(), [0, 1], [0])
    assert Backend(method="density_matrix").run(circuit).result().data()["density_matrix"] == DensityMatrix(ghz(2))
    assert circuit.data[0].operation.definition.data[-1].name == "save_state"


@pytest.mark.parametrize(
    ("method", "shots", "variance", "entries"),
    [("statevector", 50, 0, 50), ("density_matrix", 4, 0.36, 1), ("automatic", 50, 0.36, 1), ("automatic", 4, 0, 4)],
)
def test_variances_and_lists_follow_the_method(method, shots, variance, entries):
    with_variance, with_list = ghz(2), ghz(2)
    with_variance.save_expectation_value_variance(Pauli("ZZ"), [0, 1], label="saved")
    with_list.save_probabilities(label="saved", pershot=True)
    for kind in (Backend, AerSimulator):
        result = (
            kind(noise_model=model_of("pauli"), method=method).run([with_variance, with_list], shots=shots).result()
        )
        assert result.data(0)["saved"][1] == pytest.approx(variance, abs=1e-12)
        assert len(result.data(1)["saved"]) == entries


def test_the_density_matrix_method_never_samples_a_mean():
    circuit = ghz(2)
    circuit.save_probabilities()
    circuit.save_statevector()
    with pytest.raises(ql.QlockstepError, match="cannot run save_statevector"):
        Backend(noise_model=model_of("pauli"), method="density_matrix").run(circuit)
    assert "statevector" in Backend(noise_model=model_of("pauli")).run(circuit).result().data()


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("level", range(4))
@pytest.mark.parametrize("layout", [None, [0, 1, 2], [1, 2, 0]])
@pytest.mark.parametrize("is_set", [False, True])
def test_a_unitary_and_a_clifford_are_as_before_transpiling(level, layout, is_set):
    backend = Backend(coupling_map=layout and LINE)

    def saved(circuit, label):
        ready = transpile(circuit, backend, optimization_level=level, initial_layout=layout, seed_transpiler=1)
        return backend.run(ready).result().data()[label]

    fourier, clifford = QuantumCircuit(3), QuantumCircuit(3)
    fourier.append(QFTGate(3), range(3))
    clifford.h(0)
    clifford.swap(0, 1)
    clifford.cx(1, 2)
    clifford.cx(2, 0)
    unitary, tableau = Operator(fourier), Clifford(clifford)
    if is_set:
        fourier.set_unitary(unitary := random_unitary(8, seed=1))
        clifford.set_stabilizer(tableau := random_clifford(3, seed=1))
    fourier.save_unitary()
    clifford.save_clifford()
    assert np.abs(saved(fourier, "unitary").data - unitary.data).max() < 1e-12
    assert saved(clifford, "clifford") == tableau


@pytest.mark.parametrize("kind", [Backend, AerSimulator])
def test_from_backend_keeps_a_simulators_seed_and_shots(kind):
    circuit, simulator = QuantumCircuit(8), kind(seed_simulator=3, shots=10)
    circuit.h(range(8))
    circuit.measure_all()
    wanted = Backend().run(circuit, seed_simulator=3, shots=10).result().get_counts()
    assert Backend.from_backend(simulator).run(circuit).result().get_counts() == wanted
    samplers = Sampler.from_backend(simulator), Sampler(seed=3), Sampler.from_backend(simulator, seed=4)
    taken, same, other = (sampler.run([circuit]).result()[0].data.meas for sampler in samplers)
    assert taken == same != other


def test_options_that_are_set_later_give_aers_metadata():
    estimator = Estimator()
    estimator.options.backend_options = {"noise_model": model_of("pauli")}
    [result] = estimator.run([(ghz(2), "ZZ")]).result()
    assert result.data.evs == pytest.approx(0.8)
    assert "simulator_metadata" in result.metadata
