"""What a circuit means, as `run` shows it."""

import re

import numpy as np
from branch_oracle import assert_sampled_from
from qiskit import QuantumCircuit, QuantumRegister

import qlockstep as ql

SHOTS = 100_000
_REGISTER = re.compile(r"qreg q\[\d+\];|qubit(\[\d+\])? q;")


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, np.asarray(expected), rtol=0, atol=1e-12)


def statevector(source, parameters=None):
    return ql.run(source, parameters=parameters, statevector=True, threads=1).statevector


def assert_same_state(source, reference, parameters=None):
    """With no tolerance, so that the last digit of an angle shows."""
    np.testing.assert_array_equal(statevector(source, parameters), statevector(reference))


def unitary(source, parameters=None):
    """From the Choi state, global phase included. Text must use one register `q`, or physical qubits."""
    first_column = statevector(source, parameters)
    size = len(first_column)
    choi = statevector(_after_bell_pairs(source, size.bit_length() - 1), parameters)
    matrix = choi.reshape(size, size).T * np.sqrt(size)
    # A reader may treat untouched qubits specially, and the Bell pairs leave none.
    assert_close(first_column, matrix[:, 0])
    return matrix


def _after_bell_pairs(source, width):
    """Qubit `width + i` is the twin of qubit `i`. Text gets built-in gates only, as it may redefine all others."""
    if isinstance(source, QuantumCircuit):
        circuit = QuantumCircuit(source.qubits, QuantumRegister(width, "twin"))
        for qubit in range(width):
            circuit.h(width + qubit)
            circuit.cx(width + qubit, qubit)
        return circuit.compose(source, source.qubits)

    register = _REGISTER.search(source)
    if register is None:
        place = source.index('.inc";') + len('.inc";')
        pairs = "".join(f"U(pi/2, 0, pi) ${width + i}; ctrl @ U(pi, 0, pi) ${width + i}, ${i};" for i in range(width))
    elif register[0].startswith("qreg"):
        place, pairs = register.end(), f"qreg twin[{width}]; U(pi/2, 0, pi) twin; CX twin, q;"
    else:
        place, pairs = register.end(), f"qubit[{width}] twin; U(pi/2, 0, pi) twin; ctrl @ U(pi, 0, pi) twin, q;"
    return source[:place] + pairs + source[place:]


def _counts(source, parameters=None):
    return ql.run(source, parameters=parameters, shots=SHOTS, seed=0, engine="dense", threads=1).counts


def assert_distribution(source, probabilities):
    counts = _counts(source)
    assert counts.keys() == probabilities.keys()
    assert_sampled_from(counts, probabilities)


def only_key(source, parameters=None):
    (key,) = _counts(source, parameters)
    return key
