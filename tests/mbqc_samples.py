"""Patterns, and slow but obvious references, for the tests of qlockstep.mbqc."""

import itertools
import math
import os
import shutil
import warnings

import numpy as np
import pytest
from qiskit import QuantumCircuit

from qlockstep.mbqc import MBQCPattern, MBQCProgramWord, MBQCRound

# Table 4 of Scott and Balram, IEEE Trans. Quantum Eng. (2022), doi:10.1109/TQE.2022.3175587. Their qubit 0 is row 1.
TABLE_4_WORDS = [
    "0002 0010 0002 5010 0002 0030 0022 0010 0002 0010",
    "0302 0510 0342 3010 0003 0010 a013 0002 0012 0010",
]
TABLE_4_ANGLES = [[0] * 10, [0, -0.1, -0.2, -0.3, 0, math.pi / 2, math.pi / 2, 0, math.pi / 2, math.pi / 2]]
TABLE_4_OUTCOMES = list(zip([0, 1, 0, 1, 0, 1, 0, 1, 0, 0], [0, 1, 1, 0, 1, 0, 0, 1, 1, 1], strict=True))
TABLE_4_CSV = """line,meas,ops,s
0,00,0000,00
1,11,1010,10
2,10,1110,10
3,01,1100,00
4,10,1010,00
5,01,1000,00
6,00,1000,00
7,11,1010,00
8,10,0110,00
9,10,1110,00
"""


def pattern_of(words, angles=None, edges=()):
    """From numbers by round and row."""
    angles = np.zeros(np.shape(words)) if angles is None else angles
    rounds = [
        [MBQCRound(theta, MBQCProgramWord.from_int(word)) for word, theta in zip(*cells, strict=True)]
        for cells in zip(words, angles, strict=True)
    ]
    with warnings.catch_warnings(action="ignore"):
        return MBQCPattern(len(rounds[0]), rounds, edges)


def words_of(pattern):
    return [[cell.program_word.to_int() for cell in cells] for cells in pattern.rounds]


def angles_of(pattern):
    return [[cell.theta for cell in cells] for cells in pattern.rounds]


def with_flipped_bit(pattern, column, row, bit):
    words = words_of(pattern)
    words[column][row] ^= 1 << bit
    return pattern_of(words, angles_of(pattern), pattern.edges)


def with_quarter_turns(pattern, share, rng):
    """About this share of the angles become multiples of pi / 2."""
    angles = np.array(angles_of(pattern))
    turns = rng.integers(-5, 6, angles.shape) * math.pi / 2
    return pattern_of(words_of(pattern), np.where(rng.random(angles.shape) < share, turns, angles), pattern.edges)


def table_4():
    words = [[int(word, 16) for word in row.split()] for row in TABLE_4_WORDS]
    return pattern_of(np.transpose(words), np.transpose(TABLE_4_ANGLES), [(7, 0)])


def table_4_circuit():
    circuit = QuantumCircuit(2)
    circuit.rx(0.1, 1), circuit.rz(0.2, 1), circuit.rx(0.3, 1), circuit.cx(1, 0)
    return circuit


def random_pattern(num_rows, num_rounds, rng):
    """Any legal words, angles and edges. It computes nothing useful."""
    words = rng.integers(1 << 16, size=(num_rounds, num_rows))
    words = np.where(words & 0x9000 == 0x9000, words ^ rng.choice([0x8000, 0x1000], words.shape), words)
    edges = [edge for edge in itertools.product(range(num_rounds), range(num_rows - 1)) if rng.random() < 0.4]
    return pattern_of(words, rng.uniform(-4, 4, words.shape), edges)


def random_outcomes(pattern, rng):
    return rng.integers(2, size=(len(pattern.rounds), pattern.num_logical_qubits))


def all_outcomes(pattern):
    shape = len(pattern.rounds), pattern.num_logical_qubits
    return (np.reshape(bits, shape) for bits in itertools.product((0, 1), repeat=math.prod(shape)))


def random_state(num_qubits, rng):
    state = rng.normal(size=2**num_qubits) + 1j * rng.normal(size=2**num_qubits)
    return state / np.linalg.norm(state)


def distance(found, expected):
    """Euclidean, once the global phases agree."""
    found, expected = np.asarray(found), np.asarray(expected)
    return np.linalg.norm(found * np.exp(1j * np.angle(np.vdot(found, expected))) - expected)


