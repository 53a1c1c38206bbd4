"""The names that exporters write without defining them."""

import cmath
import math
import re

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3
from qiskit.circuit import Parameter, library
from qiskit.quantum_info import Operator
from readers.outputs import assert_close, assert_distribution, only_key, statevector, unitary

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
A, B, C = 0.7, -1.9, 4.1
ONE, X, Y, Z = np.eye(2), np.array([[0, 1], [1, 0]]), np.array([[0, -1j], [1j, 0]]), np.diag([1, -1])
V = np.array([[1 + 1j, 1 - 1j], [1 - 1j, 1 + 1j]]) / 2
SWAP = np.eye(4)[[0, 2, 1, 3]]


def turn(angle):
    return cmath.exp(1j * angle)


def about(axis, angle):
    return math.cos(angle / 2) * np.eye(len(axis)) - 1j * math.sin(angle / 2) * axis


def in_plane(angle):
    return math.cos(angle) * X + math.sin(angle) * Y


def with_control(matrix):
    return np.kron(np.diag([1, 0]), np.eye(len(matrix))) + np.kron(np.diag([0, 1]), matrix)


# As Braket gives them, with the first qubit as the highest bit.
BRAKET = {
    "i": ONE,
    "x": X,
    "y": Y,
    "z": Z,
    "h": (X + Z) / math.sqrt(2),
    "s": np.diag([1, 1j]),
    "si": np.diag([1, -1j]),
    "t": np.diag([1, turn(math.pi / 4)]),
    "ti": np.diag([1, turn(-math.pi / 4)]),
    "v": V,
    "vi": V.conj(),
    f"rx({A})": about(X, A),
    f"ry({A})": about(Y, A),
    f"rz({A})": about(Z, A),
    f"phaseshift({A})": np.diag([1, turn(A)]),
    f"prx({A}, {B})": about(in_plane(B), A),
    f"gpi({A})": in_plane(A),
    f"gpi2({A})": about(in_plane(A), math.pi / 2),
    f"ms({A}, {B}, {C})": about(np.kron(in_plane(A), in_plane(B)), C),
    "cnot": with_control(X),
    "cy": with_control(Y),
    "cz": with_control(Z),
    "cv": with_control(V),
    "swap": SWAP,
    "iswap": SWAP * [1, 1j, 1j, 1],
    f"pswap({A})": SWAP * [1, turn(A), turn(A), 1],
    f"xy({A})": about(np.kron(X, X), -A / 2) @ about(np.kron(Y, Y), -A / 2),
    f"cphaseshift({A})": np.diag([1, 1, 1, turn(A)]),
    f"cphaseshift00({A})": np.diag([turn(A), 1, 1, 1]),
    f"cphaseshift01({A})": np.diag([1, turn(A), 1, 1]),
    f"cphaseshift10({A})": np.diag([1, 1, turn(A), 1]),
    "ecr": (np.kron(X, ONE) - np.kron(Y, X)) / math.sqrt(2),
    f"xx({A})": about(np.kron(X, X), A),
    f"yy({A})": about(np.kron(Y, Y), A),
    f"zz({A})": about(np.kron(Z, Z), A),
    "ccnot": with_control(with_control(X)),
    "cswap": with_control(SWAP),
}
QISKIT = library.get_standard_gate_name_mapping() | {"c3x": library.C3XGate()}
QISKIT |= {"c3sqrtx": QISKIT["c3sx"], "rc3x": QISKIT["rcccx"]}
ASSUMED = "u r sxdg rxx ryy rzz rzx ecr dcx iswap cs csdg cu1 xx_minus_yy ccz rccx c3x c3sx c3sqrtx rcccx rc3x"


@pytest.mark.parametrize("call", BRAKET)
@pytest.mark.parametrize("modifiers", ["", "inv @ ctrl @"])
def test_the_gates_of_braket(call, modifiers):
    matrix = with_control(BRAKET[call]).conj().T if modifiers else BRAKET[call]
    width = len(matrix).bit_length() - 1
    operands = ", ".join(f"q[{qubit}]" for qubit in reversed(range(width)))
    assert_close(unitary(f"OPENQASM 3.0; qubit[{width}] q; {modifiers} {call} {operands};"), matrix)


def test_the_feedback_of_braket():
    text = "bit[2] b; h $0; measure_ff(7) $0; cc_prx(pi, 0.3, 7) $1; b[0] = measure $0; b[1] = measure $1;"
    assert_distribution(text, {"00": 0.5, "11": 0.5})
    with pytest.raises(CircuitError, match="no measure_ff before this has the key 6"):
        ql.plan(text.replace("7) $1", "6) $1"))


