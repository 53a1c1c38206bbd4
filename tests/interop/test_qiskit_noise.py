import aer_oracle
import noise_oracle
import numpy as np
import pytest
from noisy_circuits import chain, damping_model, random_kraus
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Pauli
from qiskit_aer import noise

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator, Sampler

DEVICE = GenericBackendV2(5, coupling_map=[[0, 1], [1, 2], [2, 3], [3, 4]], seed=3)


def test_the_backend_and_the_sampler_draw_from_the_noisy_distribution():
    circuit, model = chain(2, 3), damping_model(0.1)
    misread = np.array([[0.98, 0.02], [0.05, 0.95]])
    chances = aer_oracle.density_matrix(circuit, model).diagonal().real @ np.kron(misread, misread)
    circuit.measure_all()
    for counts in (
        Backend(noise_model=model).run(circuit, shots=20_000, seed_simulator=1).result().get_counts(),
        Backend().run(circuit, noise_model=model, shots=20_000, seed_simulator=2).result().get_counts(),
        Sampler(noise_model=model, seed=3).run([circuit], shots=20_000).result()[0].data.meas.get_counts(),
    ):
        assert noise_oracle.p_value(counts, dict(zip(["00", "01", "10", "11"], chances, strict=True))) > 1e-5


def test_the_estimator_is_exact_unless_it_may_estimate():
    circuit, model, angles = chain(3, 3), damping_model(0.05), [[0.2], [1.4]]
    circuit.ry(Parameter("angle"), 1)
    states = [DensityMatrix(aer_oracle.density_matrix(circuit.assign_parameters(own), model)) for own in angles]
    expected = [[state.expectation_value(Pauli(label)).real for state in states] for label in ("ZZI", "IXZ")]
    pub = (circuit, [["ZZI"], ["IXZ"]], angles)
    exact = Estimator(noise_model=model).run([pub]).result()[0].data
    np.testing.assert_allclose(exact.evs, expected, rtol=0, atol=1e-12)
    assert not exact.stds.any()
    estimator = Estimator(noise_model=model, trajectories=2000, engine="trajectories", seed=1)
    first, second = (result.data for result in estimator.run([pub, pub]).result())
    assert (abs(first.evs - expected) < 5 * first.stds).all()
    assert (first.evs != second.evs).all()
    assert (estimator.run([pub]).result()[0].data.evs == first.evs).all()


def test_from_backend_takes_the_devices_gates_and_noise():
    backend, circuit = Backend.from_backend(DEVICE, shots=5000), QuantumCircuit(3)
    circuit.x([0, 1])
    circuit.ccx(0, 1, 2)
    native = transpile(circuit, backend, seed_transpiler=1)
    assert native == transpile(circuit, DEVICE, seed_transpiler=1)
    observable = Pauli("ZII").apply_layout(native.layout)
    matrix = DensityMatrix(aer_oracle.density_matrix(native, noise.NoiseModel.from_backend(DEVICE)))
    mean = Estimator.from_backend(DEVICE).run([(native, observable)]).result()[0].data.evs
    assert -0.999 < mean == pytest.approx(matrix.expectation_value(observable), abs=1e-7)
    measured = transpile(circuit.measure_all(inplace=False), backend, seed_transpiler=1)
    sampled = Sampler.from_backend(DEVICE, seed=1).run([measured], shots=5000).result()[0].data.meas.get_counts()
    for counts in (backend.run(measured, seed_simulator=1).result().get_counts(), sampled):
        assert 4000 < counts["111"] < 4990
    assert Backend.from_backend(DEVICE, noise_model=None).run(measured, shots=50).result().get_counts() == {"111": 50}


def test_transpiling_gives_the_models_gates_and_keeps_channels():
    circuit, backend = QuantumCircuit(2), Backend()
    circuit.h(0)
    circuit.append(random_kraus(1, np.random.default_rng(0)), [0])
    circuit.append(noise.depolarizing_error(0.1, 2), [0, 1])
    circuit.swap(0, 1)
    assert transpile(circuit, backend, optimization_level=0).count_ops() == circuit.count_ops()
    backend.set_options(noise_model=damping_model())
    names = set(transpile(circuit, backend, optimization_level=1).count_ops())
    assert {"cx", "kraus", "quantum_channel"} <= names <= {*damping_model().basis_gates, "kraus", "quantum_channel"}


def test_clbits_that_nothing_measures_are_never_misread():
    model = noise.NoiseModel()
    model.add_all_qubit_readout_error([[0.5, 0.5], [0.5, 0.5]])
    assert Backend(noise_model=model).run(QuantumCircuit(1, 2), shots=50).result().get_counts() == {"00": 50}


@pytest.mark.parametrize("kind", [Backend, Sampler, Estimator])
def test_from_backend_needs_a_backend(kind):
    with pytest.raises(ql.QlockstepError, match="takes a BackendV2, not a NoiseModel"):
        kind.from_backend(damping_model())


def test_a_model_of_the_wrong_type_is_named():
    with pytest.raises(ql.QlockstepError, match="must be Aer's NoiseModel"):
        Backend(noise_model=object()).run(chain(1, 1))
