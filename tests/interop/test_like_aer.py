"""The same scripts on Aer and on qlockstep."""

import pickle
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from noisy_circuits import damping_model, model_with, tangle
from qiskit import QuantumCircuit, quantum_info, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.random import random_circuit, random_clifford_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Pauli, SparsePauliOp, random_density_matrix, random_statevector, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import depolarizing_error
from qiskit_aer.primitives import EstimatorV2, SamplerV2

import qlockstep as ql
from qlockstep.interop.qiskit import Backend, Estimator, Sampler

AER = SimpleNamespace(Backend=AerSimulator, Estimator=EstimatorV2, Sampler=SamplerV2)
OURS = SimpleNamespace(Backend=Backend, Estimator=Estimator, Sampler=Sampler)
ENERGY = SparsePauliOp(["XY", "ZI", "II", "YY"], [0.5, -1, 2, 0.25])
pytestmark = pytest.mark.filterwarnings("ignore:The return type of saved")

STATES = (quantum_info.Statevector, quantum_info.DensityMatrix, quantum_info.Operator)


def assert_alike(ours, aers, bound=1e-10):
    if isinstance(aers, dict):
        assert (type(ours), ours.keys()) == (type(aers), aers.keys())
        for key in aers:
            assert_alike(ours[key], aers[key], bound)
    elif isinstance(aers, list | tuple):
        assert (type(ours), len(ours)) == (type(aers), len(aers))
        for own, theirs in zip(ours, aers, strict=True):
            assert_alike(own, theirs, bound)
    elif isinstance(aers, quantum_info.StabilizerState):
        assert ours.equiv(aers)
    elif isinstance(aers, (*STATES, np.ndarray, float)):
        assert isinstance(ours, next(kind for kind in (*STATES, np.ndarray, float) if isinstance(aers, kind)))
        assert np.shape(ours) == np.shape(aers)
        assert np.abs(np.asarray(ours) - np.asarray(aers)).max() < bound
    else:
        assert ours == pytest.approx(aers, abs=bound) if isinstance(aers, complex) else ours == aers


def data_of(sdk, circuit, shots=100, level=1, **options):
    backend = sdk.Backend(**options)
    ready = circuit if sdk is AER else transpile(circuit, backend, optimization_level=level)
    return backend.run(ready, shots=shots, seed_simulator=3).result().data()


def plain(seed, width=4):
    return transpile(random_circuit(width, 4, seed=seed), basis_gates=["u", "cx", "swap"], optimization_level=0)


def save_averages(circuit, tag, **how):
    circuit.save_probabilities([2, 0], label=f"p{tag}", **how)
    circuit.save_probabilities_dict([1, 2], label=f"d{tag}", **how)
    circuit.save_amplitudes_squared([0, 5], label=f"q{tag}", **how)
    circuit.save_expectation_value(ENERGY, [2, 1], label=f"e{tag}", **how)


@pytest.mark.parametrize("how", [{}, {"pershot": True}, {"conditional": True}, {"pershot": True, "conditional": True}])
@pytest.mark.parametrize("seed", range(3))
def test_every_save_in_mid_circuit(seed, how):
    circuit = QuantumCircuit(4, global_phase=0.3)
    for tag in "ab":
        circuit.compose(plain(seed + ord(tag)), inplace=True)
        circuit.swap(0, 3)
        save_averages(circuit, tag, **how)
        save_averages(circuit, tag * 2, unnormalized=True, **how)
        circuit.save_statevector(label=f"s{tag}", **how)
        circuit.save_statevector_dict(label=f"k{tag}", **how)
        circuit.save_amplitudes(["0110", "0001"], label=f"a{tag}", **how)
        circuit.save_density_matrix([3, 1], label=f"r{tag}", **how)
        circuit.save_expectation_value_variance(ENERGY, [0, 3], label=f"v{tag}", **how)
    assert_alike(data_of(OURS, circuit, level=0), data_of(AER, circuit))


def test_a_state_keeps_its_order_where_transpiling_removes_swaps():
    circuit = plain(0)
    circuit.swap(0, 3)
    circuit.swap(1, 3)
    wanted = quantum_info.Statevector(circuit)
    circuit.save_statevector()
    assert_alike(data_of(OURS, circuit, level=3)["statevector"], wanted)


