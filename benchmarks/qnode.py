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


def timed(call, seconds):
    def with_clock(*arguments):
        start = time.perf_counter()
        result = call(*arguments)
        seconds.append(time.perf_counter() - start)
        return result

    return with_clock


def training(name, ansatz, qubits, inside):
    """Yields the energy of a Heisenberg ring at each step. `inside` gets the seconds of each call of the device."""
    build, layers, angles = ANSATZES[ansatz]
    rng = np.random.default_rng(1)
    words = [pauli(q) @ pauli((q + 1) % qubits) for q in range(qubits) for pauli in (qml.X, qml.Y, qml.Z)]
    hamiltonian = qml.Hamiltonian(rng.normal(size=len(words)), words)

    device = qml.device(name, wires=qubits)
    device.execute_and_compute_derivatives = timed(device.execute_and_compute_derivatives, inside)

    @qml.qnode(device, diff_method="adjoint")
    def energy(weights):
        build(weights, range(qubits))
        return qml.expval(hamiltonian)

    weights = qml.numpy.array(rng.uniform(0, 3, (layers, qubits, angles)))
    optimiser = qml.GradientDescentOptimizer(0.02)
    while True:
        weights, value = optimiser.step_and_cost(energy, weights)
        yield value


def compare(ansatz, qubits, steps):
    insides, clocks, last = ([], []), np.zeros((2, 2)), [0, 0]
    loops = [training(name, ansatz, qubits, inside) for name, inside in zip(DEVICES, insides, strict=True)]
    for done in range(0, steps, ROUND):
        for side, loop in enumerate(loops):
            clocks[side] -= time.perf_counter(), time.process_time()
            last[side] = [next(loop) for _ in range(min(ROUND, steps - done))][-1]
            clocks[side] += time.perf_counter(), time.process_time()
    if abs(last[0] - last[1]) > 1e-8:
        raise SystemExit(f"The energies differ: {last}")
    sides = zip(DEVICES, clocks, insides, strict=True)
    texts = (f"{name} {wall:5.2f} {sum(inside):5.2f} {cpu / wall:.1f}" for name, (wall, cpu), inside in sides)
    print(f"{ansatz:20} {qubits:3} qubits", *texts, f"{clocks[1, 0] / clocks[0, 0]:5.2f}x", sep="  ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, nargs="+", default=[4, 8, 12, 16])
    parser.add_argument("--ansatz", nargs="+", choices=ANSATZES, default=list(ANSATZES))
    parser.add_argument("--steps", type=int, default=100)
    arguments = parser.parse_args()
    print(f"Seconds for {arguments.steps} steps, those inside the device, and the busy cores of {os.cpu_count()}")
    for name in DEVICES:
        next(training(name, "ladder", 3, []))  # Loads the libraries.
    for ansatz in arguments.ansatz:
        for qubits in arguments.qubits:
            compare(ansatz, qubits, arguments.steps)


if __name__ == "__main__":
    main()
