"""Families of circuits, each a function of a qubit count and a random generator.

Every family puts all its qubits in superposition, so that none is won by following classical bits.
"""

import math
from collections.abc import Callable
from itertools import pairwise

from numpy.random import Generator
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import random_unitary

Maker = Callable[[int, Generator], QuantumCircuit]


def _random_pairs(qubits: int, rng: Generator) -> list[tuple[int, int]]:
    order = rng.permutation(qubits).tolist()
    return list(zip(order[::2], order[1::2], strict=False))


def _tilted(qubits: int, rng: Generator) -> QuantumCircuit:
    circuit = QuantumCircuit(qubits)
    for qubit, angle in enumerate(rng.uniform(0.3, 2.8, qubits)):
        circuit.ry(angle, qubit)
    return circuit


def random_grid(qubits: int, rng: Generator) -> QuantumCircuit:
    """20 cycles: a random gate on each qubit, then CZ on a quarter of a grid's edges."""
    columns = math.isqrt(qubits)
    circuit = QuantumCircuit(qubits)
    for cycle in range(20):
        for qubit, angles in enumerate(rng.uniform(0, math.tau, (qubits, 3))):
            circuit.u(*angles, qubit)
        parity, vertical = divmod(cycle % 4, 2)
        for qubit in range(qubits):
            row, column = divmod(qubit, columns)
            partner = qubit + (columns if vertical else 1)
            if (row if vertical else column) % 2 == parity and partner < qubits and (vertical or column + 1 < columns):
                circuit.cz(qubit, partner)
    return circuit


def quantum_volume(qubits: int, rng: Generator) -> QuantumCircuit:
    """10 layers of Haar-random unitaries on random pairs."""
    circuit = QuantumCircuit(qubits)
    for pair in (pair for _ in range(10) for pair in _random_pairs(qubits, rng)):
        circuit.unitary(random_unitary(4, seed=rng), pair)
    return circuit


