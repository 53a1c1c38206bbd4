"""Seeded circuits and observables for the tests of running."""

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Gate, library
from qiskit.circuit.classical import expr
from qiskit.quantum_info import SparsePauliOp, random_unitary

_STANDARD_GATES = [gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, Gate)]


def layered(qubits, layers, seed=0):
    """Entangles all the qubits, with no two amplitudes alike."""
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(qubits, global_phase=0.3)
    for layer in range(layers):
        for qubit in range(qubits):
            circuit.u(*rng.uniform(0, 3, 3), qubit)
        for qubit in range(layer % 2, qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def any_gates(qubits, count, rng, open_angles=()):
    """Standard gates, some with further controls, and matrices on up to three qubits. Runs and CX are common."""

    def angle():
        if open_angles and rng.integers(3):
            return open_angles[rng.integers(len(open_angles))] * rng.uniform(-2, 2)
        return rng.uniform(-7, 7) if rng.integers(5) else rng.integers(-4, 5) * np.pi / 2

    circuit = QuantumCircuit(qubits, global_phase=angle())
    while len(circuit) < count:
        kind, width = rng.integers(12), int(rng.integers(1, 4))
        if kind == 0:
            gate = library.UnitaryGate(random_unitary(2**width, seed=rng))
        elif kind == 1:
            gate = library.DiagonalGate(np.exp(1j * rng.uniform(-3, 3, 2**width)).tolist())
        else:
            gate = _STANDARD_GATES[rng.integers(len(_STANDARD_GATES))]
            gate = {2: library.CXGate(), 3: library.CXGate(), 4: library.RYGate(0)}.get(kind, gate)
            gate = gate.base_class(*(angle() for _ in gate.params))
        # Under further controls, an open angle would have the circuit read again for each value.
        if rng.integers(8) == 0 and gate.num_qubits and not gate.is_parameterized():
            gate = gate.control(width, ctrl_state=int(rng.integers(2**width)), annotated=True)
        if gate.num_qubits <= qubits:
            circuit.append(gate, rng.permutation(qubits)[: gate.num_qubits].tolist())
    return circuit


def random_observables(qubits, rng):
    labels = ["".join(rng.choice(list("IIZZXY"), qubits)) for _ in range(8)]
    singles = ["I" * qubit + pauli + "I" * (qubits - 1 - qubit) for qubit in range(qubits) for pauli in "XZ"]
    return [*singles, *labels[:4], SparsePauliOp(labels[4:], rng.normal(size=4))]


def random_dynamic(seed):
    """Few qubits and clbits, so that overwritten clbits, repeated measurements and idle qubits are all common."""
    rng = np.random.default_rng(seed)
    circuit = QuantumCircuit(QuantumRegister(4), ClassicalRegister(2), ClassicalRegister(1))
    driven = rng.choice(4, rng.integers(2, 5), replace=False).tolist()
    for qubit in driven[:2]:
        circuit.ry(rng.uniform(0.5, 2.5), qubit)
    _add_random_block(circuit, rng, driven, length=12, depth=0, in_loop=False)
    for clbit in range(rng.integers(1, 4)):
        circuit.measure(int(rng.integers(4)), clbit)
    return circuit


def _add_random_block(circuit, rng, driven, length, depth, in_loop):
    def add_inner(in_loop=in_loop):
        _add_random_block(circuit, rng, driven, rng.integers(1, 4), depth + 1, in_loop)

    kinds = ["u", "u", "x", "cx", "cx", "swap", "measure", "measure", "measure", "reset", "store"]
    kinds += ["if", "else", "switch", "for"] * (depth == 0) + ["if"] * (depth == 1) + ["jump"] * 4 * in_loop
    for kind in rng.choice(kinds, length):
        first, second = rng.choice(driven, 2, replace=False).tolist()
        qubit = int(rng.integers(4))
        clbit, other_clbit = (circuit.clbits[index] for index in rng.integers(3, size=2))
        match kind:
            case "u":
                circuit.u(*rng.uniform(0.3, 2.8, 3), first)
            case "x":
                circuit.x(first)
            case "cx":
                circuit.cx(first, second)
            case "swap":
                circuit.swap(first, second)
            case "measure":
                circuit.measure(qubit, clbit)
            case "reset":
                circuit.reset(qubit)
            case "store":
                circuit.store(clbit, expr.logic_not(other_clbit))
            case "if":
                with circuit.if_test((circuit.cregs[0], int(rng.integers(4)))):
                    add_inner()
            case "else":
                with circuit.if_test((clbit, 1)) as otherwise:
                    add_inner()
                with otherwise:
                    add_inner()
            case "switch":
                with circuit.switch(circuit.cregs[0]) as case:
                    for labels in ([0, 3], [1], [case.DEFAULT])[: rng.integers(1, 4)]:
                        with case(*labels):
                            add_inner()
            case "for":
                with circuit.for_loop(range(2)):
                    add_inner(in_loop=True)
            case "jump":
                with circuit.if_test((clbit, int(rng.integers(2)))):
                    (circuit.break_loop if rng.integers(2) else circuit.continue_loop)()


def with_feedback(qubits, measurements):
    """A wide state that branches `measurements` times, and once more at a reset."""
    circuit = QuantumCircuit(qubits, qubits).compose(layered(qubits, 2))
    for turn in range(measurements):
        circuit.measure(qubits - 1 - 2 * turn, turn)
        with circuit.if_test((circuit.clbits[turn], 1)):
            circuit.ry(0.7, turn)
    circuit.reset(1)
    circuit.compose(layered(qubits, 1, seed=1), inplace=True)
    circuit.measure(range(measurements, qubits), range(measurements, qubits))
    return circuit


def many_outcomes(qubits, rounds):
    """Nearly every shot takes a way of its own."""
    circuit = QuantumCircuit(qubits, rounds)
    for turn in range(rounds):
        circuit.ry(1.1 + 0.1 * turn, range(qubits))
        circuit.cx(range(qubits - 1), range(1, qubits))
        circuit.measure(turn % qubits, turn)
        with circuit.if_test((circuit.clbits[turn], 1)):
            circuit.rx(0.7, (turn + 1) % qubits)
    circuit.measure(0, 0)
    return circuit


def qasm3(body, qubits=2, clbits=2):
    """The body starts on line 2."""
    return f'OPENQASM 3.0; include "stdgates.inc"; qubit[{qubits}] q; bit[{clbits}] c;\n{body}\n'
