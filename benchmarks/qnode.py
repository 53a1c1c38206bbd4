"""Times optimiser steps through a PennyLane QNode, on qlockstep.qubit and on lightning.qubit.

Both take the adjoint method under autograd, and each clock covers the whole loop from a new device, compiling included.
They alternate in rounds of ten steps, so that a change in the machine's load meets both. The last energies must agree.
"""

import argparse
import os
import time

import numpy as np
import pennylane as qml

DEVICES = ("qlockstep.qubit", "lightning.qubit")
ROUND = 10


def ladder(weights, wires):
    for layer in weights:
        for wire in wires:
            qml.RY(layer[wire, 0], wire)
            qml.RZ(layer[wire, 1], wire)
        for wire in wires[:-1]:
            qml.CNOT([wire, wire + 1])


# Each with its layers and the angles of a wire in one.
ANSATZES = {"ladder": (ladder, 8, 2), "strongly_entangling": (qml.StronglyEntanglingLayers, 4, 3)}


def training(name, ansatz, qubits):
    """Yields the energy of a Heisenberg ring at each step."""
    build, layers, angles = ANSATZES[ansatz]
    rng = np.random.default_rng(1)
    words = [pauli(q) @ pauli((q + 1) % qubits) for q in range(qubits) for pauli in (qml.X, qml.Y, qml.Z)]
    hamiltonian = qml.Hamiltonian(rng.normal(size=len(words)), words)

    @qml.qnode(qml.device(name, wires=qubits), diff_method="adjoint")
    def energy(weights):
        build(weights, range(qubits))
        return qml.expval(hamiltonian)

    weights = qml.numpy.array(rng.uniform(0, 3, (layers, qubits, angles)))
    optimiser = qml.GradientDescentOptimizer(0.02)
    while True:
        weights, value = optimiser.step_and_cost(energy, weights)
        yield value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", default=[4, 8, 12, 16])
    parser.add_argument("--ansatz", nargs="+", choices=ANSATZES, default=list(ANSATZES))
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} cores. Seconds for {arguments.steps} steps, and the cores that were busy.")
    for name in DEVICES:
        next(training(name, "ladder", 3))  # Loads the libraries.
    for ansatz in arguments.ansatz:
        for qubits in arguments.qubits:
            loops, clocks, last = [training(name, ansatz, qubits) for name in DEVICES], np.zeros((2, 2)), [0, 0]
            for done in range(0, arguments.steps, ROUND):
                for side, loop in enumerate(loops):
                    clocks[side] -= time.perf_counter(), time.process_time()
                    last[side] = [next(loop) for _ in range(min(ROUND, arguments.steps - done))][-1]
                    clocks[side] += time.perf_counter(), time.process_time()
            if abs(last[0] - last[1]) > 1e-8:
                raise SystemExit(f"The energies differ: {last}")
            sides = (
                f"{name} {wall:6.2f} ({cpu / wall:.1f})" for name, (wall, cpu) in zip(DEVICES, clocks, strict=True)
            )
            print(
                f"{ansatz:20} {qubits:3} qubits", *sides, f"{clocks[1, 0] / clocks[0, 0]:5.2f}x", sep="  ", flush=True
            )


if __name__ == "__main__":
    main()
