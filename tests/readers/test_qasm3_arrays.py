import pytest
from readers.outputs import assert_distribution, assert_same_state

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
GRID = "array[int[8], 2, 3] g = {{1, 2, 3}, {4, 5, 6}}; "
TOTAL = """def total(readonly array[int[8], #dim=1] a) -> int {
    int sum; for int i in [0:sizeof(a) - 1] sum += a[i] * 10 ** i; return sum; } """
BUMP = "def bump(mutable array[int[8], #dim=1] a) -> bool { a[0] += 1; return true; } "


@pytest.mark.parametrize(
    ("statements", "expression", "value"),
    [
        ("array[float[64], 2] a = {pi, 1.5};", "a[-1]", 1.5),
        ("array[float[32], 3] a;", "a[2]", 0),
        ("array[uint[2], 1] a = {7};", "a[0]", 3),
        ("", "g[1, 0] * 10 + g[0][2]", 43),
        ("", "sizeof(g) * 100 + sizeof(g, 1) * 10 + sizeof(g[0, 1:2])", 232),
        ("array[int, 0] a;", "sizeof(a)", 0),
        ("", "total(g[1]) + total(g[:, 2]) * 1000", 63654),
        ("", "total(g[0, 2:-1:0]) + total(g[1][{2, 0}]) * 1000", 46123),
        ("", "g[1, 1][2] + g[1, 2][1:2]", 4),
        ("g[0, 0][3] = 1; g[0][0] += 1;", "g[0, 0]", 10),
        ("array[int[8], 3] row = g[0]; row[0] = 9; g[1] = row; row[1] = 0;", "total(g[1]) + g[0, 0]", 330),
        ("g[0, 1:2] = g[0, 0:1];", "total(g[0])", 211),
        ("array[float, 2, 3] a = {g[1], {0.5, 0, 0}};", "a[0, 2] + a[1, 0]", 6.5),
        ("let column = g[:, 1]; column[1] = 7;", "g[1, 1]", 7),
        ("bump(g[1, 1:2]);", "total(g[1])", 664),
        ("while (g[0, 0] < 5) bump(g[0]);", "g[0, 0]", 5),
        ("int sum; for int n in g[1] { g[1, 2] = 0; sum += n; }", "sum", 15),
        ("const uint n = sizeof(g, 1); array[bool, n] a = {false, true, true};", "a[1] + a[2]", 2),
    ],
)
def test_values(statements, expression, value):
    assert_same_state(f"{HEADER} {GRID} {TOTAL} {BUMP} {statements} rz({expression}) $0;", f"rz({value}) $0;")


@pytest.mark.parametrize(
    ("statements", "results"),
    [
        ("array[bit, 2] a; a[1] = measure q[0]; measure q[1] -> a[0]; n = 2 * a[1] + a[0];", [0, 2, 1, 3]),
        ("array[bit[2], 2] a; a[1] = measure q; a[0][1] = measure q[0]; n = a[0] + a[1];", [0, 3, 2, 5]),
        ("array[uint[2], 1] a; a[0] = measure q; n = a[0] * 3;", [0, 3, 6, 9]),
        ("n = g[m[0], m[1] + 1];", [2, 5, 3, 6]),
        ("g[m[0]][m[1]] += 6; n = g[0, 0] + g[1, 1];", [12, 6, 6, 12]),
        ("array[int[8], 3] row = g[m[0]]; g[m[1]] = row; n = g[0, 0] + g[1, 2];", [7, 10, 4, 7]),
        ("array[uint[2], 2] a = {0, 3}; a[0] = m[0]; a[a[0]] = 1; n = 4 * a[0] + a[1];", [7, 5, 7, 5]),
        ("array[uint[2], 2] a; a[0] = m; a[0:1] = a[1:-1:0]; n = 4 * a[0] + a[1];", [0, 1, 2, 3]),
        ("if (m[0]) g[0, 0] = 7; n = g[0, 0];", [1, 7, 1, 7]),
        ("if (m[1]) bump(g[1]); n = g[1, 0];", [4, 4, 5, 5]),
        ("if (m[1] || bump(g[1])) { } n = g[1, 0];", [5, 5, 4, 4]),
        ("g[0, 0] = m; n = g[0, 0] + 4 * bump(g[0]);", [4, 5, 6, 7]),
        ("while (g[0, 0] < m) bump(g[0]); n = g[0, 0];", [1, 1, 2, 3]),
        (
            "def f(mutable array[int[8], 3] a, bit b) { if (b) return; a[0] = 9; } f(g[0], m[0]); n = g[0, 0];",
            [9, 1] * 2,
        ),
    ],
)
def test_elements_and_indices_that_are_measured(statements, results):
    text = f"{HEADER} {GRID} {BUMP} qubit[2] q; output bit[2] m; output uint[4] n; h q; m = measure q; {statements}"
    assert_distribution(text, {f"{n:04b} {m:02b}": 0.25 for m, n in enumerate(results)})


