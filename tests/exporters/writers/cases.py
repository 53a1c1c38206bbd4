"""What the writers share. Each runs in the exporters' environment, and prints its cases as JSON.

A case has a program's text and the tool's own answer: a `state` with qubit 0 on the lowest bit of the index, or a
`distribution` over the keys of our counts.
"""

import json
import sys

import numpy as np

WIDTH = 5
GATES_IN_A_CIRCUIT = 6
ROUNDS = 2


def angles(rng, count):
    return rng.uniform(-7, 7, count).tolist()


def qubits(rng, count):
    return rng.permutation(WIDTH)[:count].tolist()


def pick(rng, items):
    return items[rng.integers(len(items))]


def unitary(rng, width):
    return np.linalg.qr(rng.normal(size=(1 << width, 1 << width, 2)) @ [1, 1j])[0]


def amplitudes(rng, width):
    return unitary(rng, width)[0]


def batches(rng, gates):
    """Every gate once in each round, among other neighbours each time."""
    for _ in range(ROUNDS):
        shuffled = [gates[index] for index in rng.permutation(len(gates))]
        for start in range(0, len(gates), GATES_IN_A_CIRCUIT):
            yield shuffled[start : start + GATES_IN_A_CIRCUIT]


def state_case(text, state):
    """All four tools put qubit 0 on the highest bit."""
    ours = np.asarray(state, complex).reshape([2] * WIDTH).T.ravel()
    return {"text": text, "state": [ours.real.tolist(), ours.imag.tolist()]}


def distribution_case(text, outcomes):
    """An outcome is its probability and the bits of each register, in the order of their declarations and indices."""
    distribution = {}
    for probability, registers in outcomes:
        key = " ".join("".join(str(int(bit)) for bit in bits) for bits in registers)[::-1]
        if probability > 1e-15:
            distribution[key] = distribution.get(key, 0) + float(probability)
    return {"text": text, "distribution": distribution}


def write(**kinds):
    """Each kind is a function from a generator of random numbers to cases."""
    rng = np.random.default_rng(int(sys.argv[1]))
    json.dump({name: list(cases(rng)) for name, cases in kinds.items()}, sys.stdout)
