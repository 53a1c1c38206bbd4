"""Seeded circuits that fall apart in the ways that the planner looks for."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import library
from qiskit.quantum_info import SparsePauliOp, Statevector, random_unitary
from sample_circuits import layered

# Each makes a gate from a random generator.
TWO_QUBIT_GATES = {
    "cx": lambda rng: library.CXGate(),
    "open_cy": lambda rng: library.CYGate(ctrl_state=0),
    "cz": lambda rng: library.CZGate(),
    "cp": lambda rng: library.CPhaseGate(rng.uniform(0, 6)),
    "cu": lambda rng: library.CUGate(*rng.uniform(0, 6, 4)),
    "rxx": lambda rng: library.RXXGate(rng.uniform(0, 6)),
    "ryy": lambda rng: library.RYYGate(rng.uniform(0, 6)),
    "rzz": lambda rng: library.RZZGate(rng.uniform(0, 6)),
    "swap": lambda rng: library.SwapGate(),
    "iswap": lambda rng: library.iSwapGate(),
    "ecr": lambda rng: library.ECRGate(),
    "diagonal": lambda rng: library.DiagonalGate(np.exp(1j * rng.uniform(0, 6, 4)).tolist()),
    "unitary": lambda rng: library.UnitaryGate(random_unitary(4, seed=rng)),
}
WIDER_GATES = {
    "ccx": lambda rng: library.CCXGate(),
    "ccz": lambda rng: library.CCZGate(),
    "cswap": lambda rng: library.CSwapGate(),
    "controlled_ryy": lambda rng: library.RYYGate(rng.uniform(0, 6)).control(1, annotated=True),
    "unitary3": lambda rng: library.UnitaryGate(random_unitary(8, seed=rng)),
}


def blocks(groups, layers, qubits=None):
    """An entangling block on each group of qubits."""
    circuit = QuantumCircuit(qubits or sum(map(len, groups)))
    for seed, group in enumerate(groups):
        circuit.compose(layered(len(group), layers, seed), group, inplace=True)
    return circuit


def shuffled_groups(sizes, rng):
    return [group.tolist() for group in np.split(rng.permutation(sum(sizes)), np.cumsum(sizes)[:-1])]


def shallow(qubits, gates, rng):
    """Gates of every kind on near qubits, many of them diagonal, so that light cones stay narrow."""
    kinds = [*TWO_QUBIT_GATES.values(), *WIDER_GATES.values(), *[TWO_QUBIT_GATES["rzz"]] * 4]
    circuit = QuantumCircuit(qubits, global_phase=0.2)
    for qubit in range(qubits - 1):
        circuit.u(*rng.uniform(0, 3, 3), qubit)
    for _ in range(gates):
        near = (rng.integers(qubits - 2) + rng.permutation(3)).tolist()
        if rng.integers(4):
            gate = kinds[rng.integers(len(kinds))](rng)
            circuit.append(gate, near[: gate.num_qubits])
        else:
            circuit.cx(near[0], near[1])
            (circuit.rz, circuit.ry)[rng.integers(2)](rng.uniform(0, 6), near[1])
            circuit.cx(near[rng.choice([0, 0, 2])], near[1])
        (circuit.rz, circuit.rx)[rng.integers(2)](rng.uniform(0, 6), near[2])
    return circuit


def pauli(qubits, letters):
    """From a mapping of qubits to letters."""
    return "".join(letters.get(qubit, "I") for qubit in reversed(range(qubits)))


def sparse_paulis(qubits, count, rng):
    chosen = (rng.choice(qubits, rng.integers(1, 4), replace=False).tolist() for _ in range(count))
    return [pauli(qubits, {qubit: rng.choice(list("XYZZ")) for qubit in own}) for own in chosen]


def qiskit_expectations(circuit, observables):
    state = Statevector(circuit)
    return [state.expectation_value(SparsePauliOp(observable)) for observable in observables]
