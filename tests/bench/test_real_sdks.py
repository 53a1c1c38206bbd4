"""Every CPU adapter against its real SDK. `make bench-check` installs them and runs this; nothing here may skip."""

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate, get_standard_gate_name_mapping
from qiskit.quantum_info import SparsePauliOp, random_unitary

from qlockstep.bench import (
    AerAdapter,
    BackendSpec,
    BenchmarkRunner,
    ExecutionOptions,
    FidelityMetric,
    QuantumResult,
    references,
)
from qlockstep.bench.environments import SDKS

pytestmark = pytest.mark.sdks
QUBIT_BACKENDS = [
    *("aer_cpu", "lightning_cpu", "lightning_kokkos", "cudaq_cpu", "qrack_cpu"),
    *("braket_sv", "braket_dm", "qsim", "qulacs", "aer_mps", "quimb"),
]
PHOTONIC = ["hong_ou_mandel:2", "two_mode_squeezing:2", "boson_sampling:4"]
ONCE = [ExecutionOptions(repeats=1)]


def every_gate():
    """Lopsided in every qubit, so that no mistake in order or sign cancels. Qubit 5 is idle."""
    circuit = QuantumCircuit(6)
    for qubit in range(5):
        circuit.u(0.4 + 0.3 * qubit, qubit, 1, qubit)
    gates = [gate for gate in get_standard_gate_name_mapping().values() if hasattr(gate, "control") and gate.num_qubits]
    for index, gate in enumerate(gates):
        angles = [0.3 + 0.7 * place + 0.1 * index for place in range(len(gate.params))]
        circuit.append(gate.base_class(*angles), [(index + 3 * place) % 5 for place in range(gate.num_qubits)])
    circuit.unitary(random_unitary(4, seed=1), [3, 1])
    circuit.unitary(random_unitary(8, seed=2), [2, 4, 0])
    return circuit


def flipped():
    circuit = QuantumCircuit(4)
    circuit.x([0, 2])
    return circuit


def outcomes(records):
    return [(record.status, record.reason) for record in records]


@pytest.mark.parametrize("name", QUBIT_BACKENDS)
def test_a_qubit_simulator_gives_the_right_state_and_counts(name):
    options = [ExecutionOptions(shots=shots, seed=1, repeats=1) for shots in (0, 4000)]
    records = BenchmarkRunner().sweep([every_gate(), flipped()], [name], options)
    assert outcomes(records) == [("ok", "")] * 4
    assert records[-1].result.counts == {"0101": 4000}
    assert len(records[0].environment.versions) > 2
    assert (FidelityMetric.UNITARY in {own.metric for own in records[0].result.fidelities}) == (name == "qrack_cpu")


@pytest.mark.parametrize("name", ["aer_cpu", "lightning_cpu"])
def test_single_precision_is_matched(name):
    record = BenchmarkRunner().run("qaoa:15", name, precision="single", repeats=1)
    assert (record.status, record.options.precision) == ("ok", "single")
    assert 1e-9 < 1 - record.result.fidelities[1].fidelity < 1e-3


def test_aer_and_qlockstep_check_each_other_where_qiskit_cannot():
    dynamic = QuantumCircuit(2, 2)
    dynamic.ry(1, 0)
    dynamic.measure(0, 0)
    dynamic.reset(0)
    dynamic.measure(0, 1)
    records = BenchmarkRunner().sweep([dynamic, "fourier:15"], ["aer_cpu", "qlockstep_cpu"], ONCE)
    assert outcomes(records) == [("ok", "")] * 4
    assert [record.result.fidelities[0].reference_label for record in records[2:]] == ["Qulacs", "Qiskit Aer"]


def test_qrack_samples_as_wide_a_circuit_as_its_shots_hold():
    circuits = [QuantumCircuit(width) for width in (32, 33)]
    for circuit in circuits:
        circuit.x([0, 31])
    widest, wider = BenchmarkRunner().sweep(circuits, ["qrack_cpu"], [ExecutionOptions(shots=5, repeats=1)])
    assert (widest.status, widest.result.counts, wider.status) == ("ok", {f"1{'0' * 30}1": 5}, "unavailable")


