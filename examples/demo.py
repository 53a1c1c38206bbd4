"""Factors 247 with Shor's algorithm on 24 qubits.

The circuit finds the order of a base modulo N by phase estimation. It is built from N and the base alone: each
modular multiplication is the permutation that it makes of the work register, spelled out in Toffoli-like gates.
"""

import math
import time
from fractions import Fraction

from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.synthesis import synth_qft_full

import qlockstep as ql

N = 247
BASE = 2
WORK_QUBITS = N.bit_length()
PHASE_QUBITS = 2 * WORK_QUBITS
SHOTS = 4096


def multiplication_gates(factor: int) -> list[tuple[int, int]]:
    """(mask of controls, target bit) pairs that take x to factor * x mod N, and leave x >= N alone.

    This is transformation-based synthesis: fix the table's rows in order, with gates that spare the earlier rows.
    """
    table = [factor * x % N if x < N else x for x in range(2**WORK_QUBITS)]
    gates = []
    for row in range(len(table)):
        for setting in (True, False):
            for bit in range(WORK_QUBITS):
                if (row ^ table[row]) >> bit & 1 and bool(row >> bit & 1) == setting:
                    controls = table[row] if setting else row
                    table = [y ^ 1 << bit if y & controls == controls else y for y in table]
                    gates.append((controls, bit))
    return gates[::-1]


def order_finding_circuit() -> QuantumCircuit:
    work = QuantumRegister(WORK_QUBITS, "work")
    phase = QuantumRegister(PHASE_QUBITS, "phase")
    estimate = ClassicalRegister(PHASE_QUBITS, "estimate")
    circuit = QuantumCircuit(work, phase, estimate)
    circuit.x(work[0])
    for power, control in enumerate(phase):
        circuit.h(control)
        for controls, target in multiplication_gates(pow(BASE, 2**power, N)):
            circuit.mcx([control, *(qubit for bit, qubit in enumerate(work) if controls >> bit & 1)], work[target])
    circuit.compose(synth_qft_full(PHASE_QUBITS, inverse=True), phase, inplace=True)
    circuit.measure(phase, estimate)
    return circuit


def nearest_fraction(key: str) -> Fraction:
    return Fraction(int(key, 2), 2**PHASE_QUBITS).limit_denominator(N)


def main() -> None:
    circuit = order_finding_circuit()
    print(f"Shor's algorithm for N = {N}, base {BASE}: {circuit.num_qubits} qubits, {circuit.size():,} instructions\n")

    start = time.perf_counter()
    result = ql.run(circuit, shots=SHOTS, seed=1)
    seconds = time.perf_counter() - start

    ranked = sorted(result.counts.items(), key=lambda item: -item[1])
    print(f"The most frequent of {len(ranked)} outcomes in {SHOTS} shots, and the phases that they estimate:")
    for key, count in ranked[:16]:
        print(f"  {key}  {nearest_fraction(key)!s:>6}  {count:4}  {'#' * round(30 * count / ranked[0][1])}")

    denominators = {nearest_fraction(key).denominator for key in result.counts}
    order = min(candidate for candidate in denominators if pow(BASE, candidate, N) == 1)
    factor = math.gcd(pow(BASE, order // 2, N) - 1, N)
    print(f"\nThe order of {BASE} is {order}, so {N} = {factor} x {N // factor}.\n")
    print(result.plan)
    print(f"\nSimulated in {seconds:.2f} s.")


if __name__ == "__main__":
    main()
