import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, PowerModifier, library
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from readers.outputs import assert_close, assert_same_state, unitary

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
SAME_NAMES = "p x y z h s sdg t tdg sx rx ry rz cx cy cz cp crx cry crz ch swap ccx cswap cu id u1 u2 u3"
QISKIT_NAMES = {name: name for name in SAME_NAMES.split()} | {"CX": "cx", "phase": "p", "cphase": "cp", "U": "u"}


@pytest.mark.parametrize(("name", "meaning"), QISKIT_NAMES.items())
def test_standard_gates_under_a_control(name, meaning):
    template = library.get_standard_gate_name_mapping()[meaning]
    angles = range(1, len(template.params) + 1)
    operands = ", ".join(f"q[{qubit}]" for qubit in range(template.num_qubits + 1))
    text = f"{HEADER} qubit[{template.num_qubits + 1}] q; ctrl @ {name}({', '.join(map(str, angles))}) {operands};"
    assert_close(unitary(text), Operator(AnnotatedOperation(template.base_class(*angles), ControlModifier(1))))


@pytest.mark.parametrize("seed", range(6))
def test_exported_circuits(seed):
    circuit = random_circuit(4, 5, max_operands=3, seed=seed)
    assert Operator(unitary(qasm3.dumps(circuit))).equiv(Operator(circuit))


MODIFIERS = {
    "inv": InverseModifier(),
    "ctrl": ControlModifier(1),
    "negctrl(2)": ControlModifier(2, 0),
    "pow(0)": PowerModifier(0),
    "pow(-3)": PowerModifier(-3),
    "pow(0.5)": PowerModifier(0.5),
    "pow(-1.0/3)": PowerModifier(-1 / 3),
}


@pytest.mark.parametrize("seed", range(20))
def test_chains_of_modifiers(seed):
    chain = np.random.default_rng(seed).choice(list(MODIFIERS), 3, replace=False)
    body = QuantumCircuit(2, global_phase=-0.7)
    body.ry(-1.4, 0)
    body.cx(0, 1)
    body.s(1)
    expected = AnnotatedOperation(body.to_gate(), [MODIFIERS[modifier] for modifier in reversed(chain)])
    operands = ", ".join(f"${qubit}" for qubit in range(expected.num_qubits))
    text = (
        f"{HEADER} gate g(t) a, b {{ gphase(t); ry(2*t) a; cx a, b; s b; }} {' @ '.join(chain)} @ g(-0.7) {operands};"
    )
    assert_close(unitary(text), Operator(expected))


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("pow(0.5) @ x q[0];", "sx q[0];"),
        ("pow(0.5) @ inv @ z q[0];", "s q[0];"),
        ("inv @ pow(0.5) @ z q[0];", "sdg q[0];"),
        ("pow(0.5) @ gphase(-pi);", "gphase(pi/2);"),
        ("pow(1000000000001) @ h q[0];", "h q[0];"),
        ("ctrl @ gphase(0.3) q[1];", "p(0.3) q[1];"),
        ("h q;", "h q[0]; h q[1]; h q[2]; h q[3];"),
        ("cx q[0:1], q[{3, 2}];", "cx q[0], q[3]; cx q[1], q[2];"),
        ("ctrl @ h q[-1], q[:2:2];", "ch q[3], q[0]; ch q[3], q[2];"),
        ("let a = q[3:-1:2] ++ q[0]; let b = a[1:]; ch b[0], a[0]; x b[-1];", "ch q[2], q[3]; x q[0];"),
        ("gate swap a, b { x b; } swap q[0], q[1];", "x q[1];"),
        ("gate g a { for int i in [1:3] { rx(i) a; } } g q[0];", "rx(6) q[0];"),
        ("duration d = 5ns; stretch s; box [d] { h q[0]; delay[s] q; } barrier; barrier q; h q[1];", "h q[0:1];"),
        ("int i = 0; while (i < 3) { ch q[i], q[i + 1]; i += 1; }", "ch q[0:2], q[1:3];"),
        ("int i; while (true) { i += 1; if (i == 2) continue; if (i > 3) break; h q[i]; }", "h q[{1, 3}];"),
        ("for uint i in [3:-2:0] h q[i]; for float t in {0.5, 1} rx(t) q[0];", "h q[{1, 3}]; rx(1.5) q[0];"),
        ("def f(qubit[2] r, float t) { crx(t) r[1], r[0]; } f(q[2:3], 2);", "crx(2) q[3], q[2];"),
        ("def f(int n) { if (n < 0) return; h q[n]; f(n - 1); } f(2);", "h q[0:2];"),
        ("def twice(float t) -> float { return 2 * t; } gate g(t) a { rx(twice(t)) a; } g(1) q[0];", "rx(2) q[0];"),
    ],
)
def test_equivalent_programs(text, same):
    assert_close(unitary(f"{HEADER} qubit[4] q; {text}"), unitary(f"{HEADER} qubit[4] q; {same}"))


def test_standard_names_mean_only_what_the_file_defines_without_the_include():
    assert_close(unitary("gate h a { U(pi, 0, pi) a; } qubit q; h q;"), Operator(library.XGate()))


@pytest.mark.parametrize(
    ("declarations", "expression", "value"),
    [
        ("", "-2**2 - -3*2", 2),
        ("", "2**-1 + 6/2 + mod(7, 4) + int(-7/2) + -7 % 2", 2.5),
        ("", "sin(π/2) + log(euler) + sqrt(16) + floor(2.5) + ceiling(0.1)", 9),
        ("", "4 * arctan(1)", math.pi),
        ("const int n = 3; float t = n; t /= 2;", "t", 1.5),
        ("float[32] t = 0.1;", "t", float(np.float32(0.1))),
        ("angle t = -1;", "t / 2", -0.5),
        ("angle[2] t = -pi/2 + 0.1; t += pi;", "t", math.pi / 2),
        ('angle[3] t = angle[3]("001"); t = t * 3 << 1;', "t", 1.5 * math.pi),
        ("uint[3] n = 7; n += 2; int[3] m = 5;", "n * 10 + m", 7),
        ('const bit[4] b = "0011";', "popcount(b) + int(rotr(b, 1)) + int(~b) + int(b[1:2])", 24),
    ],
)
def test_expressions(declarations, expression, value):
    expected = QuantumCircuit(1)
    expected.rz(value, 0)
    assert_same_state(f"{HEADER} {declarations} rz({expression}) $0;", expected)


@pytest.mark.parametrize("parameters", [{"t": 0.5, "n": 2.0}, [0.5, 2]])
def test_inputs(parameters):
    expected = QuantumCircuit(3)
    expected.rx(0.5, 2)
    assert_same_state(f"{HEADER} input float t; input uint n; qubit[n + 1] q; rx(t) q[n];", expected, parameters)
