"""A shot in each lane, against oracles that follow every branch."""

import operator
import os
from unittest.mock import patch

import branch_oracle
import noise_oracle
import numpy as np
import pytest
from noisy_circuits import random_noisy
from paths import flat_jobs, lanes_for_all_shots, lanes_off
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from sample_circuits import qasm3, random_dynamic

import qlockstep as ql
from qlockstep.errors import CircuitError


@pytest.fixture(autouse=True)
def made():
    with lanes_for_all_shots(), flat_jobs() as made:
        yield made


def counts_of(circuit, shots=20_000, engine="dense", **request):
    return ql.run(circuit, shots=shots, seed=3, engine=engine, **request).counts


def test_random_control_flow(made):
    taken = 0
    for seed in range(120):
        made.clear()
        circuit = random_dynamic(seed)
        branch_oracle.assert_sampled_from(counts_of(circuit), branch_oracle.distribution(circuit))
        taken += "shots" in made
    assert taken > 100


@pytest.mark.parametrize("seed", range(40))
def test_random_noise(seed, made):
    circuit = random_noisy(seed, 1 + seed % 4, 16, is_dynamic=seed % 3 > 0)
    assert noise_oracle.p_value(counts_of(circuit, engine="trajectories"), noise_oracle.distribution(circuit)) > 1e-6
    assert "shots" in made


@pytest.mark.parametrize("seed", range(4))
def test_the_counts_are_the_same_for_any_lanes_and_threads(seed, made):
    circuit = random_noisy(seed, 2 + seed, 30)
    for shots in (1, 13, 2003):
        expected = list(counts_of(circuit, shots, "trajectories", threads=1).items())
        assert expected == sorted(expected)
        for threads, cap in enumerate(("scalar", "neon", "avx2", "avx512"), 2):
            with patch.dict(os.environ, QLOCKSTEP_SIMD=cap):
                assert list(counts_of(circuit, shots, "trajectories", threads=threads).items()) == expected, cap
    assert "shots" in made


def test_a_sweep_gives_the_counts_of_run(made):
    circuit = QuantumCircuit(2, 2)
    circuit.ry(Parameter("angle"), 0)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.rx(2 * circuit.parameters[0], 1)
    circuit.measure(1, 1)
    angles = [0.0, 0.9, 2.2]
    for angle, swept in zip(angles, ql.compile(circuit).sweep(np.c_[angles], shots=9000, engine="dense"), strict=True):
        assert swept.counts == ql.run(circuit, parameters=[angle], shots=9000, seed=swept.seed, engine="dense").counts
        branch_oracle.assert_sampled_from(swept.counts, branch_oracle.distribution(circuit.assign_parameters([angle])))
    assert made == {"shots"}


def test_keys_of_several_words_differ_in_any_clbit(made):
    """All shots agree on the 70 characters that a key starts with."""
    body = "for int i in [0:11] { h q[0]; c[5 * i + 9] = measure q[0]; } x q[1]; c[139] = measure q[1];"
    counts = counts_of(qasm3(body, clbits=140), 200_000)
    keys = [1 << 139 | sum((index >> i & 1) << 5 * i + 9 for i in range(12)) for index in range(4096)]
    assert list(counts) == [f"{key:0140b}" for key in keys]
    assert sum(counts.values()) == 200_000
    assert noise_oracle.p_value(counts, dict.fromkeys(counts, 1 / 4096)) > 1e-6
    assert made == {"shots"}


def test_thousands_of_collapses_keep_the_state_normal(made):
    body = "for int i in [1:3000] { h q[0]; c[0] = measure q[0]; } reset q[0]; ry(1) q[0]; c[0] = measure q[0];"
    expected = {"0": np.cos(0.5) ** 2, "1": np.sin(0.5) ** 2}
    branch_oracle.assert_sampled_from(counts_of(qasm3(body, 1, 1), 500), expected)
    assert made == {"shots"}


def computing(expression, width=3):
    """Each key spells the result, b and a, for random a and b."""
    return f"""OPENQASM 3.0; include "stdgates.inc"; qubit q; bit[{width}] x; bit[{width}] y; bit[12] result;
        for int i in [0:{width - 1}] {{ h q; x[i] = measure q; h q; y[i] = measure q; }}
        uint[{width}] a = uint[{width}](x); uint[{width}] b = uint[{width}](y);
        result = bit[12](uint[12]({expression}));"""


_SYMBOLS = {"&": "and_", "|": "or_", "^": "xor", "+": "add", "-": "sub", "*": "mul"}
_SYMBOLS |= {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
# With five bits each, there are too many for a table.
BY_OPCODE = {f"uint[12](a) {symbol} uint[12](b)": getattr(operator, name) for symbol, name in _SYMBOLS.items()} | {
    "int[5](x) < int[5](y)": lambda a, b: (a ^ 16) < (b ^ 16),
    "x[1] && (a < b)": lambda a, b: bool(a & 2) and a < b,
    "!x[4] || (a == b)": lambda a, b: a < 16 or a == b,
}
BY_TABLE = {
    "a / (uint[4](b) + 1)": lambda a, b: a // (b + 1),
    "uint[12](a) << b": operator.lshift,
    "popcount(x ^ y)": lambda a, b: (a ^ b).bit_count(),
}


@pytest.mark.parametrize("expression", BY_OPCODE | BY_TABLE)
def test_expressions_have_pythons_values(expression, made):
    width = 5 if expression in BY_OPCODE else 3
    values = [
        [int(part, 2) for part in key.split()] for key in counts_of(computing(expression, width), 30 << 2 * width)
    ]
    function = (BY_OPCODE | BY_TABLE)[expression]
    assert sorted(values) == sorted([function(a, b) % 4096, b, a] for a in range(2**width) for b in range(2**width))
    assert made == {"shots"}


def test_an_expression_without_opcodes_or_a_table_is_left_to_the_walk(made):
    values = [[int(part, 2) for part in key.split()] for key in counts_of(computing("popcount(x ^ y)", 5), 50)]
    assert [result for result, _, _ in values] == [(a ^ b).bit_count() for _, b, a in values]
    assert not made


def test_an_error_in_an_expression_is_explained_as_by_the_walk(made):
    with pytest.raises(CircuitError) as on_lanes:
        counts_of(computing("a / b"), 200)
    assert made == {"shots"}
    with lanes_off(), pytest.raises(CircuitError) as on_the_walk:
        counts_of(computing("a / b"), 200)
    assert str(on_lanes.value) == str(on_the_walk.value)


def test_a_long_loop_hands_all_shots_to_the_walk(made):
    program = qasm3(
        "uint[11] n = 0; h q[0]; c[0] = measure q[0]; while (c[0] && n < 1101) { x q[1]; n += 1; } c[1] = measure q[1];"
    )
    counts = counts_of(program, 100)
    assert (set(counts), made) == ({"00", "11"}, {"shots"})
    with lanes_off():
        assert counts == counts_of(program, 100)