@pytest.mark.parametrize("method", ["automatic", "statevector", "density_matrix", "stabilizer", "unitary"])
@pytest.mark.parametrize("label", [None, "mine"])
def test_save_state_follows_the_method(method, label):
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.cy(0, 1)
    circuit.save_state(label)
    assert_alike(data_of(OURS, circuit, method=method), data_of(AER, circuit, method=method))
    if method == "automatic":
        circuit.data.insert(0, plain(0, 2).data[0])
        assert_alike(data_of(OURS, circuit), data_of(AER, circuit))


@pytest.mark.parametrize("width", [3, 63, 64, 65])
def test_clifford_circuits_of_any_width(width):
    circuit = random_clifford_circuit(width, 6 * width, ["h", "s", "cx", "y", "cz", "sx"], seed=width)
    stabilizer = Pauli(quantum_info.Clifford(circuit).to_labels(mode="S")[1])
    circuit.save_stabilizer()
    circuit.save_clifford()
    circuit.save_expectation_value(stabilizer, range(width))
    circuit.save_probabilities([2, 0, 1], label="p")
    circuit.save_probabilities_dict([width - 1, 0], label="d")
    assert_alike(data_of(OURS, circuit, level=0), data_of(AER, circuit))


@pytest.mark.parametrize("method", ["automatic", "density_matrix"])
def test_noise_is_averaged_exactly(method):
    circuit = tangle(3, 2)
    circuit.reset(1)
    for tag in "ab":
        circuit.compose(tangle(3, 1, seed=ord(tag)), inplace=True)
        save_averages(circuit, tag)
        circuit.save_density_matrix(label=f"r{tag}")
        circuit.save_density_matrix([2, 0], label=f"part{tag}")
        circuit.save_expectation_value_variance(ENERGY, [0, 1], label=f"v{tag}")
    options = {"noise_model": damping_model(0.1), "method": method}
    ours = Backend(**options).run(circuit).result().data()
    assert_alike(ours, data_of(AER, circuit, **options | {"method": "density_matrix"}))


def teleporting():
    circuit = QuantumCircuit(3, 2)
    circuit.u(0.7, 0.2, 1.1, 0)
    circuit.h(1)
    circuit.cx([1, 0], [2, 1])
    circuit.h(0)
    circuit.measure([0, 1], [0, 1])
    with circuit.if_test((1, 1)):
        circuit.x(2)
    return circuit


@pytest.mark.parametrize("noise", [None, model_with("cx", depolarizing_error(0.2, 2))])
def test_values_for_each_outcome(noise):
    circuit = teleporting()
    circuit.save_density_matrix([2], conditional=True)
    circuit.save_expectation_value(Pauli("Y"), [2], conditional=True)
    if noise is None:
        circuit.save_statevector(conditional=True)
    options = {"noise_model": noise, "method": "density_matrix" if noise else "statevector"}
    ours, aers = (
        sdk.Backend(**options).run(circuit, shots=200, seed_simulator=1).result().data() for sdk in (OURS, AER)
    )
    assert ours.pop("counts").keys() == aers.pop("counts").keys()
    assert_alike(ours, aers)


@pytest.mark.parametrize("sdk", [AER, OURS])
@pytest.mark.parametrize("method", ["statevector", "density_matrix"])
def test_what_is_saved_belongs_to_the_counted_shots(sdk, method):
    circuit = teleporting()
    circuit.save_probabilities([0, 1], label="each", pershot=True)
    circuit.save_probabilities([0, 1], label="mean")
    circuit.save_probabilities([0, 1], label="sum", unnormalized=True)
    if method == "statevector":
        circuit.save_statevector()
    backend = sdk.Backend(method=method, max_parallel_threads=1)
    result = backend.run(circuit, shots=50, memory=True, seed_simulator=5).result()
    data, shots = result.data(), [int(key, 2) for key in result.get_memory()]
    assert [chances.argmax() for chances in data["each"]] == shots != sorted(shots)
    assert Counter(result.get_memory()) == result.get_counts()
    assert_alike([data["mean"], data["sum"]], [np.bincount(shots) / 50, np.bincount(shots) * 1.0])
    if method == "statevector":
        assert result.get_statevector().probabilities([0, 1]).argmax() == shots[-1]


