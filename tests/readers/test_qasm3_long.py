"""Programs at the limits of nesting, long flat ones, and loops that are too large in ways that take counting."""

import pickle
import sys

import numpy as np
import pytest

import qlockstep as ql
from qlockstep.readers.qasm3 import loops, nests

HEAD = 'OPENQASM 3.0; include "stdgates.inc";\n'


def keys(body, shots=200, **options):
    return set(ql.run(HEAD + body, shots=shots, seed=1, **options).counts)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("if (c[0]) {", "}"),
        ("if (c[0]) ", ""),
        ("if (!c[0]) {} else {", "}"),
        ("if (!c[0]) {} else if (c[1]) {} else {", "}"),
        ("for int i in [0:0] {", "}"),
        ("switch (int(c)) { case 1 {", "} }"),
    ],
)
def test_blocks_run_at_the_limit_and_are_refused_past_it(opening, closing):
    def nested(depth):
        inner = opening * depth + "x q;" + closing * depth
        return f"qubit q; bit[2] c; x q; c[0] = measure q; reset q; {inner} c[1] = measure q;"

    # The brackets of the innermost condition count too.
    assert keys(nested(98 // max(closing.count("}"), 1))) == {"11"}
    with pytest.raises(ql.QlockstepError, match=r"line 2: .*nested more than 100"):
        keys(nested(102))


def test_brackets_run_at_the_limit():
    turned = ql.run(f"{HEAD} qubit q; rx({'(0.01 + ' * 99}0.01{')' * 99}) q;", observables="Z")
    assert turned.expectations[0] == pytest.approx(np.cos(1))


@pytest.mark.parametrize("links", [3, 80, 90, 1001])
def test_a_chain_takes_the_first_branch_whose_condition_holds(links):
    bounds = np.random.default_rng(links).integers(-1, 3, links) + np.arange(links) * 12 // links
    chain = " else ".join(f"if (int[5](c) < {bound}) {{ taken = {i + 1}; }}" for i, bound in enumerate(bounds))
    body = f"""qubit[4] q; bit[5] c; bit[11] out; uint[11] taken; h q; c[0:3] = measure q;
        {chain} else {{ taken = 2047; }} out = bit[11](taken);"""
    expected = {(next((i + 1 for i, bound in enumerate(bounds) if c < bound), 2047), c) for c in range(16)}
    assert {tuple(int(part, 2) for part in key.split()) for key in keys(body, 400, engine="dense")} == expected


def test_a_long_chain_skips_dead_branches_and_later_conditions_and_can_return():
    dead = "if (false) { x a[7]; } else " * 50
    body = f"""qubit[2] q; bit first; bit[2] out; bit second;
        def flip(qubit a) -> bool {{ x a; return true; }}
        def choose(bit b, qubit a) -> uint[2] {{
            {dead} if (b) {{ return 1; }} else {dead} if (flip(a)) {{ return 2; }} else {{ x a[9]; return 3; }}
        }}
        h q[0]; first = measure q[0]; out = bit[2](choose(first, q[1])); second = measure q[1];"""
    assert keys(body) == {"0 01 1", "1 10 0"}


def test_a_long_chain_starts_afresh_in_each_turn_of_a_loop():
    dead = "if (c[1]) { z q; } else " * 90
    body = f"""qubit q; bit[2] c; bit done; uint[2] turns;
        while (!done) {{ x q; c[0] = measure q; {dead} if (c[0]) {{ continue; }} else {{ done = 1; }} }}"""
    assert keys(body) == {"1 00"}


@pytest.mark.parametrize("links", [1002, 2500])
def test_a_longer_chain_is_refused_with_its_line(links):
    with pytest.raises(ql.QlockstepError, match=r"line 2: .*1,000 times"):
        keys("qubit q; bit c;" + " else ".join(["if (c) x q;"] * links))


@pytest.mark.parametrize("symbols", ["^", "|", "&", "+", "+ - *", "&&", "||", "+ ^ & |"])
def test_a_flat_expression_of_thousands_of_terms_is_pythons(symbols):
    rng = np.random.default_rng(len(symbols))
    operators = rng.choice(symbols.split(), 1500)
    text = "c[0]" + "".join(f" {symbol} c[{rng.integers(3)}]" for symbol in operators)
    value = f"int[16]({text})"
    body = f"qubit[3] q; bit[3] c; bit[16] out; h q; c = measure q; out = bit[16]({value});"
    code = text.replace("&&", "and").replace("||", "or")
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    try:
        expected = {f"{eval(code, {'c': [c & 1, c >> 1 & 1, c >> 2]}) % 2**16:016b} {c:03b}" for c in range(8)}
    finally:
        sys.setrecursionlimit(limit)
    assert keys(body) == expected


@pytest.mark.parametrize("form", ["{}", "({}) == 1", "1 ^ {} ^ 1", "({}) != false"])
def test_a_parity_of_hundreds_of_outcomes_is_followed_by_the_frames(form):
    parity = form.format(" ^ ".join(f"c[{i}]" for i in range(300)))
    body = f"qubit[301] q; bit[301] c; h q[0:299]; c[0:299] = measure q[0:299]; if ({parity}) x q[300];"
    assert {key.count("1") % 2 for key in keys(body + "c[300] = measure q[300];", engine="frames")} == {0}


def test_a_chain_of_some_dozens_of_pauli_corrections_is_followed_by_the_frames():
    chain = " else ".join(f"if (c[0] == {70 - i}) {{ x q[1]; }}" for i in range(70))
    body = f"qubit[2] q; bit[2] c; h q[0]; c[0] = measure q[0]; for int i in [0:0] {{ {chain} }} c[1] = measure q[1];"
    assert keys(body, engine="frames") == {"00", "11"}


def test_an_error_in_a_long_chain_names_its_own_line():
    with pytest.raises(ql.QlockstepError, match="line 102: "):
        keys("qubit q; bit c; c = measure q; " + "if (c) { for int i in [0:0] x q; } else\n" * 100 + "if (d) x q;")


def test_a_long_sum_of_angles_and_a_long_alias_survive_a_pickle():
    parts = " ++ ".join(f"q[{i}:{i}]" for i in range(1500))
    text = f"{HEAD} input float a; qubit[1500] q; let r = {parts}; rx({' + '.join(['a'] * 3000)}) r[0];"
    compiled = pickle.loads(pickle.dumps(ql.compile(text)))
    result = compiled.run(parameters=[0.001], observables="I" * 1499 + "Z", gradients=True)
    assert (result.expectations[0], result.gradients[0, 0]) == pytest.approx((np.cos(3), -3000 * np.sin(3)))


@pytest.mark.parametrize(
    "nest",
    [
        "for int i in [1:100000] { for int j in [1:i] { x q; } }",
        "for int i in [0:9000] { h q; for int j in [i + 1:9000] { x q; } }",
        "for int i in [1:600] { for int j in [1:i] { for int k in [j:i] { x q; } } }",
        "for int i in [0:40] { for int j in [1:2**i] { x q; } }",
        "for uint i in [100000:-1:1] { for int j in [i:2:2 * i] { x q; } }",
    ],
)
def test_dependent_loops_past_the_limit_are_refused_before_a_turn_is_read(monkeypatch, nest):
    monkeypatch.setattr(loops.Machine, "run_scoped", lambda *_: pytest.fail("read a turn"))
    with pytest.raises(ql.QlockstepError, match=r"line 2: .*10,000,000"):
        keys("qubit q;" + nest)


@pytest.mark.parametrize(
    "nest",
    [
        "for int i in [1:60] { for int j in [i:60] { for int k in [1:j - i] { t q; } t q; } }",
        "for int i in [0:80] { for int j in [1:50 - 5 * (i % 10)] { t q; } }",
        "for int i in [0:80] { for int j in [1:i] { t q; } for int j in [i:80] { t q; } }",
        "for int i in [0:80] { if (i == 2) { break; } for int j in [1:1000 * i] { t q; } }",
        "for int i in [0:80] { int m = i % 2; for int j in [1:m * 20] { t q; } }",
        "for int i in [0:800] { for int j in [1:(i / 100 - (i + 99) / 100 + 1) * 200] { t q; } }",
        "for int i in [0:80] { for int j in [0:i / 10] { for int k in [10 * j:i] { for int l in [i:10 * j] t q; } } }",
        "array[int[32], 1] a = {9999}; def f(mutable array[int[32], 1] b) { b[0] = 0; }"
        "for int i in [0:20] { f(a); for int j in [i:a[0]] { t q; } }",
        "for uint[3] i in [0:80] { for int j in [1:i] { t q; } }",
    ],
)
def test_the_bound_on_dependent_loops_is_never_too_high(monkeypatch, nest):
    bounds, machines = [], []

    def recorded(machine, loop):
        machines.append(machine)
        bounds.append(machine.size + nests.least_size(machine, loop))
        return 0

    monkeypatch.setattr(loops, "least_size", recorded)
    keys("qubit q;" + nest)
    assert max(bounds) <= machines[0].size
