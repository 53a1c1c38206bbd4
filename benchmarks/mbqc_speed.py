"""Times compiling and simulating measurement-based patterns, and measures their distance from the gate model."""

import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import QFTGate

import qlockstep as ql
from qlockstep import mbqc


def brickwork(width, layers):
    circuit, rng = QuantumCircuit(width), np.random.default_rng(3)
    for layer in range(layers):
        for qubit in range(width):
            circuit.u(*rng.uniform(-3, 3, 3), qubit)
        for qubit in range(layer % 2, width - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def fourier(width):
    circuit = brickwork(width, 1)
    circuit.append(QFTGate(width), range(width))
    return circuit


def timed(function, *arguments, **keywords):
    start = time.perf_counter()
    return function(*arguments, **keywords), f"{time.perf_counter() - start:.2f} s"


def table_row(name, circuit):
    pattern, compiling = timed(mbqc.compile_circuit, circuit)
    result, simulating = timed(mbqc.simulate, pattern, seed=1)
    _, replaying = timed(mbqc.replay, pattern, result.outcomes, controller="rtl")
    found, ideal = result.statevector, ql.run(circuit, statevector=True).statevector
    error = np.linalg.norm(found * np.exp(1j * np.angle(np.vdot(found, ideal))) - ideal)
    cells = [name, circuit.num_qubits, f"{len(pattern.rounds):,}", compiling, simulating, replaying, f"{error:.0e}"]
    return "| " + " | ".join(map(str, cells)) + " |"


if __name__ == "__main__":
    table_row("Loads the libraries", fourier(3))
    print("| Circuit | Rows | Rounds | Compile | Simulate | Replay on the RTL | Error |\n" + "|---" * 7 + "|")
    print(table_row("Brickwork, 20 layers", brickwork(20, 20)))
    print(table_row("Brickwork, 1,000 layers", brickwork(4, 1000)))
    print(table_row("One layer and a QFT", fourier(10)))
