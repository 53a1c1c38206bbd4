"""Random circuits over Stim's language and the gates added to it, with a slow, obvious simulator of their records."""

from functools import cache, reduce
from math import pi, sqrt
from typing import NamedTuple

import numpy as np
import stim
from qiskit.circuit import library
from qiskit.quantum_info import Operator, Pauli
from scipy.linalg import expm
from stim_circuits import GATES, random_instruction

QUBITS = (0, 1, 5, 70)
_SIZE = 2 ** len(QUBITS)
# Before the last three. The loop may record a few more.
_MOST_RESULTS = 4
_FIXED = {"T": library.TGate(), "T_DAG": library.TdgGate(), "CCZ": library.CCZGate(), "CCX": library.CCXGate()}
_FIXED["CH"] = library.CHGate()
_ANGLED = {"R_X": library.RXGate, "R_Y": library.RYGate, "R_Z": library.RZGate, "U3": library.UGate}
_ANGLED |= {"R_XX": library.RXXGate, "R_YY": library.RYYGate, "R_ZZ": library.RZZGate}
ADDED = (*_FIXED, *_ANGLED, "TPP", "TPP_DAG", "R_PAULI")


class Line(NamedTuple):
    """An added gate has its `matrix` on all of QUBITS."""

    text: str
    matrix: object = None