def whole_cluster(pattern, state):
    """Every column at once. Qubit `column * rows + row` is that bit of the index."""
    rows, measured = pattern.num_logical_qubits, pattern.num_logical_qubits * len(pattern.rounds)
    cluster = np.tile(state, 2**measured) / 2 ** (measured / 2)
    index = np.arange(len(cluster))
    links = [(qubit, qubit + rows) for qubit in range(measured)]
    links += [(column * rows + row, column * rows + row + 1) for column, row in pattern.edges]
    for first, second in links:
        cluster[index >> first & index >> second & 1 == 1] *= -1
    return cluster


def measure_cluster(cluster, pattern, trace):
    """Projects each qubit in turn. Gives the corrected output, scaled so that a fair branch has norm 1."""
    settings = [(0,) * pattern.num_logical_qubits, *trace.s]
    for column, cells in enumerate(pattern.rounds):
        for row, cell in enumerate(cells):
            angle = (-1) ** settings[column][row] * cell.theta
            cluster = cluster[::2] + (-1) ** trace.outcomes[column][row] * np.exp(-1j * angle) * cluster[1::2]
    index = np.arange(len(cluster))
    for row, byproduct in enumerate(trace.final_ops):
        cluster = (cluster * (-1) ** (byproduct & index >> row & 1))[index ^ (byproduct >> 1) << row]
    return cluster


class PlainController:
    """The controller, row by row from the words' bits. Each outcome may be an array, with an entry for each branch."""

    def __init__(self, rows):
        self.x, self.z, self.s, self.stored_x, self.stored_z = ([0] * rows for _ in range(5))
        self.history = [(0, 0, 0)] * rows

    def step(self, cells, outcomes):
        words = [[cell.program_word.to_int() >> bit & 1 for bit in range(16)] for cell in cells]

        def parity(mask, bits):
            return sum(bit for is_taken, bit in zip(mask, bits, strict=True) if is_taken) % 2

        for row, word in enumerate(words):
            near = [0, *outcomes, 0][row : row + 3]
            self.z[row], self.x[row] = self.z[row] ^ parity(word[:3], near), self.x[row] ^ parity(word[3:6], near)
            self.history[row] = (*self.history[row][1:], outcomes[row])
            self.s[row] = parity(word[6:11], [*self.history[row], self.stored_z[row], self.stored_x[row]])
        z, x = [*self.z, 0], [*self.x, 0]
        for row, (*_, store, cnot, role_0, role_1, constant) in enumerate(words):
            partner = row + 1 if role_1 else row - 1
            if store:
                self.stored_z[row], self.stored_x[row] = z[row], x[row]
            self.z[row] = z[row] ^ parity([cnot and role_0, constant], [z[partner], role_0])
            self.x[row] = x[row] ^ parity([cnot and not role_0, constant], [x[partner], role_1])


def measure_all_branches(pattern, state):
    """As `measure_cluster`, with a column for each branch. Outcome `column * rows + row` is that bit of its number."""
    rows = pattern.num_logical_qubits
    branches = np.arange(2 ** (rows * len(pattern.rounds)))
    cluster, controller = whole_cluster(pattern, state), PlainController(rows)
    for column, cells in enumerate(pattern.rounds):
        qubits = range(column * rows, (column + 1) * rows)
        for qubit, cell, settings in zip(qubits, cells, controller.s, strict=True):
            pairs, settings = cluster.reshape(-1, 2, 1 << qubit), np.broadcast_to(settings, branches.shape)
            turned = pairs[:, 1] * np.exp([-1j * cell.theta, 1j * cell.theta])[settings[: 1 << qubit]]
            pairs[:, 1] = pairs[:, 0] - turned
            pairs[:, 0] += turned
        controller.step(cells, [(branches >> qubit & 1).astype(np.int8) for qubit in qubits])
    outputs, index = cluster.reshape(2**rows, -1), np.arange(2**rows)
    for row in range(rows):
        outputs = np.where(controller.z[row] & (index[:, None] >> row & 1), -outputs, outputs)
        outputs = np.where(controller.x[row], outputs[index ^ 1 << row], outputs)
    return outputs


def ghz(rows):
    circuit = QuantumCircuit(rows)
    circuit.h(0), circuit.cx(range(rows - 1), range(1, rows))
    return circuit


def brickwork(rows, layers, seed=3):
    circuit, rng = QuantumCircuit(rows), np.random.default_rng(seed)
    for layer in range(layers):
        for qubit in range(rows):
            circuit.u(*rng.uniform(-3, 3, 3), qubit)
        for qubit in range(layer % 2, rows - 1, 2):
            circuit.cx(qubit, qubit + 1)
    return circuit


def require(tool):
    if shutil.which(tool) is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{tool} is not installed")
