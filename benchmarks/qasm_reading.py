"""Times one flat circuit of 20,000 lines in OpenQASM 3 and in OpenQASM 2, as Qiskit exports them."""

import math
import random
import time
from functools import partial

from qiskit import QuantumCircuit, qasm2, qasm3

import qlockstep as ql
from qlockstep.readers import read_circuit

LINES = 20_000
QUBITS = 10
REPEATS = 5


def flat_circuit():
    draw = random.Random(0)
    circuit = QuantumCircuit(QUBITS, QUBITS)
    for _ in range(LINES):
        a, b = draw.sample(range(QUBITS), 2)
        angle, fraction = draw.uniform(-math.pi, math.pi), draw.randrange(1, 16) * math.pi / 8
        fixed = [("h", a), ("sx", a), ("cx", a, b), ("cz", a, b), ("ecr", a, b), ("rz", fraction, a)]
        turned = [("rz", angle, a), ("ry", angle, a), ("u", angle, fraction, -angle / 3, a), ("rzz", angle, a, b)]
        name, *arguments = draw.choice(fixed + turned)
        getattr(circuit, name)(*arguments)
    circuit.barrier()
    circuit.measure(range(QUBITS), range(QUBITS))
    return circuit


def cpu_seconds(call, text):
    """Of this process alone, so that other work on the machine counts little."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        call(text)
        seconds.append(time.process_time() - start)
    return min(seconds)


if __name__ == "__main__":
    circuit = flat_circuit()
    texts = qasm2.dumps(circuit), qasm3.dumps(circuit)
    for name, call in {"read": read_circuit, "run": partial(ql.run, shots=1000, threads=1)}.items():
        old, new = (cpu_seconds(call, text) for text in texts)
        print(f"{name}: version 2 {old:.3f} s, version 3 {new:.3f} s, ratio {new / old:.1f}")