def random_lines(rng, length=24, noise=0.15):
    """The text, and its lines with the loop unrolled."""
    results = 0

    def lines(count, turns):
        nonlocal results
        made = []
        while len(made) < count:
            if rng.random() < 0.4:
                made.append(added_gate(rng.choice(ADDED), rng))
                continue
            text = random_instruction(rng.choice(list(GATES)), rng, QUBITS, results, noise)
            (own,) = stim.Circuit(text)
            has_paulis = own.name == "OBSERVABLE_INCLUDE" and any(it.pauli_type != "I" for it in own.targets_copy())
            if not has_paulis and results + turns * own.num_measurements <= _MOST_RESULTS:
                made.append(Line(text))
                results += own.num_measurements
        return made

    before, loop, after = lines(length // 2, 1), lines(length // 6, 2), lines(length // 3, 1)
    bases = zip(rng.choice(list("XYZ"), 3), rng.permutation(QUBITS), strict=False)
    after += [Line(f"M{basis} {qubit}") for basis, qubit in bases]
    after += [Line(text) for text in ("DETECTOR rec[-1]", "DETECTOR rec[-2] rec[-3]", "OBSERVABLE_INCLUDE(1) rec[-2]")]
    text = "\n".join(line.text for line in [*before, Line("REPEAT 2 {"), *loop, Line("}"), *after])
    return text, [*before, *loop, *loop, *after]


def added_gate(name, rng):
    """Some angles make Clifford gates."""
    angles = [rng.integers(-5, 6) / 2 if rng.random() < 0.15 else rng.uniform(-3, 3) for _ in range(3)]
    qubits = rng.permutation(QUBITS).tolist()
    if name in _FIXED or name in _ANGLED:
        angles = angles[: (name in _ANGLED) * (3 if name == "U3" else 1)]
        gate = _FIXED.get(name) or _ANGLED[name](*(angle * pi for angle in angles))
        targets = " ".join(map(str, qubits[: gate.num_qubits]))
        matrix = _on(Operator(gate).data, qubits[: gate.num_qubits])
    else:
        angles, sign = angles[: name == "R_PAULI"], rng.choice([1, -1])
        factors = list(zip(rng.choice(list("XYZ"), rng.integers(1, 5)), qubits, strict=False))
        targets = "!" * bool(sign < 0) + "*".join(f"{letter}{qubit}" for letter, qubit in factors)
        half_turns = angles[0] if angles else {"TPP": 0.25, "TPP_DAG": -0.25}[name]
        matrix = expm(-0.5j * pi * half_turns * sign * _product(factors))
    return Line(f"{name}{f'''({', '.join(map(str, angles))})''' * bool(angles)} {targets}", matrix)


class Oracle:
    """A density matrix for each record, and for whether the latest chain of correlated errors has fired.

    Result m is bit m of a record's number.
    """

    def __init__(self, lines, noisy=True):
        self._parts, self._noisy = np.zeros((1, 2, _SIZE, _SIZE), complex), noisy
        self._parts[0, 0, 0, 0] = 1
        self.results, self._detectors, self._observables = 0, [], {}
        for line in lines:
            if line.matrix is None:
                self._run(stim.Circuit(line.text)[0])
            else:
                self._parts = _evolved(self._parts, line.matrix)

    def records(self):
        return np.einsum("rfii->r", self._parts).real

    def parities(self):
        """For each record, its detectors and then its observables."""
        observables = [self._observables.get(index, 0) for index in range(max(self._observables, default=-1) + 1)]
        return np.bitwise_count(np.arange(len(self._parts))[:, None] & [*self._detectors, *observables]) % 2 == 1

    def _run(self, it):
        name, gate = it.name, stim.gate_data(it.name)
        chances = np.array(it.gate_args_copy()) * self._noisy
        if name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            mask = reduce(int.__xor__, (1 << self.results + target.value for target in it.targets_copy()), 0)
            if name == "DETECTOR":
                self._detectors.append(mask)
            else:
                index = int(it.gate_args_copy()[0])
                self._observables[index] = self._observables.get(index, 0) ^ mask
        elif name in ("E", "ELSE_CORRELATED_ERROR"):
            self._correlated(name == "E", _product_of(it.targets_copy()), chances[0])
        elif name == "MPAD":
            for target in it.targets_copy():
                self._measure((-1) ** target.value * np.eye(_SIZE), chances.sum())
        elif name not in ("TICK", "QUBIT_COORDS", "SHIFT_COORDS", "I_ERROR", "II_ERROR"):
            for group in it.target_groups():
                self._on_group(name, gate, group, chances)

    def _on_group(self, name, gate, group, chances):
        qubits = [target.qubit_value for target in group]
        if None in qubits:
            self._feedback(name, group)
        elif name.startswith("SPP"):
            self._parts = _evolved(self._parts, expm((1j if "DAG" in name else -1j) * pi / 4 * _product_of(group)))
        elif gate.is_unitary:
            self._parts = _evolved(self._parts, _on(_clifford(name), qubits))
        elif name.startswith("HERALDED"):
            chances = np.repeat(chances / 4, 4) if name == "HERALDED_ERASE" else chances
            self._record((1 - chances.sum()) * self._parts, self._mixed(qubits, chances))
        elif name == "MPP":
            self._measure(_product_of(group), chances.sum())
        elif gate.produces_measurements or gate.is_reset:
            letter = name[-1] if name[-1] in "XY" else "Z"
            product = _product([(letter, qubit) for qubit in qubits])
            if gate.produces_measurements:
                self._measure(product * (-1) ** sum(it.is_inverted_result_target for it in group), chances.sum())
            if gate.is_reset:
                plus, minus = self._split(product)
                self._parts = plus + _evolved(minus, _product([("X" if letter == "Z" else "Z", qubits[0])]))
        else:
            outcomes = 4 ** len(qubits) - 1
            if name.startswith("DEPOLARIZE"):
                chances = np.repeat(chances / outcomes, outcomes)
            elif name.endswith("_ERROR"):
                chances = chances * [name[0] == letter for letter in "XYZ"]
            self._parts = self._mixed(qubits, [1 - chances.sum(), *chances])

    def _mixed(self, qubits, chances):
        labels = ["IXYZ"[number // 4] * (len(qubits) - 1) + "IXYZ"[number % 4] for number in range(len(chances))]
        products = (_product(zip(label, qubits, strict=True)) for label in labels)
        return sum(chance * _evolved(self._parts, it) for chance, it in zip(chances, products, strict=True))

    def _correlated(self, is_first, product, chance):
        clear, fired = self._parts[:, 0], self._parts[:, 1]
        if is_first:
            clear, fired = clear + fired, 0
        self._parts = np.stack([(1 - chance) * clear, fired + chance * _evolved(clear, product)], axis=1)

    def _feedback(self, name, group):
        bit, qubit = sorted(group, key=lambda target: target.is_qubit_target)
        if bit.is_measurement_record_target:
            letter = name[1] if name[0] == "C" else name[0]
            is_one = np.arange(len(self._parts)) >> self.results + bit.value & 1 == 1
            self._parts[is_one] = _evolved(self._parts[is_one], _product([(letter, qubit.value)]))

    def _split(self, product):
        return (_evolved(self._parts, (np.eye(_SIZE) + sign * product) / 2) for sign in (1, -1))

    def _measure(self, product, wrong):
        plus, minus = self._split(product)
        self._record((1 - wrong) * plus + wrong * minus, (1 - wrong) * minus + wrong * plus)

    def _record(self, zero, one):
        self._parts = np.concatenate([zero, one])
        self.results += 1


def _evolved(parts, matrix):
    return matrix @ parts @ matrix.conj().T


def _on(matrix, qubits):
    return Operator(np.eye(_SIZE)).compose(Operator(matrix), [QUBITS.index(qubit) for qubit in qubits]).data


def _product(factors):
    letters = {qubit: letter for letter, qubit in factors}
    return _pauli("".join(letters.get(qubit, "I") for qubit in reversed(QUBITS)))


@cache
def _pauli(label):
    return Pauli(label).to_matrix()


def _product_of(targets):
    sign = (-1) ** sum(target.is_inverted_result_target for target in targets)
    return sign * _product([(target.pauli_type, target.value) for target in targets])


@cache
def _clifford(name):
    """Stim's matrices are in single precision."""
    parts = stim.gate_data(name).unitary_matrix.astype(complex).view(float)
    exact = np.array([0, 0.5, sqrt(0.5), 1])
    return (np.sign(parts) * exact[abs(abs(parts)[..., None] - exact).argmin(axis=-1)]).view(complex)


def distillation(chance):
    """The 15-to-1 protocol. Qubit 0 ends as a magic state, which is then undone and measured."""
    lines = ["RX 0 1 2 3 4"]
    for checks in range(1, 16):
        product = ["Z0", *(f"Z{1 + bit}" for bit in range(4) if checks >> bit & 1)]
        lines += [f"TPP {'*'.join(product)}", f"E({chance}) {' '.join(product)}"]
    lines += ["T 0", "MX 1 2 3 4 0", *(f"DETECTOR rec[-{back}]" for back in range(2, 6))]
    return "\n".join([*lines, "OBSERVABLE_INCLUDE(0) rec[-1]"])


def over_rotated(distance, rounds, half_turns=0.04, chance=0.003):
    """A surface code with a small rotation about Z after every CX."""
    code = stim.Circuit.generated(
        "surface_code:rotated_memory_x", distance=distance, rounds=rounds, after_reset_flip_probability=chance
    )
    lines = str(code).splitlines()
    return "\n".join(f"{it}\nR_Z({half_turns}){it.strip()[2:]}" if it.strip()[:3] == "CX " else it for it in lines)