def fourier(qubits: int, rng: Generator) -> QuantumCircuit:
    """An entangled state, then the Fourier transform with its swaps."""
    circuit = _tilted(qubits, rng)
    circuit.cx(range(qubits - 1), range(1, qubits))
    for high in range(qubits - 1, -1, -1):
        circuit.h(high)
        for distance in range(1, high + 1):
            circuit.cp(math.pi / 2**distance, high - distance, high)
    circuit.swap(range(qubits // 2), range(qubits - 1, (qubits - 1) // 2, -1))
    return circuit


def qaoa(qubits: int, rng: Generator) -> QuantumCircuit:
    """5 rounds of MaxCut on a ring with a random matching."""
    edges = [*pairwise([*range(qubits), 0]), *_random_pairs(qubits, rng)]
    circuit = QuantumCircuit(qubits)
    circuit.h(circuit.qubits)
    for _ in range(5):
        cost, mixing = rng.uniform(0.2, 1.2, 2)
        circuit.rzz(cost, *zip(*edges, strict=True))
        circuit.rx(mixing, circuit.qubits)
    return circuit


def ansatz(qubits: int, rng: Generator) -> QuantumCircuit:
    """8 layers of RY, RZ and a ladder of CX."""
    circuit = QuantumCircuit(qubits)
    for layer in rng.uniform(0, math.tau, (8, qubits, 2)):
        for qubit, (tilt, turn) in enumerate(layer):
            circuit.ry(tilt, qubit)
            circuit.rz(turn, qubit)
        circuit.cx(range(qubits - 1), range(1, qubits))
    return circuit


def adders(qubits: int, rng: Generator) -> QuantumCircuit:
    """Toffoli arithmetic: 4 ripple-carry additions (Cuccaro et al.) between two registers, in turn."""
    circuit = _tilted(qubits, rng)
    width = (qubits - 2) // 2
    source, total = list(range(1, width + 1)), list(range(width + 1, 2 * width + 1))
    for _ in range(4):
        stages = list(zip([0, *source], total, source, strict=False))
        for carry, b, a in stages:
            circuit.cx(a, [b, carry])
            circuit.ccx(carry, b, a)
        circuit.cx(source[-1], qubits - 1)
        for carry, b, a in reversed(stages):
            circuit.ccx(carry, b, a)
            circuit.cx([a, carry], [carry, b])
        source, total = total, source
    return circuit


def heisenberg(qubits: int, rng: Generator) -> QuantumCircuit:
    """10 Trotter steps of a Heisenberg ring in a random field."""
    circuit = _tilted(qubits, rng)
    couplings, field = rng.uniform(0.1, 0.4, 3), rng.uniform(-0.5, 0.5, qubits)
    for _ in range(10):
        for left in [*range(0, qubits, 2), *range(1, qubits, 2)]:
            for rotate, angle in zip((circuit.rxx, circuit.ryy, circuit.rzz), couplings, strict=True):
                rotate(angle, left, (left + 1) % qubits)
        for qubit, angle in enumerate(field):
            circuit.rz(angle, qubit)
    return circuit


def pauli_strings(qubits: int, rng: Generator) -> QuantumCircuit:
    """Trotter steps as in chemistry: 60 rotations about random Pauli products of weight 6, by ladders of CX."""
    circuit = _tilted(qubits, rng)
    for _ in range(60):
        support = sorted(rng.permutation(qubits)[:6].tolist())
        change = QuantumCircuit(qubits)
        for qubit in support:
            (change.h, change.sx, lambda _: None)[rng.integers(3)](qubit)
        change.cx(support[:-1], support[1:])
        circuit.compose(change, inplace=True)
        circuit.rz(rng.uniform(0.1, 1), support[-1])
        circuit.compose(change.inverse(), inplace=True)
    return circuit


def grover(qubits: int, rng: Generator) -> QuantumCircuit:
    """8 Grover iterations, with the many-controlled Z built from Toffoli gates and ancillas."""
    width = (qubits + 3) // 2
    search = list(range(width))
    chain = list(zip([0, *range(width, qubits)], search[1:-1], range(width, qubits), strict=False))
    circuit = QuantumCircuit(qubits)

    def reflect(zeros: list[int]) -> None:
        circuit.x(zeros)
        for stage in chain:
            circuit.ccx(*stage)
        circuit.ccz(chain[-1][2], search[-2], search[-1])
        for stage in reversed(chain):
            circuit.ccx(*stage)
        circuit.x(zeros)

    circuit.h(search)
    marked = rng.permutation(width)[: width // 2].tolist()
    for _ in range(8):
        reflect(marked)
        circuit.h(search)
        reflect(search)
        circuit.h(search)
    return circuit


def clifford_t(qubits: int, rng: Generator) -> QuantumCircuit:
    """30 layers: H, S or T on each qubit, then CX on random pairs."""
    circuit = QuantumCircuit(qubits)
    circuit.h(circuit.qubits)
    for _ in range(30):
        for qubit in range(qubits):
            (circuit.h, circuit.h, circuit.s, circuit.t, circuit.t)[rng.integers(5)](qubit)
        for pair in _random_pairs(qubits, rng):
            circuit.cx(*pair)
    return circuit


def feedback(qubits: int, rng: Generator) -> QuantumCircuit:
    """24 rounds: a layer of RY and CX, then one qubit is measured, steers its neighbour and is reset."""
    circuit = QuantumCircuit(qubits, 24)
    for turn in range(24):
        # The small angles leave each outcome a bias that a wrong simulation would miss.
        for qubit, angle in enumerate(rng.uniform(0.1, 0.6, qubits)):
            circuit.ry(angle, qubit)
        for low in range(turn % 2, qubits - 1, 2):
            circuit.cx(low, low + 1)
        circuit.measure(turn % qubits, turn)
        with circuit.if_test((turn, 1)):
            circuit.rx(2.5, (turn + 1) % qubits)
        circuit.reset(turn % qubits)
    return circuit


def _transpiled(family: Maker) -> Maker:
    return lambda qubits, rng: transpile(
        family(qubits, rng), basis_gates=["rz", "sx", "cx"], optimization_level=1, seed_transpiler=0
    )


STANDARD: dict[str, Maker] = {
    family.__name__: family for family in (random_grid, quantum_volume, fourier, qaoa, ansatz)
}
OTHERS: dict[str, Maker] = {
    family.__name__: family for family in (adders, heisenberg, pauli_strings, grover, clifford_t)
} | {f"{family.__name__}_transpiled": _transpiled(family) for family in (random_grid, quantum_volume, fourier, adders)}