@pytest.mark.parametrize(
    ("setter", "state", "saver"),
    [
        ("set_statevector", random_statevector(8, seed=1), "save_statevector"),
        ("set_density_matrix", random_density_matrix(8, seed=1), "save_density_matrix"),
        ("set_unitary", random_unitary(8, seed=1), "save_unitary"),
        ("set_stabilizer", quantum_info.random_clifford(3, seed=1), "save_stabilizer"),
    ],
)
@pytest.mark.parametrize("saves_before", [False, True])
def test_setting_the_state(setter, state, saver, saves_before):
    circuit = QuantumCircuit(3, global_phase=1)
    circuit.h(0)
    circuit.y(1)
    if saves_before:
        getattr(circuit, saver)(label="before")
    getattr(circuit, setter)(state)
    circuit.cx(0, 2)
    getattr(circuit, saver)()
    assert_alike(data_of(OURS, circuit), data_of(AER, circuit))


def _getters(sdk):
    circuit = plain(1, 3)
    with_state, with_unitary = circuit.copy("state"), circuit.copy("unitary")
    with_state.save_statevector()
    with_unitary.save_unitary()
    result = sdk.Backend().run([with_state, with_unitary]).result()
    state, unitary = result.get_statevector(with_state), pickle.loads(pickle.dumps(result)).get_unitary(1)
    like_arrays = [state.real, len(state), list(state), state.shape, unitary[1, 2], unitary.round(3), unitary.T]
    equal = state == quantum_info.Statevector(circuit), quantum_info.Operator(circuit) == unitary

    return state, unitary, result.get_statevector("state", decimals=3), state.probabilities(), like_arrays, equal


def _parameter_binds(sdk):
    a, b = Parameter("a"), Parameter("b")
    first, second = QuantumCircuit(2), QuantumCircuit(1)
    first.ry(2 * a, 0)
    first.rxx(a - b, 0, 1)
    first.save_expectation_value(ENERGY, [0, 1])
    first.rxx(b - a, 0, 1)
    first.ry(-2 * a, 0)
    second.rx(b, 0)
    for circuit in (first, second):
        circuit.measure_all()
    binds = [{a: [0.1, 0.2, 0.3], b: np.array([1.0, 2, 3])}, {b: [0, np.pi]}]
    result = sdk.Backend().run([first, second], binds, shots=1e2).result()
    return [result.data(index) for index in range(len(result.results))]


def _options(sdk):
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.t(0)
    circuit.measure_all()
    backend = sdk.Backend(method="statevector", device="CPU", precision="single", max_parallel_threads=1)
    backend.set_options(max_memory_mb=500, fusion_enable=False, max_parallel_experiments=0, noise_model=None)
    result = backend.run(circuits=circuit, shots=1e2, meas_level=2, memory=None, blocking_qubits=23).result()
    [experiment] = result.results
    shown = [experiment.metadata[name] for name in ("method", "device", "num_qubits", "num_clbits")]
    times = result.time_taken, experiment.time_taken, experiment.metadata["time_taken"]
    settings = backend.options.method, backend.options.precision, "CPU" in backend.available_devices()
    return (
        result.get_counts(),
        experiment.shots,
        shown,
        min(*times, result.metadata["time_taken_execute"]) > 0,
        settings,
    )


def _basis_and_coupling(sdk):
    circuit = QuantumCircuit(3)
    circuit.x([0, 1])
    circuit.ccx(0, 1, 2)
    circuit.measure_all()
    edges = [[0, 1], [1, 0], [1, 2], [2, 1]]
    backend = sdk.Backend(basis_gates=["rz", "sx", "cx"], coupling_map=edges)
    ready = transpile(circuit, backend, seed_transpiler=1)
    pairs = [[ready.find_bit(qubit).index for qubit in it.qubits] for it in ready.data if it.name == "cx"]
    assert sdk is AER or all(pair in edges for pair in pairs)
    return set(ready.count_ops()), backend.run(ready).result().get_counts()


