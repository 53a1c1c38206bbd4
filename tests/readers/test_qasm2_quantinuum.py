"""Quantinuum's headers, and the classical statements of its extended OpenQASM 2."""

import numpy as np
import pytest
from qiskit.circuit import library
from qiskit.quantum_info import Operator, Pauli
from readers.outputs import assert_close, assert_distribution, only_key, unitary
from scipy.linalg import expm

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 2.0; include "hqslib1.inc"; '


def turn(**angles):
    return expm(-0.5j * sum(angle * Pauli(label).to_matrix() for label, angle in angles.items()))


@pytest.mark.parametrize(
    ("width", "call", "matrix"),
    [
        (1, "Rz(0.3) q[0]", turn(Z=0.3)),
        (1, "U1q(0.3, 1.1) q[0]", turn(X=0.3 * np.cos(1.1), Y=0.3 * np.sin(1.1))),
        (2, "ZZ q[0], q[1]", turn(ZZ=np.pi / 2)),
        (2, "ZZ() q[0], q[1]", turn(ZZ=np.pi / 2)),
        (2, "RZZ(0.3) q[0], q[1]", turn(ZZ=0.3)),
        (2, "Rxxyyzz(0.3, 1.1, 2) q[0], q[1]", turn(XX=0.3, YY=1.1, ZZ=2)),
        (2, "csdg q[0], q[1]", np.diag([1, 1, 1, -1j])),
        (2, "CX q[0], q[1]", Operator(library.CXGate())),
        (4, "c3sqrtx q[0], q[1], q[2], q[3]", Operator(library.C3SXGate()).adjoint()),
        (1, "gate Rz(t) a { rx(t) a; } Rz(0.3) q[0]", turn(X=0.3)),
        (1, "gate cu3 a { U1q(0.3, 0) a; } cu3 q[0]", turn(X=0.3)),
    ],
)
def test_gates(width, call, matrix):
    assert_close(unitary(f"{HEADER} qreg q[{width}]; {call};"), matrix)


def test_the_development_header_without_a_version_line():
    text = """include "hqslib1_dev.inc"; qreg q[3]; creg c[3];
        x q[1]; sleep(0.5) q[0]; order2 q[0], q[1]; group3() q[0], q[1], q[2]; measure q -> c;"""
    assert only_key(text) == "010"


def test_barriers_with_classical_bits_and_conditions():
    text = f"{HEADER} qreg q[2]; creg c[2]; x q[0]; barrier q[0],c[0]; barrier c; if(c[0]==0) barrier q; measure q->c;"
    assert only_key(text) == "01"


@pytest.mark.parametrize(
    ("beside", "key"),
    [(None, "1"), ("opaque U1q(theta, phi) q;\ngate x a { U1q(pi, 0) a; }", "1"), ("gate x a { }", "0")],
    ids=["no file", "a copy of the header", "a file of the program's own"],
)
def test_a_file_of_the_headers_name(beside, key, tmp_path):
    if beside:
        (tmp_path / "hqslib1.inc").write_text(beside)
    text = f"\ufeff// Saved on Windows.\r\n{HEADER}\r\nqreg q[1]; creg c[1]; c = /* no; */ 0;\r\nx q; measure q -> c;"
    (tmp_path / "main.qasm").write_bytes(text.encode())
    assert only_key(tmp_path / "main.qasm") == key


