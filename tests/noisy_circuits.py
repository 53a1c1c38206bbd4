"""Seeded circuits with channels in them, and noise models."""

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Instruction, library
from qiskit.circuit.classical import expr
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Kraus, SuperOp, random_statevector, random_unitary
from qiskit_aer import noise

_GATES = [
    gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, Gate) and gate.num_qubits
]


def random_kraus(width, rng, strength=1.0):
    """With a small strength it is near the identity, and has no symmetry."""
    size, count = 2**width, int(rng.integers(2, 4))
    stacked = strength * (rng.normal(size=(count * size, size)) + 1j * rng.normal(size=(count * size, size)))
    left, _, right = np.linalg.svd(stacked + np.eye(count * size, size), full_matrices=False)
    return Kraus(list((left @ right).reshape(count, size, size)))


def random_channel(width, rng):
    def label():
        return "".join(rng.choice(list("IXYZ"), width))

    def on_each(make):
        error = make()
        for _ in range(width - 1):
            error = error.tensor(make())
        return error

    chance = rng.choice([0.02, 0.3])
    kinds = [
        lambda: random_kraus(width, rng),
        lambda: random_kraus(width, rng, 0.05),
        lambda: Instruction("superop", width, 0, [SuperOp(random_kraus(width, rng, 0.2)).data]),
        lambda: noise.pauli_error([(label(), chance), (label(), chance), ("I" * width, 1 - 2 * chance)]),
        lambda: noise.PauliLindbladError([label(), label(), label()], rng.uniform(0, chance, 3)),
        lambda: noise.mixed_unitary_error(
            [(random_unitary(2**width, seed=rng).data, chance), (np.eye(2**width), 1 - chance)]
        ),
        lambda: on_each(lambda: noise.amplitude_damping_error(chance, rng.uniform(0, 0.3))),
        lambda: on_each(lambda: noise.reset_error(chance, chance / 2)),
        lambda: on_each(lambda: noise.thermal_relaxation_error(1, rng.uniform(0.3, 2), chance)),
    ]
    return kinds[rng.integers(len(kinds))]()


def random_misreading(width, rng):
    return noise.ReadoutError(0.7 * np.eye(2**width) + 0.3 * rng.dirichlet(np.ones(2**width), 2**width))


