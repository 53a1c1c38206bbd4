"""probabilities=, density_matrix=, amplitudes=, unitary= and initial_state=, against Qiskit."""

import numpy as np
import pytest
import stim
from noise_oracle import density_matrix, p_value
from noisy_circuits import damping_model, random_noisy, tangle
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import (
    DensityMatrix,
    Operator,
    Pauli,
    Statevector,
    partial_trace,
    random_density_matrix,
    random_statevector,
)
from sample_circuits import layered, random_dynamic

import qlockstep as ql
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels import _native


def reduced(state, qubits):
    """With the first of the qubits as the lowest bit."""
    matrix = partial_trace(state, [q for q in range(state.num_qubits) if q not in qubits]).data
    order = [len(qubits) - 1 - sorted(qubits).index(qubit) for qubit in reversed(qubits)]
    tensor = matrix.reshape((2,) * 2 * len(qubits)).transpose(order + [len(qubits) + axis for axis in order])
    return tensor.reshape(matrix.shape)


def some_qubits(rng, width, most=None):
    return rng.permutation(width)[: rng.integers(1, (most or width) + 1)].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_all_outputs_of_a_pure_state_at_once(seed):
    rng = np.random.default_rng(seed)
    used = some_qubits(rng, 7)
    circuit = QuantumCircuit(7).compose(random_circuit(len(used), 5, seed=seed), used)
    state, matrix = Statevector(circuit), Operator(circuit).data
    kept, counted, indices = some_qubits(rng, 7), some_qubits(rng, 7), [0, *rng.integers(128, size=30).tolist()]
    circuit.measure_all()
    request = {"density_matrix": kept, "probabilities": counted, "amplitudes": [*indices, f"{indices[1]:07b}"]}
    result = ql.run(circuit, shots=9, observables="Z" * 7, statevector=True, unitary=True, **request)
    assert abs(result.statevector - state.data).max() < 1e-13
    assert abs(result.unitary - matrix).max() < 1e-13
    assert abs(result.density_matrix - reduced(state, kept)).max() < 1e-13
    assert abs(result.probabilities - state.probabilities(counted)).max() < 1e-13
    assert result.amplitudes.tolist() == result.statevector[[*indices, indices[1]]].tolist()
    assert sum(result.counts.values()) == 9
    assert result.expectations == pytest.approx([state.expectation_value(Pauli("Z" * 7)).real])


@pytest.mark.parametrize("qubits", [[17], [3, 16, 0], [15, 1, 2, 9, 8, 17, 4, 6, 12]])
def test_marginals_of_a_large_state_need_only_that_state(qubits):
    circuit = layered(18, 3)
    result = ql.run(circuit, probabilities=qubits, density_matrix=qubits, statevector=True, memory_limit=100 << 20)
    state = Statevector(result.statevector)
    assert abs(result.probabilities - state.probabilities(qubits)).max() < 1e-14
    assert abs(result.density_matrix - reduced(state, qubits)).max() < 1e-14


@pytest.mark.parametrize("engine", ["auto", "dense", "density"])
@pytest.mark.parametrize("seed", range(12))
def test_marginals_average_over_outcomes(seed, engine):
    circuit, rng = random_dynamic(seed), np.random.default_rng(seed)
    if engine == "auto":
        circuit = random_noisy(seed)
    wanted, qubits = DensityMatrix(density_matrix(circuit)), some_qubits(rng, circuit.num_qubits)
    result = ql.run(circuit, probabilities=qubits, density_matrix=qubits, engine=engine)
    assert abs(result.density_matrix - reduced(wanted, qubits)).max() < 1e-11
    assert abs(result.probabilities - wanted.probabilities(qubits)).max() < 1e-11


def test_a_marginal_of_a_wide_shallow_circuit():
    circuit = QuantumCircuit(100)
    circuit.ry(1.0, 0)
    circuit.cx(range(99), range(1, 100))
    result = ql.run(circuit, probabilities=[99, 3])
    assert result.probabilities == pytest.approx([np.cos(0.5) ** 2, 0, 0, np.sin(0.5) ** 2], abs=1e-13)


def test_a_later_pass_leaves_room_for_the_outputs_of_earlier_ones():
    circuit, matrix_bytes = layered(10, 2), 16 * 4**10
    alone = max(ql.plan(circuit, **{output: True}).memory_bytes for output in ("density_matrix", "unitary"))
    both = {"density_matrix": True, "unitary": True}
    needed = ql.plan(circuit, **both).memory_bytes
    assert needed >= ql.plan(circuit, unitary=True).memory_bytes + matrix_bytes
    assert needed > alone
    reports = []
    with pytest.raises(NotEnoughMemoryError, match="The unitary needs"):
        ql.run(circuit, memory_limit=needed - 1, progress=reports.append, **both)
    assert not reports
    result = ql.run(circuit, memory_limit=needed, **both)
    assert result.unitary.nbytes == result.density_matrix.nbytes == matrix_bytes


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_same_bits_everywhere(precision, emulated_gpu, monkeypatch):
    def bits(**where):
        request = {"probabilities": [15, 2], "density_matrix": [1, 14], "amplitudes": [5, 40_000]}
        result = ql.run(layered(16, 2), precision=precision, **request, **where)
        unitary = ql.run(layered(5, 3), unitary=True, precision=precision, **where).unitary
        return [it.tobytes() for it in (result.probabilities, result.density_matrix, result.amplitudes, unitary)]

    first = bits(backend="cuda")
    for threads, simd in enumerate(_native.simd_levels(), 1):
        monkeypatch.setenv("QLOCKSTEP_SIMD", simd)
        assert bits(backend="cpu", threads=threads) == first


