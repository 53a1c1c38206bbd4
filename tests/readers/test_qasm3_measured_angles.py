import math
import random

import pytest
from branch_oracle import assert_sampled_from
from readers.outputs import assert_close, assert_distribution, only_key

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 3.0; include "stdgates.inc"; '
# m is 0, 1, 2 or 3, and r is the highest qubit.
COINS = HEADER + "qubit[2] q; qubit r; h q; bit[2] m = measure q; "


def assert_turned_by(text, angles, engine="auto"):
    """For a program that rotates r about Y by one of the angles, each as likely. Z on q tells m apart."""
    signs = {"II": [1, 1, 1, 1], "IZ": [1, -1, 1, -1], "ZI": [1, 1, -1, -1], "ZZ": [1, -1, -1, 1]}
    parts = {"Z": math.cos, "X": math.sin}
    expected = [
        sum(s * part(t) for s, t in zip(signs[on_q], angles, strict=True)) / 4
        for part in parts.values()
        for on_q in signs
    ]
    labels = [on_r + on_q for on_r in parts for on_q in signs]
    assert_close(ql.run(COINS + text, observables=labels, engine=engine, threads=1).expectations, expected)


@pytest.mark.parametrize(
    ("text", "angles"),
    [
        ("ry(m[0]) r;", [0, 1, 0, 1]),
        ("ry(uint(m) * 2 * pi / 3) r;", [0, 2 * math.pi / 3, 4 * math.pi / 3, 0]),
        ("ry(-sqrt(uint(m)) + abs(m[1] - 0.25)) r;", [0.25, -0.75, 0.75 - 2**0.5, 0.75 - 3**0.5]),
        ("U(m[0] * 0.5, m[1] * pi, 0) r;", [0, 0.5, 0, -0.5]),
        ("ry(int(uint(m) / 2)) r;", [0, 0, 1, 1]),
        ("ry(int[2](m)) r;", [0, 1, -2, -1]),
        ("pow(uint(m)) @ inv @ ry(0.3) r;", [0, -0.3, -0.6, -0.9]),
        ("gate g(t) a { ry(t / 2) a; } g(m[1] + 1) r;", [0.5, 0.5, 1, 1]),
        ("angle[2] t = angle[2](m); ry(t) r;", [0, math.pi / 2, math.pi, 1.5 * math.pi]),
        ("angle[40] t; t[39] = m[1]; t >>= 1; t[39] = m[0]; ry(t) r;", [0, math.pi, math.pi / 2, 1.5 * math.pi]),
        ("angle[3] t = m[0] * 0.8; ry(t) r;", [0, math.pi / 4, 0, math.pi / 4]),
        ("float t = 0.1; if (m[0]) t += 1; if (m[1]) t *= -2; ry(t) r;", [0.1, 1.1, -0.2, -2.2]),
        ("float t = -0.0; if (m[0]) t = 0.0; if (m == 2) t = 1; ry(t + 1) r;", [1, 1, 2, 1]),
        ("float t = m[0] * 0.5; m = 0; ry(t) r;", [0, 0.5, 0, 0.5]),
        ("int n = m[0] - 2 * m[1]; ry(n * 0.25) r;", [0, 0.25, -0.5, -0.25]),
        ("int n = m; if (n != 0) ry(1.0 / n) r;", [0, 1, 1 / 2, 1 / 3]),
        ("if (uint(m) * 0.4 > 0.5) ry(1) r;", [0, 0, 1, 1]),
        ("def f(bit b) -> float { if (b) return 0.5; return 2; } ry(f(m[1])) r;", [2, 2, 0.5, 0.5]),
        ("def f(float t, qubit a) { ry(t) a; } f(m[1] * 0.5, r);", [0, 0, 0.5, 0.5]),
        ("float t; for int i in [0:2] { if (i == m) break; t += 0.25; } ry(t) r;", [0, 0.25, 0.5, 0.75]),
        ("uint[2] n = m; while (n > 0) { ry(n * 0.1) r; n -= 1; }", [0, 0.1, 0.3, 0.6]),
        ("int i; while (i < 3 && i < m) { i += 1; ry(i * 0.1 + m[0]) r; }", [0, 1.1, 0.3, 3.6]),
        ("array[float, 4] table = {0.3, -1, 2, 0.7}; ry(table[uint(m)]) r;", [0.3, -1, 2, 0.7]),
        ("array[float, 2] a = {1, 2}; a[m[0]] *= 0.5; ry(a[m[1]]) r;", [0.5, 1, 2, 1]),
    ],
)
def test_angles(text, angles):
    assert_turned_by(text, angles)


@pytest.mark.parametrize("engine", ["dense", "density"])
def test_engines_agree(engine):
    assert_turned_by("uint[4] n = 5 * m[0] + m[1]; ry(n * 0.1) r;", [0, 0.5, 0.1, 0.6], engine)


def test_feedback_that_is_a_pauli_runs_on_frames():
    text = f"{HEADER} qubit[2] q; bit[2] c; h q[0]; c[0] = measure q[0]; rx(c[0] * pi) q[1]; c[1] = measure q[1];"
    assert_sampled_from(ql.run(text, shots=2000, seed=0, engine="frames").counts, {"00": 0.5, "11": 0.5})