def random_noisy(seed, qubits=4, length=30, is_dynamic=True):
    """It ends with measurements of some qubits, which may be misread."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits, 3)
    _add_random(circuit, rng, length, depth=0 if is_dynamic else None, in_loop=False)
    for clbit in rng.permutation(3)[: rng.integers(1, 4)].tolist():
        circuit.measure(int(rng.integers(qubits)), clbit)
        if rng.integers(2):
            circuit.append(random_misreading(1, rng).to_instruction(), [], [clbit])
    return circuit


def _add_random(circuit, rng, length, depth, in_loop):
    def some(count, among=circuit.num_qubits):
        return rng.permutation(among)[:count].tolist()

    def block(is_loop=False):
        _add_random(circuit, rng, int(rng.integers(1, 5)), depth + 1, in_loop or is_loop)

    kinds = {"gate": 8, "channel": 5, "unitary": 1}
    if depth is not None:
        kinds |= {"measure": 2.5, "reset": 1, "misread": 0.7, "store": 0.5, "initialize": 0.3, "jump": 2 * in_loop}
        kinds |= dict.fromkeys(("if", "if", "switch", "for"), 0.6 * (depth < 2)) | {"while": 0.3 * (depth < 1)}
    register, clbits = circuit.cregs[0], circuit.clbits
    for kind in rng.choice(list(kinds), length, p=np.array(list(kinds.values())) / sum(kinds.values())):
        width = min(int(rng.choice([1, 1, 1, 2, 2, 3])), circuit.num_qubits)
        tests = [(register, int(rng.integers(8))), (clbits[rng.integers(3)], int(rng.integers(2)))]
        test = [*tests, expr.lift(register), expr.logic_not(clbits[0])][rng.choice([0, 1, 1, 3])]
        match kind:
            case "gate":
                fitting = [gate for gate in _GATES if gate.num_qubits <= circuit.num_qubits]
                gate = fitting[rng.integers(len(fitting))]
                circuit.append(gate.base_class(*rng.uniform(-3, 3, len(gate.params))), some(gate.num_qubits))
            case "unitary":
                circuit.unitary(random_unitary(2**width, seed=rng), some(width))
            case "channel":
                circuit.append(random_channel(width, rng), some(width))
            case "measure":
                circuit.measure(some(1), some(1, 3))
            case "reset":
                circuit.reset(some(1))
            case "misread":
                circuit.append(random_misreading(width, rng).to_instruction(), [], some(width, 3))
            case "store":
                circuit.store(clbits[rng.integers(3)], expr.logic_not(clbits[rng.integers(3)]))
            case "initialize":
                circuit.initialize(random_statevector(2**width, seed=rng), some(width))
            case "jump":
                with circuit.if_test(test):
                    circuit.break_loop() if rng.integers(2) or depth == 1 else circuit.continue_loop()
            case "if":
                with circuit.if_test(test) as otherwise:
                    block()
                with otherwise:
                    block()
            case "switch":
                with circuit.switch(register) as case:
                    for labels in ((0, 3, 6), (1,), (case.DEFAULT,)):
                        with case(*labels):
                            block()
            case "for":
                with circuit.for_loop(range(2)):
                    block(is_loop=True)
            case "while":
                (qubit,) = some(1)
                with circuit.while_loop((clbits[0], 0)):
                    circuit.reset(qubit)
                    circuit.ry(2.7, qubit)
                    circuit.measure(qubit, 0)
                    with circuit.if_test((clbits[0], 1)):
                        circuit.continue_loop()
                    _add_random(circuit, rng, 4, None, False)
                    with circuit.if_test(test):
                        block(is_loop=True)


def model_with(name, error, qubits=None):
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(error, name) if qubits is None else model.add_quantum_error(error, name, qubits)
    return model


def damping_model(rate=0.02):
    """For the gates of `chain`."""
    model = model_with("ry", noise.amplitude_damping_error(rate))
    model.add_all_qubit_quantum_error(noise.depolarizing_error(rate, 2), "cx")
    model.add_all_qubit_readout_error([[0.98, 0.02], [0.05, 0.95]])
    return model


def chain(qubits, layers, seed=0):
    """Rotations and a brick wall of CX."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits)
    for layer in range(layers):
        for qubit in range(qubits):
            circuit.ry(rng.uniform(0.3, 2.8), qubit)
        for qubit in range(layer % 2, qubits - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def tangle(qubits, layers, seed=0):
    """Like `chain`, with random pairs, so that no qubit is done early."""
    rng, circuit = np.random.default_rng(seed), QuantumCircuit(qubits)
    for _ in range(layers):
        for qubit in range(qubits):
            circuit.ry(rng.uniform(0.3, 2.8), qubit)
        for pair in rng.permutation(qubits)[: qubits - qubits % 2].reshape(-1, 2).tolist():
            circuit.cx(*pair)
    return circuit


def random_error(width, rng):
    while isinstance(error := random_channel(width, rng), Instruction):
        pass
    return error


def random_job(seed):
    rng, model = np.random.default_rng(seed), noise.NoiseModel()
    circuit = transpile(
        random_circuit(3, 5, 2, reset=True, seed=seed), basis_gates=["rz", "sx", "x", "cx"], optimization_level=0
    )
    circuit.id(0)
    circuit.delay(10, 1)
    for name, width in (("sx", 1), ("cx", 2), ("id", 1), ("reset", 1), ("delay", 1)):
        model.add_all_qubit_quantum_error(random_error(width, rng), name)
        model.add_quantum_error(random_error(width, rng), name, rng.permutation(3)[:width].tolist(), warnings=False)
    return circuit, model