@pytest.mark.parametrize("seed", range(4))
def test_an_initial_state(seed, tmp_path):
    circuit, start = QuantumCircuit(4), random_statevector(16, seed=seed)
    circuit.prepare_state(random_statevector(4, seed=1), [2, 0])
    circuit.compose(random_circuit(4, 4, seed=seed), inplace=True)
    np.save(tmp_path / "start.npy", start.data)
    for given in (start, start.data.tolist(), tmp_path / "start.npy"):
        result = ql.run(circuit, initial_state=given, statevector=True, unitary=True)
        assert abs(result.statevector - start.evolve(circuit).data).max() < 1e-13
        assert abs(result.unitary - Operator(circuit).data).max() < 1e-13


@pytest.mark.parametrize("start", [random_statevector(8, seed=1), random_density_matrix(8, seed=2)])
def test_resets_and_noise_act_on_an_initial_state(start):
    circuit = QuantumCircuit(3)
    circuit.reset(0)
    circuit.initialize([0.6, 0.8j], 1)
    circuit.append(damping_model(0.3)._default_quantum_errors["cx"].to_quantumchannel().to_instruction(), [2, 1])
    wanted = DensityMatrix(start).evolve(circuit)
    result = ql.run(circuit, initial_state=start, density_matrix=True, shots=20_000, seed=1)
    assert abs(result.density_matrix - wanted.data).max() < 1e-13
    assert p_value(result.counts, wanted.probabilities_dict()) > 1e-4


def test_a_compiled_circuit_forgets_each_initial_state():
    circuit = QuantumCircuit(2)
    circuit.rx(Parameter("t"), 0)
    compiled = ql.compile(circuit)
    for start, peaks in ((None, [0, 1]), ([0, 0, 1, 0], [2, 3]), ([0, 1, 0, 0], [1, 0]), (None, [0, 1])):
        results = compiled.sweep([[0.0], [np.pi]], initial_state=start, probabilities=True, unitary=True)
        assert [result.probabilities.argmax() for result in results] == peaks
        assert [abs(result.unitary[:, 0]).argmax() for result in results] == [0, 1]


def test_a_saved_single_precision_state_can_be_resumed(tmp_path):
    circuit, file = layered(8, 20), tmp_path / "state.npy"
    ql.run(circuit, precision="single", save_state=file)
    assert ql.run(circuit.inverse(), initial_state=file, amplitudes=[0]).amplitudes == pytest.approx([1], abs=1e-4)


def _with(*steps):
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    for name, *arguments in steps:
        getattr(circuit, name)(*arguments)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "options", "message"),
    [
        (_with(), {"probabilities": [2]}, "names qubit 2"),
        (_with(), {"probabilities": [0, 0]}, "distinct qubits"),
        (_with(), {"amplitudes": ["011"]}, "one bit for each"),
        (_with(), {"amplitudes": [4]}, "3 bits"),
        (_with(), {"amplitudes": [-1]}, "from 0 up"),
        (_with(), {"amplitudes": ["0x"]}, "0s and 1s"),
        (_with(), {"amplitudes": range(2**40)}, "ask for the statevector"),
        (_with(("measure", 0, 0), ("h", 0)), {"amplitudes": [0]}, "random outcome"),
        (tangle(2, 1), {"amplitudes": [0], "noise": damping_model()}, "no amplitudes"),
        (tangle(2, 1), {"unitary": True, "noise": damping_model()}, "no unitary, since it has noise"),
        (_with(("measure", 0, 0), ("h", 0)), {"unitary": True}, "measures qubit 0"),
        (_with(("reset", 1)), {"unitary": True}, "resets or initialises qubit 1"),
        (layered(30, 1), {"unitary": True}, "The unitary needs 16 EiB"),
        (stim.Circuit("H 0"), {"unitary": True}, "Stim circuit gives no unitary"),
        (stim.Circuit("H 0"), {"initial_state": [1, 0], "shots": 1}, "takes no initial_state"),
        (_with(), {"initial_state": [1, 0], "shots": 1}, "of 1 qubits, but the circuit has 2"),
        (_with(), {"initial_state": [1, 1, 0, 0], "shots": 1}, "Normalise"),
        (_with(), {"initial_state": [np.nan, 1, 0, 0], "shots": 1}, "norm nan"),
        (_with(), {"initial_state": [1, 0, 0], "shots": 1}, r"shape \(3,\)"),
        (_with(), {"initial_state": {"00": 1}, "shots": 1}, "not a dict"),
        (_with(), {"initial_state": "01", "shots": 1}, "cannot read '01'"),
        (_with(), {"initial_state": __file__, "shots": 1}, r"no whole \.npy file"),
        (_with(), {"initial_state": np.diag([2, -1, 0, 0]), "shots": 1}, "negative eigenvalue"),
        (_with(), {"initial_state": np.eye(4) / 4, "statevector": True}, "holds no mixed state"),
    ],
)
def test_refusals(circuit, options, message):
    with pytest.raises(ql.QlockstepError, match=message):
        ql.run(circuit, **options)
