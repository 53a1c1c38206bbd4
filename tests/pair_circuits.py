"""Qiskit circuits of two-qubit gates and Pauli strings, often at angles where their decompositions degenerate."""

from itertools import pairwise

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import UnitaryGate, XXMinusYYGate, XXPlusYYGate
from qiskit.quantum_info import Pauli, random_clifford, random_unitary

# The fewest on which the compiler uses all its stages.
QUBITS = 19

_XX, _YY, _ZZ = (Pauli(letters).to_matrix() for letters in ("XX", "YY", "ZZ"))
_DOUBLE_EXCITATION = {"XXYX": 1, "YXYY": 1, "XYYY": 1, "XXXY": 1, "YXXX": -1, "XYXX": -1, "YYYX": -1, "YYXY": -1}


def angle(rng):
    if rng.random() < 0.4:
        return rng.uniform(-7, 7)
    return rng.integers(-8, 9) * np.pi / 4 + rng.choice([0, 0, 0, 1e-15, 1e-9, -1e-9, 1e-3])


def interaction(xx, yy, zz):
    matrix = np.eye(4, dtype=complex)
    for weight, product in ((xx, _XX), (yy, _YY), (zz, _ZZ)):
        matrix = matrix @ (np.cos(weight) * np.eye(4) + 1j * np.sin(weight) * product)
    return matrix


def _local(rng):
    match rng.integers(4):
        case 0:
            return np.eye(2)
        case 1:
            return random_clifford(1, seed=rng).to_matrix()
        case 2:
            return np.diag(np.exp([0, 1j * angle(rng)]))
    return random_unitary(2, seed=rng).data


def degenerate_block(rng):
    """Has the classes of CX, iSWAP and SWAP among its own, and their close neighbours."""
    weights = [angle(rng) for _ in range(3)]
    weights = [weights[i] if i < 3 else 0 for i in rng.integers(4, size=3)]
    return np.kron(_local(rng), _local(rng)) @ interaction(*weights) @ np.kron(_local(rng), _local(rng))


def _on_random_pairs(qubits, rng, layers, add):
    circuit = QuantumCircuit(qubits)
    for _ in range(layers):
        for pair in rng.permutation(qubits)[: qubits - qubits % 2].reshape(-1, 2).tolist():
            add(circuit, pair)
    return circuit


def tilted(qubits, rng):
    circuit = QuantumCircuit(qubits)
    for qubit in range(qubits):
        circuit.ry(rng.uniform(0.3, 2.8), qubit)
    return circuit


def haar(qubits, rng, layers=6):
    return _on_random_pairs(qubits, rng, layers, lambda to, pair: to.unitary(random_unitary(4, seed=rng), pair))


def degenerate(qubits, rng, layers=8):
    return _on_random_pairs(qubits, rng, layers, lambda to, pair: to.unitary(degenerate_block(rng), pair))


def nearly_unitary(qubits, rng):
    def add(circuit, pair):
        for targets, exact in ((pair, degenerate_block(rng)), (pair[:1], _local(rng))):
            error = rng.choice([0, 1e-15, 1e-12, 1e-9]) * rng.normal(size=exact.shape)
            circuit.append(UnitaryGate(exact + error, check_input=False), targets)
        circuit.rxx(angle(rng), pair[0], (pair[0] + 1) % qubits)

    return _on_random_pairs(qubits, rng, 5, add)


def interactions(qubits, rng):
    def add(circuit, pair):
        for kind in rng.integers(9, size=rng.integers(1, 4)):
            if kind < 4:
                (circuit.rxx, circuit.ryy, circuit.rzz, circuit.cp)[kind](angle(rng), *pair)
            elif kind < 6:
                circuit.append((XXPlusYYGate, XXMinusYYGate)[kind - 4](angle(rng), angle(rng)), pair)
            elif kind == 6:
                circuit.iswap(*pair)
            else:
                circuit.unitary(_local(rng), pair[kind - 7])

    return _on_random_pairs(qubits, rng, 8, add)


def flips_and_turns(qubits, rng):
    def add(circuit, pair):
        for qubit in pair:
            circuit.u(angle(rng), angle(rng), angle(rng), qubit) if rng.random() < 0.6 else circuit.h(qubit)
        third = rng.choice([qubit for qubit in range(qubits) if qubit not in pair])
        gates = (circuit.cz, circuit.cx, lambda *on: circuit.ccx(third, *on), lambda *on: circuit.cp(angle(rng), *on))
        gates[rng.integers(4)](*pair)

    return _on_random_pairs(qubits, rng, 10, add)


