"""What the readers promise about the internal model, and no output shows."""

import pytest
import stim
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import random_statevector

from qlockstep.circuit import model
from qlockstep.circuit.gates import GateKind
from qlockstep.readers import read_circuit


def test_any_number_of_controls_stays_one_gate():
    circuit = QuantumCircuit(81)
    circuit.mcx(list(range(80)), 80, ctrl_state=5)
    circuit.mcp(0.5, list(range(80)), 80)
    (run,) = read_circuit(circuit).body
    flip, phase = run.gates
    assert (flip.kind, flip.controls, len(flip.open_controls)) == (GateKind.X, (0, 2), 78)
    assert (phase.kind, len(phase.controls)) == (GateKind.PHASE, 80)


@pytest.mark.parametrize("export", [QuantumCircuit.copy, qasm2.dumps, qasm3.dumps])
def test_gates_form_one_run(export):
    circuit = random_circuit(4, 5, max_operands=3, seed=0)
    circuit.barrier()
    circuit.compose(random_circuit(4, 5, max_operands=3, seed=1), inplace=True)
    assert list(map(type, read_circuit(export(circuit)).body)) == [model.Gates]


@pytest.mark.parametrize("method", ["initialize", "prepare_state"])
@pytest.mark.parametrize(
    ("state", "qubits"),
    [
        (random_statevector(8, seed=1), [3, 0, 2]),
        (random_statevector(2, seed=1), [2]),
        ("+-l", [0, 3, 2]),
        ("r01", [0, 3, 2]),
        (6, [2, 0, 3]),
    ],
)
def test_fresh_qubits_are_prepared_without_a_reset(method, state, qubits):
    circuit = QuantumCircuit(4)
    circuit.h(1)
    circuit.barrier()
    getattr(circuit, method)(state, qubits)
    assert not any(isinstance(instruction, model.Reset) for instruction in read_circuit(circuit).body)


def test_stim_arguments_keep_all_their_digits():
    circuit = stim.Circuit()
    circuit.append("X_ERROR", [0], 0.1234567890123)
    (channel,) = read_circuit(circuit).body
    assert list(channel.probabilities) == [0.1234567890123, 0, 0]
