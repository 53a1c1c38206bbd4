"""Times an energy with its whole gradient beside Lightning's adjoint method, and beside our own energy alone.

Needs pennylane-lightning. Both sides are prepared outside the clock, and their gradients are compared.
"""

import argparse
import statistics
import time

import numpy as np
import pennylane as qml
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.quantum_info import SparsePauliOp

import qlockstep as ql

GATES = {"h": qml.Hadamard, "cx": qml.CNOT, "rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "rzz": qml.IsingZZ}
TOLERANCE = 1e-8


def ladder(qubits):
    circuit = QuantumCircuit(qubits)
    for layer in range(8):
        for qubit in range(qubits):
            circuit.ry(Parameter(f"y{layer}.{qubit}"), qubit)
            circuit.rz(Parameter(f"z{layer}.{qubit}"), qubit)
        circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def qaoa(qubits):
    circuit = QuantumCircuit(qubits)
    circuit.h(range(qubits))
    for cost, mixer in zip(ParameterVector("cost", 6), ParameterVector("mixer", 6), strict=True):
        for distance in (1, 3):
            circuit.rzz(cost, range(qubits), np.roll(range(qubits), distance).tolist())
        circuit.rx(mixer, range(qubits))
    return circuit


def timed(call, repeats):
    """The least time, the cores that were busy on average, and the result."""
    result, seconds, start = call(), [], time.process_time()
    for _ in range(repeats):
        before = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - before)
    return min(seconds), (time.process_time() - start) / sum(seconds), result


def lightning(circuit, values, terms):
    """A call, and the parameter of each angle that it differentiates."""
    index_of = {parameter: index for index, parameter in enumerate(circuit.parameters)}
    places = [index_of[parameter] for step in circuit.data for parameter in step.params]
    operations = [
        GATES[step.name](
            *(values[index_of[it]] for it in step.params), [circuit.find_bit(it).index for it in step.qubits]
        )
        for step in circuit.data
    ]
    energy = qml.dot(
        [weight for *_, weight in terms],
        [qml.pauli.PauliWord(dict(zip(qubits, letters, strict=True))).operation() for letters, qubits, _ in terms],
    )
    tape = qml.tape.QuantumScript(operations, [qml.expval(energy)], trainable_params=range(len(places)))
    device = qml.device("lightning.qubit", wires=circuit.num_qubits)
    return lambda: device.execute_and_compute_derivatives([tape])[1][0], places


def compare(family, qubits):
    rng, circuit = np.random.default_rng(qubits), family(qubits)
    values, compiled = rng.uniform(0, 3, circuit.num_parameters), ql.compile(circuit)
    terms = [(2 * letter, [qubit, (qubit + 1) % qubits], rng.normal()) for qubit in range(qubits) for letter in "XYZ"]
    request = {"parameters": values, "observables": SparsePauliOp.from_sparse_list(terms, qubits), "backend": "cpu"}
    repeats = 30 if qubits < 17 else 8
    forward, _, _ = timed(lambda: compiled.run(**request), repeats)
    ours, _, result = timed(lambda: compiled.run(gradients=True, **request), repeats)
    call, places = lightning(circuit, values, terms)
    theirs, cores, slopes = timed(call, repeats if qubits < 17 else 1)
    if np.abs(result.gradients[0] - np.bincount(places, np.array(slopes, float))).max() > TOLERANCE:
        raise SystemExit("The gradients differ.")
    print(
        f"{family.__name__:7}{qubits:3} qubits {ours * 1e3:9.3f} ms  {ours / forward:4.1f} energies  "
        f"{theirs / ours:5.1f}x Lightning on {cores:.1f} cores"
    )
    return theirs / ours


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[6, 14, 20])
    sizes = parser.parse_args().sizes
    ratios = [compare(family, qubits) for family in (ladder, qaoa) for qubits in sizes]
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x")