def add_string(circuit, letters, turn, shape="chain"):
    """exp(-i turn P / 2), for P as a letter for each qubit."""
    support, change = list(letters), QuantumCircuit(circuit.num_qubits)
    for qubit, letter in letters.items():
        {"X": change.h, "Y": change.sx, "Z": lambda _: None}[letter](qubit)
    for control, target in pairwise(support):
        change.cx(control, target if shape == "chain" else support[-1])
    circuit.compose(change, inplace=True)
    circuit.rz(turn, support[-1])
    circuit.compose(change.inverse(), inplace=True)


def strings(qubits, rng, count=30):
    """Of any weight. Neighbours often have the same qubits, and other gates come between them."""
    circuit, support = QuantumCircuit(qubits), [0]
    for _ in range(count):
        if rng.random() < 0.5:
            support = rng.permutation(qubits)[: rng.choice([1, 2, 3, 4, 4, qubits // 2, qubits])].tolist()
        alphabet = list(rng.choice(["XYZ", "XY", "XY", "Z"]))
        letters = {qubit: rng.choice(alphabet) for qubit in support}
        add_string(circuit, letters, 2 * angle(rng), rng.choice(["chain", "fountain"]))
        first, second = rng.permutation(qubits)[:2].tolist()
        match rng.integers(12):
            case 0:
                circuit.unitary(_local(rng), first)
            case 1:
                circuit.y(first)
            case 2:
                circuit.rz(angle(rng), first)
            case 3:
                (circuit.cx, circuit.swap)[rng.integers(2)](first, second)
    return circuit


def parities(qubits, rng):
    """CX gates in mirror images around phases, some of which do not quite match."""
    circuit = tilted(qubits, rng)
    for _ in range(12):
        group = rng.permutation(qubits)[:4].tolist()
        rungs = [rng.choice(group, 2, replace=False).tolist() for _ in range(rng.integers(1, 6))]
        back = rungs[::-1] if rng.random() < 0.7 else rng.permutation(rungs).tolist()
        for rung in rungs + back:
            circuit.cx(*rung)
            gates = (circuit.t, circuit.tdg, circuit.s, circuit.sdg, circuit.z, lambda q: circuit.p(angle(rng), q))
            gates[rng.integers(6)](rng.choice(group)) if rng.random() < 0.95 else circuit.h(rng.choice(group))
    return circuit


def excitations(qubits, rng, count=8):
    """Double excitations of UCCSD, after Jordan and Wigner."""
    circuit = QuantumCircuit(qubits)
    circuit.x(range(qubits // 2))
    for _ in range(count):
        ends = sorted([*rng.permutation(qubits // 2)[:2], *rng.permutation(range(qubits // 2, qubits))[:2]])
        between, turn = dict.fromkeys([*range(ends[0] + 1, ends[1]), *range(ends[2] + 1, ends[3])], "Z"), angle(rng)
        for letters, sign in _DOUBLE_EXCITATION.items():
            add_string(
                circuit, dict(sorted((between | dict(zip(ends, letters, strict=True))).items())), sign * turn / 4
            )
    return circuit


def heisenberg(qubits, rng, steps=3):
    circuit = tilted(qubits, rng)
    for left in [*range(0, qubits - 1, 2), *range(1, qubits - 1, 2)] * steps:
        for rotate in (circuit.rxx, circuit.ryy, circuit.rzz):
            rotate(rng.uniform(0.1, 0.4), left, left + 1)
        circuit.rz(rng.uniform(-1, 1), left)
    return circuit


def transpiled(circuit, level=1):
    return transpile(circuit, basis_gates=["rz", "sx", "cx"], optimization_level=level, seed_transpiler=0)


FAMILIES = {
    family.__name__: family
    for family in (
        haar,
        degenerate,
        nearly_unitary,
        interactions,
        flips_and_turns,
        strings,
        parities,
        excitations,
        heisenberg,
    )
}


def of_every_family(qubits, seed):
    rng = np.random.default_rng(seed)
    circuit = excitations(qubits, rng, 3)
    for part in (
        haar(qubits, rng, 3),
        strings(qubits, rng, 12),
        heisenberg(qubits, rng, 1),
        flips_and_turns(qubits, rng),
    ):
        circuit.compose(part, inplace=True)
    return circuit