def test_an_error_in_an_included_file_names_it(tmp_path):
    (tmp_path / "part.inc").write_text('include\n"hqslib1.inc";\n\nc = d;\n')
    (tmp_path / "main.qasm").write_text('OPENQASM 2.0;\ncreg c[1];\ninclude "part.inc";\n')
    with pytest.raises(CircuitError, match=r"part\.inc, line 4: 'd' is not defined"):
        ql.plan(tmp_path / "main.qasm")


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        *[("a + b", 9), ("b - a", 253), ("a * 100", 88), ("a / 4", 1), ("a % 4", 2), ("a ** b", 216), ("-a", 250)],
        *[("a & b", 2), ("a | b", 7), ("a ^ b", 5), ("~a", 249), ("a << b", 48), ("a >> 1", 3), ("007", 7)],
        *[("(a + b) >> 1", 4), ("1 + a * b << 1 | 1", 39), ("(a ** 2) ** 2", 16), ("(b - a) / b", 255)],
        *[("(b - a) >> 60", 255), ("1 << 64", 0), ("1 << 63 >> 63", 255), ("b ** (1 << 60 | 2)", 9)],
        *[("a[1] ^ b[2]", 1), ("(a < 7)", 1), ("(a >= 7)", 0), ("(~a[0]) == b[0]", 1), ("in", 0)],
    ],
)
def test_expressions(expression, value):
    text = f"""{HEADER} qreg q[3]; creg in[1]; creg a[3]; creg b[3]; creg out[8];
        x q[1]; x q[2]; measure q -> a; b = 11; out = {expression};"""
    assert only_key(text) == f"{value:08b} 011 110 0"


def test_assignments_follow_measurements_and_steer_gates():
    text = f"""{HEADER} qreg q[3]; creg m[2]; creg sum[2]; creg out[1];
        ry(pi/3) q[0]; h q[1]; measure q[0] -> m[0]; measure q[1] -> m[1];
        sum = m[0] + m[1]; if(sum>=1) x q[2]; if(m[1]!=0) m[0] = ~m[0]; measure q[2] -> out[0];"""
    assert_distribution(text, {"0 00 00": 3 / 8, "1 01 01": 1 / 8, "1 01 11": 3 / 8, "1 10 10": 1 / 8})


def test_parities_keep_a_wide_circuit_clifford():
    chain = "".join(f"cx q[{qubit}], q[{qubit + 1}];" for qubit in range(99))
    text = f"""{HEADER} qreg q[100]; creg m[2]; creg flag[1]; h q[0]; {chain} measure q[0] -> m[0];
        flag[0] = (~m[0]); if(flag[0]==1) x q[99]; measure q[99] -> m[1];"""
    assert ql.run(text, shots=100, seed=1).counts.keys() == {"1 10", "0 11"}


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("cu3(1, 2, 3) q[0], q[1];", "differ by a phase on the control"),
        ("Rxxyyzz_zphase(1, 2, 3, 4, 5) q[0], q[1];", "opaque"),
        ('include "qelib1.inc"; c3sqrtx q[0], q[1], q[2], q[3];', "inverse of that of qelib1.inc"),
        ("sleep(1) q[0];", "hqslib1_dev.inc"),
        ("U1q(1) q[0];", "'U1q' takes 2 parameters"),
        *((call, "runtime") for call in ("c = add(c, c);", "c, c = f(c);", "if(c==1) step(c);", "RNGseed(c);")),
        *((call, "runtime") for call in ("c = RNGnum();", "c = JOB_shotnum;")),
        *((f"c = {bad};", "no classical expression") for bad in ("", "1.5", "c c", "(c", "c && c", "1 < c < 2", "()")),
        ("c = q[0];", "'q' is not defined as a classical"),
        ("c += 1;", "one register or bit on its left"),
        ("c[3] = 1;", "out-of-range"),
        ("c = c ** 2 ** 3;", "Add brackets"),
        ("c = c & 1 == 1;", "Add brackets"),
        ("c = 18446744073709551616;", "fit 64 bits"),
        ("creg wide[65]; c = wide;", "one by one"),
        ("c = 1 / c;", "divides by zero"),
        ("c = (c - 3) / 2;", "round a negative one differently"),
        ("c = 2 ** (c - 1);", "negative"),
        pytest.param(f"c = {'c | ' * 200} c;", "100 operators deep", id="deep"),
        pytest.param(f"c = {'~' * 100_000}c;", "1,000 operators", id="long"),
        pytest.param(f"if (c > {'9' * 5000}) x q;", "too large", id="digits"),
    ],
)
def test_errors_name_the_cause_and_the_line(statement, reason):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.run(f"{HEADER}\nqreg q[4]; creg c[3];\n{statement}\nx q[0]; measure q[0] -> c[0];\n", shots=1)
    assert caught.value.line == 3
