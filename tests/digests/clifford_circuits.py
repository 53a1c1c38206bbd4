"""Qiskit and OpenQASM circuits that the frames engine takes."""

from math import pi

import numpy as np
from digests.gate_circuits import controlled, layered, standard_gate
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import library
from qiskit.circuit.classical import expr

_NAMES = ("h", "h", "s", "sdg", "sx", "sxdg", "x", "y", "z", "id", "cx", "cy", "cz", "swap", "iswap", "dcx", "ecr")
_ROOT_HALF = 0.7071067811865476


def named_gates(draws):
    return [standard_gate(name, draws) for name in _NAMES]


def rotations(draws):
    def turns(count, step=pi / 2):
        return [(draws.below(9) - 4) * step for _ in range(count)]

    kinds = (library.RXGate, library.RYGate, library.RZGate, library.PhaseGate)
    kinds += (library.RXXGate, library.RYYGate, library.RZZGate, library.RZXGate)
    gates = [kind(*turns(1)) for kind in kinds * 3] + [library.UGate(*turns(3)) for _ in range(6)]
    gates += [kind(*turns(1, pi)) for kind in (library.CPhaseGate, library.CRZGate, library.CRYGate)]
    return [*gates, library.UGate(0, 0.25, pi / 2 - 0.25), library.CXGate(ctrl_state=0), library.GlobalPhaseGate(0.3)]


def matrices():
    root_x = np.array([[0.5 + 0.5j, 0.5 - 0.5j], [0.5 - 0.5j, 0.5 + 0.5j]])
    hadamard = _ROOT_HALF * np.array([[1, 1], [1, -1]])
    mixing = 0.5 * np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1j, 1j, -1j, -1j], [-1j, 1j, 1j, -1j]])
    pauli_y = library.UnitaryGate(np.array([[0, -1j], [1j, 0]]))
    gates = list(map(library.UnitaryGate, (root_x, hadamard, mixing, np.eye(8)[[0, 3, 2, 1, 7, 4, 5, 6]])))
    return [*gates, pauli_y, controlled(pauli_y, 1, 0), library.DiagonalGate([1, 1j, 1j, 1])]


def scrambled(draws, gates, qubits, circuit=None):
    circuit = QuantumCircuit(qubits) if circuit is None else circuit
    for gate in draws.some(gates * 2, 2 * len(gates)):
        circuit.append(gate, draws.some(range(qubits), gate.num_qubits))
    # One group, or the planner would give the pieces to the dense engine.
    circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def prepared(draws, qubits):
    circuit = QuantumCircuit(qubits)
    circuit.initialize([1, 0, 0, 0], [0, 1])
    circuit.initialize([0, 0, 1j, 0], [2, 3])
    circuit.initialize([0.5, 0, 0, 0.5j, 0, -0.5, 0.5j, 0], [6, 4, 5])
    circuit.initialize([1, 0], [7])
    circuit.initialize([_ROOT_HALF, -1j * _ROOT_HALF], [8])
    circuit.initialize("l0+", [9, 10, 11])
    scrambled(draws, named_gates(draws), qubits, circuit)
    circuit.initialize([_ROOT_HALF, 0, 0, -_ROOT_HALF], [9, 2])
    circuit.initialize([1, 0, 0, 0], [5, 7])
    return circuit


def with_feedback(draws, qubits):
    seen, kept, final = ClassicalRegister(3, "seen"), ClassicalRegister(2, "kept"), ClassicalRegister(qubits, "final")
    circuit = QuantumCircuit(QuantumRegister(qubits), seen, kept, final)
    circuit.h(range(0, qubits, 2))
    for _ in range(3):
        scrambled(draws, named_gates(draws), qubits, circuit)
        first, second, third, *others = draws.some(range(qubits), 7)
        circuit.measure([first, second, third], seen)
        circuit.reset(first)
        with circuit.if_test((seen[0], 1)) as otherwise:
            circuit.x(others[0])
            circuit.z(others[1])
        with otherwise:
            circuit.y(others[2])
        circuit.store(kept[0], expr.bit_xor(kept[0], seen[1]))
        circuit.store(kept[1], expr.logic_not(seen[2]))
        with circuit.if_test(expr.bit_xor(kept[0], kept[1])):
            circuit.rx(pi, others[3])
        with circuit.switch(kept) as case:
            with case(1, 2):
                circuit.y(second)
            with case(case.DEFAULT):
                circuit.z(third)
    circuit.measure(range(qubits), final)
    return circuit


def many_measurements(between, qubits=300):
    """The engine groups neighbouring measurements, and what stands between them could move a group's end."""
    circuit = QuantumCircuit(qubits, qubits)
    circuit.h(range(qubits))
    circuit.cx(range(qubits - 1), range(1, qubits))
    for qubit in range(qubits):
        circuit.measure(qubit, qubit)
        if between is not None and qubit % 7 < 2:
            circuit.append(between, [(qubit + 1) % qubits])
    # The random numbers that a measurement draws only show in a later one, in another basis.
    circuit.h(range(qubits))
    circuit.measure_all()
    return circuit


def one_qubit_measured_often(times=300):
    circuit = QuantumCircuit(2, times)
    circuit.h(0)
    circuit.cx(0, 1)
    for clbit in range(times):
        circuit.measure(clbit % 3 // 2, clbit)
        if clbit > 270:
            circuit.h(clbit % 2)
    return circuit


def beside_a_dense_group(draws):
    circuit, order = QuantumCircuit(46), draws.some(range(46), 46)
    circuit.compose(scrambled(draws, named_gates(draws) * 2, 40), order[:40], inplace=True)
    return circuit.compose(layered(draws, 6, 3), order[40:])


QASM2 = """
OPENQASM 2.0;
include "qelib1.inc";
qreg q[20]; qreg r[20]; creg m[1]; creg c[20]; creg d[20];
h q; cx q, r; cz q[0], r; rz(pi / 2) q; u2(0, pi) r[3]; sx q[4];
measure q[1] -> m[0]; if (m == 1) x r[1]; reset q[1];
measure q -> c; measure r -> d;
"""
QASM3 = """
OPENQASM 3.0;
include "stdgates.inc";
qubit[40] q; bit[2] m; bit parity; bit[40] c;
for int i in [0:38] { ry(pi / 2 * i) q[i]; cx q[i], q[i + 1]; }
pow(0.5) @ z q[2]; inv @ sx q[3]; negctrl @ y q[5], q[9];
m = measure q[3:4]; parity = m[0] ^ m[1];
if (parity) { x q[7]; } else { z q[8]; }
reset q[3]; h q[8];
c = measure q;
"""
