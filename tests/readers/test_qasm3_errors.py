import pytest

import qlockstep as ql
from qlockstep.errors import CircuitError

DOUBLING_GATES = "gate g0(t) a { rx(t) a; } " + " ".join(
    f"gate g{level + 1}(t) a {{ g{level}(2*t) a; g{level}(2*t + 1) a; }}" for level in range(60)
)
DOUBLING_CALLS = "def f0() { } " + " ".join(f"def f{level + 1}() {{ f{level}(); f{level}(); }}" for level in range(60))


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("h q[0] h q[1];", "syntax error at 'h'"),
        ("h q[0]; `", "syntax error"),
        ("break;", "outside loop"),
        ("nope q;", "nope is not defined"),
        ("h r;", "r is not declared"),
        ("h c;", "not a qubit"),
        ("h q[2];", "out of range"),
        ("h q[1:0];", "empty"),
        ("h q[0.5];", "integer"),
        ("rx q[0];", "takes 1 parameters"),
        ("ctrl @ x q[0];", "acts on 2 qubits"),
        ("cx q[0], q;", "twice"),
        ("qubit[3] r; cx q, r;", "one size"),
        ("c = measure q;", "2 qubits are measured into 1 bits"),
        ('c = "01";', "does not fit"),
        ("x $0;", "mixed"),
        ("bit c;", "already declared"),
        ("qubit r[2];", r"Write: qubit\[2\] r"),
        ("bit d /* old */ [n + 1];", r"Write: bit\[n \+ 1\] d"),
        ("def f(qubit a[2]) { }", r"Write: qubit\[2\] a"),
        ("for i in [0:1] { }", "Write: for int i in"),
        ("def f(const array[int, 2] a) { }", "Write: readonly array"),
        ("qubit[-1] r;", "at least 0"),
        ("qubit[0] r; cx q, r;", "one size"),
        ("qubit[0] r; x r[0];", "out of range"),
        ("uint[1 - 1] n;", "at least 1"),
        ("const int n = 1; n = 2;", "constant"),
        ("gate g a { g a; }", "itself"),
        ("gate g a { x q[0]; } g q[1];", "global"),
        ("x q; gate x a { }", "already defined"),
        ("def f() { c = 1; } f();", "global"),
        ("def f(qubit a, qubit b) { } f(q[0], q[0]);", "twice"),
        ("def f(bit b) -> bit { if (b) return b; } f(c);", "without returning"),
        ("rx(1e999) q;", "finite"),
        ("rx(1.0/0) q;", "no value"),
        ("rx(sqrt(-1)) q;", "not a finite real"),
        ("rx(exp(1e300)) q;", "not a finite real"),
        ("rx(2.0^2) q;", r"write \*\*"),
        ("pow(1/2) @ x q;", "1.0/2"),
        ("rx(1/2*pi) q;", "1.0/2"),
        ("rx(uint(c) / 2 * pi) q;", "1.0/2"),
        ("rx(uint(c) / 2) q;", "1.0/2"),
        ("rx(c / 0.0) q;", "no value"),
        ("bit[2] d; d[c * 1.0] = 1;", "integer"),
        ("x q[int(c)];", "cannot depend on a measurement"),
        ("qubit[13] r; uint[13] n = measure r; rx(n) q;", "4,096 combinations"),
        ("int i; while (c) { rx(i) q[0]; i += 1; c = measure q[0]; }", "a for loop with a break"),
        ("rx(1im) q;", "complex"),
        ("extern f(int) -> int;", "extern"),
        ("defcal x $0 { }", "defcal"),
        ("pragma noise", "pragmas"),
        ("input float t;", "no value is given for the parameter t"),
        ("qubit[2000000000] r;", "at most"),
        ("bit[2000000000] d;", "at most"),
        ("int n = 9**9**9**9;", "grows"),
        ("int n = 1 << 10**12;", "grows"),
        ("for int i in [0:10**12] { }", "10,000,000"),
        ("for int i in [0:10**30] h q;", "10,000,000"),
        ("for int i in [0:9999] for int j in [0:9999] h q[0];", "10,000,000"),
        ("while (true) h q;", "never ends"),
        ("int i; while (i < 2) h q[i];", "never ends"),
        ("def f() { f(); } f();", "itself|themselves"),
        pytest.param(DOUBLING_GATES + "g60(1) q;", "10,000,000", id="doubling gates"),
        pytest.param(DOUBLING_CALLS + "f60();", "10,000,000", id="doubling calls"),
        pytest.param(f"rx({'(' * 5000}1{')' * 5000}) q;", "nested", id="brackets"),
    ],
)
def test_errors_name_the_line(statement, reason, capfd):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(f'include "stdgates.inc";\nqubit[2] q; bit c = measure q[0];\n{statement}\nreset q;')
    assert caught.value.line == 3
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "text", ["int i; while (i >= 0) i += 1;", "def f(int n) { if (n > 0) { f(n - 1); f(n - 1); } } f(40);"]
)
def test_work_that_cannot_be_counted_ahead_has_a_limit(text, monkeypatch):
    monkeypatch.setattr("qlockstep.readers.qasm3.machine.MAX_UNCOUNTED_STEPS", 500)
    with pytest.raises(CircuitError, match="not ended after 500 steps"):
        ql.plan(text)


@pytest.mark.parametrize(
    ("text", "reason", "line"),
    [
        ("qubit q;\nreset q\n\nreset q;", "missing on line 2", 4),
        ("qubit q;\nif (true) {\nreset q;\n\n", "ends in the middle", 3),
        ("qubit q;\nsdg q;", "stdgates.inc", 2),
        ("gate g(t) a {\nU(1/t, 0, 0) a;\n}\ng(0) $0;", "no value", 2),
        pytest.param(f"int n = {'-' * 5000}1;", "nested too deeply", 1, id="signs"),
    ],
)
def test_errors_that_span_lines(text, reason, line):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(text)
    assert caught.value.line == line


@pytest.mark.parametrize("value", [0.5, -1, 4])
def test_an_input_must_fit_its_type(value):
    with pytest.raises(CircuitError, match="cannot hold"):
        ql.plan("input uint[2] n;", parameters=[value])
