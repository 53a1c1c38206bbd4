"""How time grows with shots and gates, and how much memory a large state takes. Linux only."""

import resource

import numpy as np
from clock import best_seconds
from qiskit import QuantumCircuit

import qlockstep as ql
from qlockstep.bench.families.gates import random_grid


def cpu_seconds(circuit, **request):
    return best_seconds(ql.run, circuit, backend="cpu", **request)


def random_gates(qubits, length, rng):
    circuit = QuantumCircuit(qubits)
    for _ in range(length // 2):
        first, second = rng.permutation(qubits)[:2].tolist()
        circuit.u(*rng.uniform(0, 6, 3), first)
        circuit.cx(first, second)
    return circuit


def main():
    rng = np.random.default_rng(1)
    state_bytes = ql.run(random_grid(28, rng), statevector=True, precision="single", backend="cpu").statevector.nbytes
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"28 qubits, single: the process peaks at the state plus {(peak - state_bytes) / 1e6:.0f} MB")

    circuit = random_grid(24, rng)
    for precision in ("single", "double"):
        state = cpu_seconds(circuit, statevector=True, precision=precision)
        shots = cpu_seconds(circuit, shots=1_000_000, precision=precision)
        print(f"24 qubits, {precision}: 1,000,000 shots take {shots:.3f} s, {shots / state:.2f}x the statevector")

    for qubits in (8, 16):
        seconds = [cpu_seconds(random_gates(qubits, 10**power, rng), statevector=True) for power in (3, 4, 5, 6)]
        ratios = ", ".join(f"{ratio:.1f}x" for ratio in np.divide(seconds[1:], seconds[:-1]))
        print(f"{qubits} qubits, double: 1,000,000 gates take {seconds[-1]:.2f} s; each tenfold from 1,000: {ratios}")


if __name__ == "__main__":
    main()
