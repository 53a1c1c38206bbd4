"""Gates that carry a table of numbers, and those that Aer knows by name."""

import numpy as np
import pytest
from noisy_circuits import model_with
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Instruction, library
from qiskit.quantum_info import Operator, random_statevector, random_unitary
from qiskit_aer import AerSimulator
from qiskit_aer.noise import pauli_error
from scipy.linalg import block_diag

import qlockstep as ql
from qlockstep.interop.qiskit import Backend


def alone(gate, seed=0):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, np.random.default_rng(seed).permutation(gate.num_qubits).tolist())
    return circuit


def random_blocks(seed, controls):
    """With special matrices, and controls that make no difference."""
    rng = np.random.default_rng(seed)
    special = [np.eye(2), np.array([[0, 1j], [1, 0]]), np.diag([1j, -1]), library.RYGate(1e-9).to_matrix()]
    pool = special + [random_unitary(2, seed=rng).data for _ in range(8)]
    chosen, mask = rng.integers(len(pool), size=1 << controls), rng.integers(1 << controls) if seed % 2 else -1
    return [pool[chosen[index & mask]].astype(complex) for index in range(1 << controls)]


@pytest.mark.parametrize("seed", range(20))
def test_a_multiplexer(seed):
    blocks = random_blocks(seed, seed % 5)
    circuit = QuantumCircuit(1 + seed % 5)
    circuit.append(library.UCGate(blocks, mux_simp=seed % 3 > 0), circuit.qubits)
    assert abs(ql.run(circuit, unitary=True).unitary - block_diag(*blocks)).max() < 2e-9
    loose = alone(library.UCGate(blocks, up_to_diagonal=True), seed)
    assert abs(ql.run(loose, unitary=True).unitary - Operator(loose).data).max() < 1e-7


@pytest.mark.parametrize("is_inverse", [False, True])
@pytest.mark.parametrize(
    "state", [random_statevector(32, seed=1), np.eye(16)[5], np.kron([0.6, 0.8j], np.eye(16)[[0, 15]].sum(0) / 2**0.5)]
)
def test_a_state_preparation_on_any_state_is_qiskits_unitary(state, is_inverse):
    circuit = alone(library.StatePreparation(state, inverse=is_inverse))
    assert abs(ql.run(circuit, unitary=True).unitary - Operator(circuit).data).max() < 1e-12


def _wrapped(circuit, as_gate):
    outer = QuantumCircuit(circuit.num_qubits)
    outer.append(circuit.to_gate() if as_gate else circuit.to_instruction(), outer.qubits)
    return outer


def test_tables_take_a_few_passes_however_they_are_wrapped(without_lanes):
    state, circuit = random_statevector(2**11, seed=1), QuantumCircuit(11)
    circuit.prepare_state(state)
    multiplexed = QuantumCircuit(11)
    multiplexed.h(range(11))
    multiplexed.append(library.UCGate(random_blocks(0, 10)), range(11))
    undone = circuit.compose(circuit.inverse())
    for own, wanted, most in [
        (_wrapped(_wrapped(circuit, True), False), state.data, 1),
        (multiplexed, block_diag(*random_blocks(0, 10)).sum(axis=1) / 2**5.5, 100),
        (undone, np.eye(1, 2**11)[0], 500),
    ]:
        result = ql.run(transpile(own, Backend()) if own is multiplexed else own, statevector=True)
        assert abs(result.statevector - wanted).max() < 1e-9
        assert result.plan.regions[0].work < most * 2**11


def test_a_wrapped_preparation_sees_which_qubits_were_used():
    inner = QuantumCircuit(4)
    inner.prepare_state(random_statevector(4, seed=1), [0, 1])
    inner.prepare_state(random_statevector(4, seed=2), [2, 3])
    inner.prepare_state(random_statevector(4, seed=3), [1, 0])
    circuit = QuantumCircuit(5)
    circuit.h(1)
    circuit.append(inner.to_gate(), [4, 0, 1, 2])
    circuit.prepare_state([0.6, 0, 0, 0.8], [3, 4])
    assert abs(ql.run(circuit, statevector=True).statevector - Operator(circuit).data[:, 0]).max() < 1e-12


AER_GATES = {"mcx": 0, "mcy": 0, "mcz": 0, "mcsx": 0, "mcswap": 0, "mcx_gray": 0, "mcp": 1, "mcphase": 1, "mcu1": 1}
AER_GATES |= {"mcrx": 1, "mcry": 1, "mcrz": 1, "mcr": 2, "mcu2": 2, "cu2": 2, "mcu3": 3, "mcu": 4, "mcry_o5": 1}


@pytest.mark.parametrize("name", AER_GATES)
def test_aers_controlled_gates(name):
    circuit = alone(Gate(name, 2 if name == "cu2" else 4, [0.3, 0.7, 1.1, 1.9][: AER_GATES[name]]))
    start = random_statevector(2**circuit.num_qubits, seed=1)
    in_aer = QuantumCircuit(circuit.num_qubits)
    in_aer.set_statevector(start)
    in_aer.compose(circuit, inplace=True)
    in_aer.save_statevector()
    wanted = AerSimulator().run(in_aer).result().get_statevector().data
    ours = circuit if "_" in name or name == "cu2" else transpile(circuit, Backend())
    assert abs(ql.run(ours, initial_state=start, statevector=True).statevector - wanted).max() < 1e-14


def test_such_a_name_yields_to_a_definition_and_checks_its_angles():
    gate = Gate("mcry", 2, [])
    with pytest.raises(ql.QlockstepError, match="takes 1 angles"):
        ql.run(alone(gate), shots=1)
    gate.definition = QuantumCircuit(2)
    gate.definition.x([0, 1])
    assert ql.run(alone(gate), shots=1).counts == {"11": 1}


def test_a_mid_circuit_measurement_is_a_measurement():
    circuit = QuantumCircuit(2, 2)
    circuit.x(0)
    circuit.append(Instruction("measure_2", 1, 1, []), [0], [0])
    with circuit.if_test((0, 1)):
        circuit.x(1)
    circuit.measure(1, 1)
    assert Backend().run(transpile(circuit, Backend()), shots=5).result().get_counts() == {"11": 5}
    assert ql.run(circuit, shots=5, noise=model_with("measure", pauli_error([("X", 1)]))).counts == {"10": 5}