def _primitives(sdk):
    noise = model_with("cx", depolarizing_error(0.2, 2))
    options = {"backend_options": {"noise_model": noise, "method": "density_matrix"}, "run_options": {"shots": 10}}
    estimator = sdk.Estimator(options=options | {"default_precision": 0.0})
    [exact] = estimator.run([(tangle(2, 2), ENERGY)]).result()
    estimator.options.default_precision = 0.5
    estimator.options.run_options["seed_simulator"] = 7
    first, second = (estimator.run([(tangle(2, 2), ENERGY)]).result()[0].data for _ in range(2))
    [borrowed] = (
        sdk.Estimator.from_backend(sdk.Backend(**options["backend_options"])).run([(tangle(2, 2), ENERGY)]).result()
    )
    circuit = tangle(2, 2)
    circuit.save_probabilities()
    circuit.measure_all()
    sampler = sdk.Sampler(options={"run_options": {"seed_simulator": 4}, "backend_options": {"precision": "single"}})
    once, again = (sampler.run([circuit], shots=50).result()[0] for _ in range(2))
    repeats = first.evs == second.evs != exact.data.evs, once.data.meas == again.data.meas
    return exact.data.evs, borrowed.data.evs, first.stds, repeats, set(exact.metadata), set(once.metadata)


@pytest.mark.parametrize("script", [_getters, _parameter_binds, _options, _basis_and_coupling, _primitives])
def test_scripts(script):
    assert_alike(script(OURS), script(AER))


def test_every_option_of_aer_is_taken():
    defaults = dict(AerSimulator._default_options())
    assert Backend(**defaults).run(teleporting()).result().results[0].shots == defaults["shots"]


def test_aers_names_reach_the_simulation():
    circuit = plain(0, 3)
    circuit.save_statevector()
    single = ql.run(circuit, saved=True, precision="single").saved["statevector"]
    backend = Backend(float_precision="double", max_parallel_threads=3)
    result = backend.run(circuit, precision="single").result()
    assert np.array_equal(result.get_statevector(), single)
    assert result.results[0].metadata["parallel_state_update"] == 3
    with pytest.raises(ql.QlockstepError, match="1 MiB"):
        backend.run(tangle(18, 6).measure_all(inplace=False), max_memory_mb=1)


def test_the_gpu_device(emulated_gpu):
    circuit = teleporting()
    circuit.save_statevector(pershot=True)
    circuit.h(2)
    circuit.save_expectation_value(ENERGY, [2, 0])
    results = [Backend(device=device).run(circuit, shots=9, seed_simulator=1).result() for device in ("GPU", "CPU")]
    assert [result.results[0].metadata["device"] for result in results] == ["GPU", "CPU"]
    assert_alike(results[0].data(), results[1].data(), bound=1e-300)
    assert Backend().available_devices() == ("CPU", "GPU")


def test_saves_survive_transpiling_for_a_device():
    device, circuit = GenericBackendV2(4, seed=1), QuantumCircuit(3)
    circuit.x(0)
    circuit.cx(0, [1, 2])
    circuit.save_probabilities([2, 1])
    backend = Backend.from_backend(device)
    assert 0.9 < backend.run(transpile(circuit, backend, seed_transpiler=1)).result().data()["probabilities"][3] < 1
    assert "save_probabilities" not in device.target


@pytest.mark.parametrize(
    ("options", "message", "mended"),
    [
        ({"meas_level": 1}, "pass 2", {"meas_level": 2}),
        ({"method": "tensor"}, "'tensor_network'", {"method": "tensor_network"}),
        ({"max_paralel_threads": 1}, "did you mean max_parallel_threads", {"max_parallel_threads": 1}),
        ({"precision": "single", "float_precision": "half"}, "Give one of them", {"precision": "single"}),
        ({"shots": 10.5}, "must be an integer", {"shots": 10.0}),
        ({"parameter_binds": {1: 2}}, "one dictionary for each circuit", {"parameter_binds": [{}]}),
        (
            {"max_bond": 4, "matrix_product_state_max_bond_dimension": 2},
            "Give one of them",
            {"method": "matrix_product_state", "matrix_product_state_max_bond_dimension": 2},
        ),
    ],
)
def test_the_advice_of_a_refusal_works(options, message, mended):
    with pytest.raises(ql.QlockstepError, match=message):
        Backend().run(teleporting(), **options)
    assert Backend().run(teleporting(), **mended).result().success