def test_an_outcome_without_a_value_is_an_error_of_the_run():
    with pytest.raises(CircuitError, match="has no value"):
        ql.run(COINS + "ry(1.0 / uint(m)) r; bit c = measure r;", shots=100, seed=0)


@pytest.mark.parametrize("turns", [0b1011001, 0b0000001, 0b1111111])
def test_iterative_phase_estimation(turns):
    text = f"""{HEADER} const int n = 7; qubit q; qubit r; output angle[n] c; x r;
        for int i in [n - 1:-1:0] {{
            c >>= 1; reset q; h q;
            ctrl @ pow(2 ** i) @ phase(tau * {turns} / 128) q, r;
            inv @ phase(c) q; h q;
            measure q -> c[n - 1];
        }}"""
    assert only_key(text) == f"{turns:07b}"


def test_the_loop_of_the_specification():
    """It shifts its outcomes up from the lowest bit, and has neither an output nor a bit variable."""
    theta, size = 3 * math.pi / 8, 4
    text = f"""{HEADER} const int[32] n = {size}; qubit q; qubit r; angle[n] c; h r; uint[n] power = 1;
        for uint i in [0:n - 1] {{
            reset q; h q; ctrl @ pow(power) @ phase({theta}) q, r; inv @ phase(c) q; h q;
            measure q -> c[0]; c <<= 1; power <<= 1;
        }}"""
    expected = {}
    for eigenphase in (0, theta):
        for outcomes in range(1 << size):
            chance, c = 0.5, 0
            for i in range(size):
                bit = outcomes >> i & 1
                chance *= math.cos((2**i * eigenphase - math.tau * c / 2**size + math.pi * bit) / 2) ** 2
                c = (c | bit) * 2 % 2**size
            expected[f"0000 {c:04b}"] = expected.get(f"0000 {c:04b}", 0) + chance
    assert_sampled_from(ql.run(text, shots=20_000, seed=0).counts, expected)


def test_only_the_bits_that_an_angle_reads_count_towards_the_limit():
    text = f"{HEADER} qubit[2] q; bit[40] c; x q[0]; for int i in [0:38] c[i] = measure q[0];"
    assert only_key(text + "rx(popcount(c[3:6]) * pi / 4) q[1]; c[39] = measure q[1];") == "1" * 40


def test_a_sum_of_many_bits_has_few_values():
    text = f"""{HEADER} qubit[2] q; output bit c; int n; x q[0];
        for int i in [1:30] {{ bit b = measure q[0]; n += b; }} rx(n * pi / 60) q[1]; c = measure q[1];"""
    assert_distribution(text, {"0": 0.5, "1": 0.5})


def twin_block(draw, depth, in_loop):
    """Random statements over a float, an integer and an array, in OpenQASM and in Python."""
    qasm, lines = "", []
    for _ in range(draw.randint(1, 3)):
        kinds = ["assign"] * 3 + ["if", "if", "for", "while"] * (depth < 2) + ["break", "continue"] * in_loop
        kind = draw.choice(kinds + ["return"] * (depth > 0))
        element = f"a[{draw.choice(['0', '1', 'm & 1', 'n & 1'])}]"
        if kind == "assign":
            line = draw.choice(
                ["t += 0.25 * m", "t *= -0.5", f"t -= {element}", f"{element} = t + 1", "n += m", "n = 1"]
            )
            qasm, own = f"{qasm} {line};", [line]
        elif kind == "return":
            qasm, own = f"{qasm} return t + 0.125;", ["return t + 0.125"]
        elif kind in ("break", "continue"):
            qasm, own = f"{qasm} {kind};", [kind]
        else:
            test = f"{draw.choice(['m', 'm', 'n', 't', element])} {draw.choice(['<', '>', '=='])} {draw.randrange(3)}"
            inner, own = twin_block(draw, depth + 1, in_loop or kind != "if")
            if kind == "if":
                qasm, own = f"{qasm} if ({test}) {{ {inner} }}", [f"if {test}:", *own]
            elif kind == "for":
                qasm, own = f"{qasm} for int i in [0:1] {{ {inner} }}", ["for _ in range(2):", *own]
            else:
                # The qubit index makes the reader unroll the loop.
                i = f"i{depth}"
                qasm += f" {{ int {i}; while ({i} < 2 && {test}) {{ z q[{i}]; {i} += 1; {inner} }} }}"
                own = [f"{i} = 0", f"while {i} < 2 and {test}:", f"    {i} += 1", *own]
        lines += ["    " + line for line in own]
    return qasm, lines


@pytest.mark.parametrize("seed", range(60))
def test_random_programs_agree_with_python(seed):
    qasm, lines = twin_block(random.Random(seed), 0, False)
    names = {}
    exec("\n".join(["def f(m, n, t, a):", *lines, "    return t"]), names)
    angles = []
    for m in range(4):
        array = [0.5, 2.0]
        angles.append(names["f"](m, 0, 1.0, array) + array[0] / 3 + array[1] / 7)
    assert_turned_by(
        f"""def f(int m, int n, float t, mutable array[float, 2] a) -> float {{ {qasm} return t; }}
        array[float, 2] b = {{0.5, 2}}; ry(f(m, 0, 1, b)) r; ry(b[0] / 3) r; ry(b[1] / 7) r;""",
        angles,
    )