@pytest.mark.parametrize("parameters", [{"t": [1, 2, 3, 4.5]}, [1, 2, 3, 4.5]])
def test_an_input_array_is_a_vector_row_by_row(parameters):
    text = f"{HEADER} input array[float, 2, 2] t; gate g a {{ rx(t[1, 1]) a; }} ry(t[0, 1]) $0; g $0;"
    assert_same_state(text, "ry(2) $0; rx(4.5) $0;", parameters)


def test_a_measured_index_out_of_range_is_an_error_of_the_run():
    with pytest.raises(CircuitError, match="index 2 is out of range"):
        ql.run(f"{GRID} x $0; bit c = measure $0; g[c + 1, 0] = 1;", shots=1)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("rx(g) $0;", "g is an array, not a number"),
        ("rx(g[0]) $0;", "g is an array, not a number"),
        ("rx(g[0, 3]) $0;", "out of range"),
        ("rx(g[0, 0, 0]) $0;", "2 dimensions here, but 3 indices"),
        ("rx(g[0.5, 0]) $0;", "integer"),
        ("rx(sizeof(g, 2)) $0;", "no dimension 2"),
        ("rx(sizeof(c)) $0;", "an array is needed"),
        ("array[int, 2] a = {1, 2, 3};", "2 elements are needed"),
        ("array[int, 1] a = {{1}};", "a single value"),
        ("int n = {1};", "braces"),
        ("array[int, 2] a = g[0];", r"shape \[2\] is needed here, not \[3\]"),
        ("g[0] += g[1];", "whole array"),
        ("g[0] = measure $0;", "whole array"),
        ("for int n in g { }", "one dimension"),
        ("total(g);", "1 dimensions, not 2"),
        ("array[int[16], 2] a; total(a);", r"array of int\[8\], not of int\[16\]"),
        ("def f(readonly array[int[8], 2] a) { } f(g[0]);", r"shape \[2\], not \[3\]"),
        ("def f(readonly array[int[8], 3] a) { a[0] = 1; } f(g[0]);", "cannot change"),
        ("def f(readonly array[int[8], 3] a) { bump(a); } f(g[0]);", "read-only"),
        ("def f() { g[0, 0] = 1; } f();", "Pass it as an argument"),
        ("bump(g[c]);", "cannot depend on a measurement"),
        ("array[complex, 2] a;", "complex"),
        ("array[int, 1, 1, 1, 1, 1, 1, 1, 1] a;", "at most 7 dimensions"),
        ("array[int, 100000, 100000, 0] a;", "100,000 elements"),
        ("input array[float, 1000000000] a;", "100,000 elements"),
        ("input array[float, 1 + 1] a;", "plain numbers"),
        ("output array[float, 2] a;", "made of bits"),
    ],
)
def test_errors(statement, reason):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(f"{GRID} {TOTAL} {BUMP} bit c = measure $0;\n{statement}")
    assert caught.value.line == 3
