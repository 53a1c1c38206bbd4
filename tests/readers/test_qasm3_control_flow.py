import random

import pytest
from readers.outputs import assert_distribution, only_key

import qlockstep as ql
from qlockstep.errors import EndlessLoopError

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
COIN = "def coin(qubit a) -> bit { reset a; h a; return measure a; }"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bit[2] a; bit b; x q[1]; a = measure q[0:1]; measure q[1] -> b;", {"1 10": 1}),
        ("bit a; x q[0]; bit b = measure q[0];", {"10": 1}),
        ("bit[3] c; x q[0]; c[{2, 0}] = measure q[0:1]; measure q[2];", {"100": 1}),
        ("bit[2] c; c[0] = coin(q[0]); if (c[0]) { } x q[1]; c[1] = measure q[1];", {"10": 0.5, "11": 0.5}),
        ("bit[2] c; let high = c[1]; high = 1; if (c == 2) c[0] = 1;", {"11": 1}),
        ("bit[2] c; c[int(coin(q[0]))] = 1;", {"01": 0.5, "10": 0.5}),
        ("bit hidden = 1; output uint[2] n; n = coin(q[0]); n += 2;", {"10": 0.5, "11": 0.5}),
        (
            "bit c; int[3] n = -1; n -= coin(q[0]); switch (n) { case -2, 3 { c = 1; } default { } }",
            {"0": 0.5, "1": 0.5},
        ),
        ("bit c; while (!c) c = coin(q[0]);", {"1": 1}),
        ("bit c; while (coin(q[0])) c = 1;", {"0": 0.5, "1": 0.5}),
        ("bit c; while (true) { if (coin(q[0])) break; c = 1; }", {"0": 0.5, "1": 0.5}),
        ("bit[2] c; c[0] = coin(q[0]); if (c[0]) end; c[1] = 1;", {"01": 0.5, "10": 0.5}),
        ("bit[2] a = 1; end; bit b = 1;", {"0 01": 1}),
        ("bit[2] c; c[0] = coin(q[0]); for bit b in c { c[1] = b; c[0] = 1; } ", {"01": 1}),
        ("bit c; int n = coin(q[0]); c = n != 0 && 2 / n == 2;", {"0": 0.5, "1": 0.5}),
        (
            "def flip(qubit a) -> bool { x a; return true; } bit[2] c; c[0] = coin(q[0]);"
            "if (c[0] || flip(q[1])) c[1] = measure q[1];",
            {"01": 0.5, "10": 0.5},
        ),
        (
            "bit[3] c; int i = 0; while (i < 3 && !coin(q[i])) { c[i] = 1; i += 1; }",
            {"000": 0.5, "001": 0.25, "011": 0.125, "111": 0.125},
        ),
        (
            "def first(qubit[3] r) -> uint[2] { for int i in [0:2] { if (coin(r[i])) return i; } return 3; }"
            "bit[2] c = bit[2](first(q));",
            {"00": 0.5, "01": 0.25, "10": 0.125, "11": 0.125},
        ),
        ("def f(qubit a) -> bit { while (true) { if (coin(a)) return 1; } } bit c = f(q[0]);", {"1": 1}),
        ("bit c; int i; if (coin(q[0])) { i = 2; x q[i]; } else { i = 2; } c = measure q[i];", {"0": 0.5, "1": 0.5}),
    ],
)
def test_programs(text, expected):
    assert_distribution(f"{HEADER} {COIN} qubit[3] q; {text}", expected)


def test_a_loop_left_to_run_time_keeps_its_line():
    compiled = ql.compile("qubit q; U(pi, 0, pi) q; bit c = measure q;\nwhile (c) { c = measure q; }")
    with pytest.raises(EndlessLoopError) as caught:
        compiled.run(shots=1)
    assert caught.value.line == 2


class TwinPrograms:
    """A random subroutine over small integers, written both in OpenQASM and in Python."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._num_loops = 0

    def _term(self):
        return self._random.choice(["a", "b", "a", "b", "m", "m & 1", "1", "2", "5"])

    def _expression(self):
        return f"(({self._term()}) {self._random.choice('+-^*')} ({self._term()}))"

    def _condition(self):
        return f"{self._random.choice(['m', 'm', 'a', 'b'])} {self._random.choice(['<', '==', '>'])} ({self._term()})"

    def block(self, depth, in_loop):
        pairs = [self._statement(depth, in_loop) for _ in range(self._random.randint(1, 3))]
        return " ".join(qasm for qasm, _ in pairs), ["    " + line for _, lines in pairs for line in lines]

    def _statement(self, depth, in_loop):
        kinds = ["assign"] * 3 + ["if", "if", "if", "for", "while"] * (depth < 3) + ["break", "continue"] * in_loop
        kind = self._random.choice(kinds + ["return"] * (depth > 1))
        if kind == "assign":
            name, value = self._random.choice("ab"), self._expression()
            return f"{name} = {value};", [f"{name} = {value} % 16"]
        if kind == "return":
            return "return a + 2 * b + 1;", ["return (a + 2 * b + 1) % 16"]
        if kind in ("break", "continue"):
            return f"{kind};", [kind]
        test = self._condition()
        qasm, lines = self.block(depth + 1, in_loop or kind != "if")
        if kind == "if":
            other, other_lines = self.block(depth + 1, in_loop) if self._random.random() < 0.4 else ("", ["    pass"])
            return f"if ({test}) {{ {qasm} }} else {{ {other} }}", [f"if {test}:", *lines, "else:", *other_lines]
        self._num_loops += 1
        i = f"i{self._num_loops}"
        if kind == "for":
            return f"for int {i} in [0:2] {{ b += {i}; {qasm} }}", [
                f"for {i} in range(3):",
                f"    b = (b + {i}) % 16",
                *lines,
            ]
        # A qubit index must be known while reading, which forces the loop to be unrolled.
        use = self._random.choice([f"z q[{i} & 1];", ""])
        return f"int {i} = 0; while ({i} < 2 && {test}) {{ {i} += 1; {use} {qasm} }}", [
            f"{i} = 0",
            f"while {i} < 2 and {test}:",
            f"    {i} += 1",
            *lines,
        ]


@pytest.mark.parametrize("seed", range(60))
def test_random_control_flow_agrees_with_python(seed):
    qasm, lines = TwinPrograms(seed).block(0, False)
    namespace = {}
    exec("\n".join(["def f(m, a, b):", *lines, "    return (a + 3 * b) % 16"]), namespace)
    text = f"""{HEADER} qubit[2] q;
        def f(int m, uint[4] a, uint[4] b) -> uint[4] {{ {qasm} return a + 3 * b; }}
        h q; bit[2] m = measure q; bit[4] measured; bit[4] fixed = bit[4](f(2, 1, 3));
        int again = 0; while (again < 2 + (m & 0)) {{ measured = bit[4](f(m ^ (1 - again), 1, 3)); again += 1; }}"""
    f = namespace["f"]
    assert_distribution(text, {f"{f(2, 1, 3):04b} {f(m, 1, 3):04b} {m:02b}": 0.25 for m in range(4)})


def test_conditions_on_registers_wider_than_a_word():
    text = f"{HEADER} qubit q; bit[100] c; x q; c[99] = measure q; if (c == 1 << 99) c[0] = 1;"
    assert only_key(text) == "1" + "0" * 98 + "1"