def test_a_fault_of_the_first_reference_is_not_blamed_on_the_others(monkeypatch):
    class FaultyAer(AerAdapter):
        def read(self, output, job):
            return QuantumResult(statevector=super().read(output, job).statevector[::-1])

    monkeypatch.setattr(references, "AerAdapter", FaultyAer)
    record = BenchmarkRunner().run("fourier:15", "qlockstep_cpu", repeats=1)
    assert (record.status, record.result.fidelities[0].reference_label) == ("ok", "Qulacs")


@pytest.mark.parametrize("name", ["sf_fock", "sf_tf", "thewalrus"])
def test_a_photonic_simulator_gives_the_known_answers(name):
    records = BenchmarkRunner().sweep(PHOTONIC, [name], ONCE)
    assert outcomes(records) == [("ok", "")] * 3
    assert records[1].result.probabilities["1 1"] == pytest.approx(0.16795, abs=1e-5)


def test_the_gaussian_backend_squeezes_but_takes_no_single_photons():
    records = BenchmarkRunner().sweep(PHOTONIC, ["sf_gaussian"], ONCE)
    assert [record.status for record in records] == ["unavailable", "ok", "unavailable"]


def test_bloqade_flops_and_blocks():
    runner = BenchmarkRunner()
    runner.register(BackendSpec.bloqade_emulator(), name="atoms")
    assert outcomes(runner.sweep(["rabi:2", "blockade:3"], ["atoms"], ONCE)) == [("ok", "")] * 2


def test_matrix_product_states_check_each_other_on_a_wide_family():
    options = [ExecutionOptions(shots=200, seed=1, repeats=1)]
    records = BenchmarkRunner().sweep(["w_state:70"], ["qlockstep_cpu", "aer_mps", "quimb"], options)
    assert outcomes(records) == [("ok", "")] * 3


def test_stim_samples_detectors():
    assert outcomes(BenchmarkRunner().sweep(["surface_code:3"], ["stim"], ONCE)) == [("ok", "")]


def test_clifft_samples_gates_and_detectors_where_python_is_new_enough():
    options = [ExecutionOptions(shots=4000, seed=1, repeats=1)]
    records = BenchmarkRunner().sweep([every_gate(), "surface_code:3"], ["clifft"], options)
    assert [record.status for record in records] == ["ok" if SDKS["clifft"].base_python() else "unavailable"] * 2


def test_clifft_and_qlockstep_agree_on_detectors_that_are_certain_or_not(tmp_path):
    (file := tmp_path / "mixed.stim").write_text("RX 0\nT 0\nMX 0\nX 1\nM(0.3) 1\nDETECTOR rec[-1]\nDETECTOR rec[-2]")
    records = BenchmarkRunner().sweep([file, "coherent_code:3", "distillation:4"], ["clifft", "qlockstep_cpu"], ONCE)
    alone = ["unavailable", "unchecked"] * 2 + ["unavailable", "ok"]
    assert [record.status for record in records] == (["ok"] * 6 if SDKS["clifft"].base_python() else alone)


@pytest.mark.parametrize("name", ["lightning_cpu", "lightning_kokkos", "qulacs"])
def test_a_rival_gives_energies_and_gradients(name):
    sources = ["energy_sweep:4", "gradient_ladder:5", "gradient_qaoa:6"]
    assert outcomes(BenchmarkRunner().sweep(sources, [name], ONCE)) == [("ok", "")] * 3


def test_no_rival_is_blamed_for_an_evolution_or_skips_a_leading_reset():
    circuit = QuantumCircuit(3)
    circuit.reset(range(3))
    circuit.append(PauliEvolutionGate(SparsePauliOp(["XXI", "IZY", "ZIX"]), 0.9), range(3))
    records = BenchmarkRunner().sweep([circuit], ["qsim", "qulacs", "lightning_cpu", "mbqc"], ONCE)
    assert outcomes(records) == [("ok", "")] * 4
