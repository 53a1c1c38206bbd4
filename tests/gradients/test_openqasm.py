"""Gradients by the inputs of OpenQASM 3."""

import numpy as np
import pytest
from gradient_circuits import by_differences, random_sums

import qlockstep as ql

_START = 'OPENQASM 3; include "stdgates.inc"; input float a; input angle b; qubit[3] q;\nU(1, 2, 3) q; cx q[0], q[1];\n'
_OBSERVABLES = random_sums(0, 3, terms=20)
_FUNCTIONS = ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log", "sqrt", "abs"]


@pytest.mark.parametrize(
    "body",
    [
        *(f"rx({name}(a * b)) q[0];" for name in _FUNCTIONS),
        *(f"ry({text}) q[1];" for text in ("2*a - b", "-a / b", "a ** b", "a ** 2", "(7 * a) % b", "2 ** a")),
        "gate g(x, y) c, t { gphase(x); rzz(x * y) c, t; u2(y, 1) t; }"
        "g(a, b) q[0], q[1]; ctrl @ inv @ g(b, a) q[2], q[0], q[1];",
        "gate g(x) t { rx(x) t; } g(a) q[0]; g(0.6) q[1]; g(a + 0) q[2]; g(b - 0.3) q[0];",
        "def turn(float x, qubit t) -> float { rx(x) t; return x * x; } ry(turn(a, q[0])) q[1];",
        "float sum = 0; for int i in [1:3] { sum += a / i; crx(sum) q[0], q[1]; h q[0]; }",
        "pow(3) @ rx(a) q[0]; pow(0.5) @ ry(b) q[1]; pow(2) @ U(a, b, 0) q[2]; negctrl(2) @ p(a) q[0], q[1], q[2];",
        "if (a < b) { rx(a) q[0]; } else { ry(a) q[0]; }",
        "bit m = measure q[0]; if (m) { rx(a) q[1]; } else { ry(b) q[1]; } h q[0];",
        "bit m = measure q[0]; U(a, m * 0.5, b) q[1]; pow(m) @ rx(a) q[2];",
        "measure_ff(0) q[0]; cc_prx(a, b, 0) q[1];",
        "rx((a - 0.6) % b) q[0]; ry(((a - 0.6) ** 2) ** (b + 1)) q[1];",
        "bit[3] c; rx(a) q; c = measure q;",
    ],
)
def test_programs_match_differences(body):
    compiled, values = ql.compile(_START + body), np.array([0.6, 0.9])
    result = compiled.run(parameters=values, observables=_OBSERVABLES, gradients=True)
    expected = by_differences(
        lambda at: compiled.run(parameters=at, observables=_OBSERVABLES).expectations, values, 2e-4
    )
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(result.gradients, expected, rtol=0, atol=1e-8)
    assert result.parameter_names == ("a", "b")


def test_arrays_and_narrow_floats_are_inputs_too():
    program = "OPENQASM 3; input array[float, 2] t; input float[32] s; qubit q; U(t[1] + 2 * s, 0, t[0]) q;"
    result = ql.run(program, parameters={"s": 0.25, "t": [0, 1]}, observables="Z", gradients=True)
    assert result.parameter_names == ("t[0]", "t[1]", "s")
    np.testing.assert_allclose(result.gradients, [[0, -np.sin(1.5), -2 * np.sin(1.5)]], atol=1e-15)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        *((f"rx({text}) q[0];", "rounded here") for text in ("floor(b)", "int(b)", "sign(b)", "angle[8](b)")),
        *((f"rx({text}) q[0];", "jumps or is infinitely steep") for text in ("abs(a)", "sqrt(a)", "a ** 0.5")),
        *((f"if ({text}) {{ rx(a) q[0]; }}", "jumps") for text in ("a != 0", "a > 0", "a")),
        *((f"rx({text}) q[0];", "jumps") for text in ("b % 0.25", "1 % b")),
        ("pow(b) @ x q[0];", "is an exponent"),
        ("bit m = measure q[0]; rx(b * m) q[1];", "meets a measured value"),
        ("pow(0.5) @ U(a, b, 0) q[0];", "fractional power"),
        ("input int n;", "n is a int, so it has no gradient"),
        ("input angle[8] n;", "no gradient"),
    ],
)
def test_what_has_no_derivative_is_refused_at_its_line(body, cause):
    request = {"parameters": [0.0, 0.5, *[1] * body.startswith("input")], "observables": "ZZZ"}
    assert ql.run(_START + body, **request).expectations is not None
    with pytest.raises(ql.QlockstepError, match=cause) as refusal:
        ql.run(_START + body, gradients=True, **request)
    assert str(refusal.value).startswith("line 3: ")