def program_and_matrix(name):
    gate = QISKIT[name]
    angles = [A, B, C][: len(gate.params)]
    operands = ", ".join(f"q[{qubit}]" for qubit in range(gate.num_qubits))
    text = f"qubit[{gate.num_qubits}] q; {name}({', '.join(map(str, angles))}) {operands};"
    return text, Operator(gate.base_class(*angles))


@pytest.mark.parametrize("name", ASSUMED.split())
@pytest.mark.parametrize("header", [HEADER, ""])
def test_the_gates_that_cirq_and_the_qdk_assume(name, header):
    text, matrix = program_and_matrix(name)
    assert_close(unitary(header + text), matrix)


@pytest.mark.parametrize("name", ["csx", "cu3", "xx_plus_yy"])
def test_a_disputed_name_is_refused_with_a_definition_that_works(name):
    text, matrix = program_and_matrix(name)
    with pytest.raises(CircuitError, match="Qiskit and the QDK mean different gates") as caught:
        ql.plan(HEADER + text)
    assert_close(unitary(HEADER + caught.value.reason.partition("add: ")[2] + text), matrix)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("cnot $0, $1;", "write cx"),
        ("xx(1) $0, $1;", "write rxx"),
        ("ms(1, 2, 3) $0, $1;", "remove the include"),
    ],
)
def test_the_names_of_braket_are_not_guessed_beside_an_include(text, advice):
    with pytest.raises(CircuitError, match=f"other meanings.*{advice}"):
        ql.plan(HEADER + text)


@pytest.mark.parametrize("name", ["v", "sxdg", "csx", "measure_ff"])
def test_a_definition_wins(name):
    text = f"def f(qubit a) {{ {name} a; }} gate {name} a {{ U(pi, 0, pi) a; }} qubit q; f(q);"
    assert_close(unitary(text), X)


def test_a_name_cannot_change_its_meaning_after_a_use():
    with pytest.raises(CircuitError, match="Move this definition"):
        ql.plan("v $0; gate v a { }")


@pytest.mark.parametrize("name", ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "abs", "sign", "conjugate"])
@pytest.mark.parametrize("value", [-0.6, 0.0, 0.3])
def test_the_functions_that_qiskit_exports(name, value):
    circuit = QuantumCircuit(1)
    circuit.rx(getattr(Parameter("a"), name)() / 2, 0)
    assert_close(statevector(qasm3.dumps(circuit), [value]), statevector(circuit, [value]))


def test_abs_and_sign_keep_integers():
    assert only_key("qubit[3] q; x q[abs(-1) - sign(-5)];") == "100"


@pytest.mark.parametrize("sizes", [(0, 2), (2, 0), (0, 1, 0, 1, 0)])
def test_empty_registers_give_the_keys_of_the_exported_circuit(sizes):
    registers = [ClassicalRegister(size, f"c{index}") for index, size in enumerate(sizes)]
    circuit = QuantumCircuit(QuantumRegister(0, "none"), QuantumRegister(2, "q"), *registers)
    circuit.x(0)
    circuit.measure([0, 1], [0, 1])
    text = qasm3.dumps(circuit)
    assert only_key(text) == only_key(circuit)
    assert only_key(re.sub(r"bit\[0\] (c\d)", r"creg \1[0]", text)) == only_key(circuit)


def test_operations_on_empty_registers_do_nothing():
    text = f"""{HEADER} qreg e[0]; qubit q; bit[0] z; bit c; def f(qubit[0] a) {{ h a; }}
        h e; cx q, e; ctrl @ h e, q; reset e; f(e); z = measure e; for bit b in z {{ h q; }} z = rotl(z, 1);
        if (z == 0) x q; c = measure q;"""
    assert only_key(text) == " 1"


def test_the_aliases_that_qiskit_exports():
    qubits, bits = QuantumRegister(2, "q"), ClassicalRegister(2, "c")
    high = ClassicalRegister(bits=bits[1:], name="high")
    circuit = QuantumCircuit(qubits, QuantumRegister(0, "e"), QuantumRegister(bits=qubits[:1], name="low"), bits, high)
    circuit.x(1)
    circuit.measure(1, 1)
    with circuit.if_test((high, 1)):
        circuit.x(0)
    text = qasm3.dumps(circuit, allow_aliasing=True)
    assert "= {" in text
    assert_close(statevector(text), [0, 0, 0, 1])


def test_mod_is_refused_where_braket_means_another():
    assert_close(statevector("rx(mod(7.5, 2)) $0;"), statevector("rx(1.5) $0;"))
    assert_close(statevector(HEADER + "rx(mod(-7.5, 2)) $0;"), statevector("rx(-1.5) $0;"))
    with pytest.raises(CircuitError, match="one thing to Braket"):
        ql.plan("rx(mod(-7.5, 2)) $0;")
    assert_close(statevector("rx(-7.5 - 2 * floor(1.0 * -7.5 / 2)) $0;"), statevector("rx(0.5) $0;"))
