"""Circuits whose highest qubits, which number the ranks at first, take part in everything."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import DiagonalGate, StatePreparation, UGate, UnitaryGate
from qiskit.quantum_info import random_statevector, random_unitary
from sample_circuits import layered


def every_kind_of_gate(qubits, seed, gates=120):
    rng = np.random.default_rng(seed)
    circuit = layered(qubits, 2, seed)
    for kind in rng.integers(9, size=gates):
        order, angles = rng.permutation(qubits).tolist(), rng.uniform(0, 6, 3)
        match kind:
            case 0:
                circuit.append(UGate(*angles).control(2, ctrl_state=int(rng.integers(4)), annotated=True), order[:3])
            case 1:
                circuit.append(UnitaryGate(random_unitary(4, seed=rng)), order[:2])
            case 2:
                circuit.append(UnitaryGate(random_unitary(16, seed=rng)), order[:4])
            case 3:
                circuit.append(DiagonalGate(np.exp(1j * rng.uniform(0, 6, 32))), order[:5])
            case 4:
                circuit.mcx(order[1 : rng.integers(2, 5)], order[0])
            case 5:
                circuit.swap(*order[:2])
            case 6:
                circuit.rzz(angles[0], *order[:2])
            case 7:
                circuit.cp(angles[0], *order[:2])
            case 8:
                circuit.u(*angles, order[0])
    return circuit


def wide_gates(qubits):
    """Too wide for the kernels' usual loops."""
    rng = np.random.default_rng(0)
    circuit = layered(qubits, 2)
    circuit.append(UnitaryGate(random_unitary(256, seed=rng)), [qubits - 1, 9, 0, qubits - 3, 5, 12, qubits - 2, 7])
    circuit.append(
        DiagonalGate(np.exp(1j * rng.uniform(0, 6, 1 << 17))), rng.permutation(range(2, qubits))[:17].tolist()
    )
    return circuit


def prepared(qubits):
    """One preparation meets qubits that have not woken, and one a state whose qubits have moved."""
    circuit = QuantumCircuit(qubits)
    first, second = [qubits - 1, 2, 9], [qubits - 2, 5, qubits - 3]
    circuit.append(StatePreparation(random_statevector(8, seed=1)), first)
    others = [qubit for qubit in range(qubits) if qubit not in second]
    circuit.compose(layered(len(others), 4), others, inplace=True)
    circuit.initialize(random_statevector(8, seed=2), second)
    return circuit.compose(layered(qubits, 2, seed=3))


def dynamic(qubits):
    circuit = QuantumCircuit(qubits, qubits).compose(layered(qubits, 3))
    circuit.measure(qubits - 1, 0)
    with circuit.if_test((circuit.clbits[0], 1)):
        circuit.ry(0.7, qubits - 2)
    circuit.reset(qubits - 2)
    circuit.initialize([0.6, 0.8j], qubits - 2)
    circuit.measure(7, 1)
    circuit.compose(layered(qubits, 2, seed=1), inplace=True)
    circuit.measure(range(2, qubits, 2), range(2, qubits, 2))
    return circuit


def until_zero(qubits):
    circuit = QuantumCircuit(qubits, 2).compose(layered(qubits, 2))
    circuit.measure(qubits - 1, 0)
    with circuit.while_loop((circuit.clbits[0], 1)):
        circuit.h(qubits - 1)
        circuit.cx(qubits - 1, 3)
        circuit.measure(qubits - 1, 0)
    circuit.measure(3, 1)
    return circuit


def in_groups(wide):
    """A wide group, two small ones among its qubits, and idle qubits at the bottom and the top."""
    small = [[3, wide + 3], [wide + 2]]
    circuit = QuantumCircuit(wide + 5)
    for seed, group in enumerate([[qubit for qubit in range(1, wide + 2) if qubit != 3], *small]):
        circuit.compose(layered(len(group), 12, seed), group, inplace=True)
    return circuit


def paulis(qubits, seed=0):
    """On one qubit, on a few, and on more than a slice holds."""
    rng = np.random.default_rng(seed)
    singles = ["I" * qubit + pauli + "I" * (qubits - 1 - qubit) for qubit in (0, 1, 2, 8) for pauli in "XYZ"]
    drawn = ["".join(rng.choice(list(letters), qubits)) for letters in ["IIIIZZXY", "XY", "XXXXYYYYZ"] * 6]
    return [*singles, *drawn, "X" * qubits, "I" * qubits]
