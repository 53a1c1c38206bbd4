"""The quick parser of flat statements, against the reference parser alone."""

import random
import re

import pytest
from openqasm3 import ast
from qiskit import qasm3, transpile
from qiskit.circuit.library import efficient_su2
from qiskit.circuit.random import random_circuit
from qiskit.transpiler import CouplingMap

from qlockstep.circuit.digest import digest
from qlockstep.errors import CircuitError
from qlockstep.readers import read_circuit
from qlockstep.readers.qasm3 import program
from qlockstep.readers.qasm3.flat_statements import OtherText, flat_statements
from qlockstep.readers.qasm3.parse import parse
from qlockstep.readers.qasm3.reference_parser import parse_by_reference
from qlockstep.readers.qasm3.syntax import blocks_of
from qlockstep.readers.source import Source

TOP = """OPENQASM 3.0;
include "stdgates.inc";
input float[64] _θ_0_;
gate pair(t, u) a, b { rx(t / 2) a; gphase(-u); barrier a; ctrl @ ry(t * u) a, b; }
qubit[4] q;
qubit r; bit[4] c;
bit d;
"""
NUMBERS = ["1.5", "2.", ".25", "1.e-07", "3E+1", "pi", "τ", "_θ_0_", "0.30000000000000004", "2.0", "007.5"]
OTHERS = [
    "for int i in {0, 2} x q[i];",
    "for int i in [0:1] { if (d) { h q[i]; } else x r; }",
    "if (d) x q[0:1]; else h r;",
    "if (d) h r; else if (c[1]) { x q[1 + 1]; } else { z r; }",
    "{ let both = q[{0, 1}]; h both; }",
    "@note x q[0]; }\nh r;",
    "rx(/* ; */ float(1)) r;",
    "rx(1_0.0) r;",
    "switch (int(c)) { case 1 { x r; } default { } }",
    "box [10ns] { x r; }",
]
GAPS = ["\n", "\n", "\n", " ", "", "\n\n\t", " // h r; {\n", "/* if (d)\n*/"]
SYMBOLS = "; , ( ) [ ] { } @ @x $1 = == -> ++ - ** . 1 1e im ns \" ' // /* */ # \\ é"
WORDS = "else if gate measure pow inv reset bit qubit input pragma sizeof true gphase cal box end OPENQASM"
JUNK = [*SYMBOLS.split(), *WORDS.split(), "OPENQASM 3;", "qubit late;", "\xa0", "\f", "\n", ""]


def expression(draw, depth, leaves, symbols, signs):
    def inner():
        return expression(draw, depth - 1, leaves, symbols, signs)

    match draw.randrange(7) if depth else 0:
        case 0 | 1:
            return draw.choice(leaves)
        case 2:
            return draw.choice(signs) + inner()
        case 3:
            return f"{draw.choice(['', '', 'abs'])}({inner()})"
    return inner() + draw.choice(["{}", " {} "]).format(draw.choice(symbols)) + inner()


def flat_statement(draw, depth=2):
    def angle():
        return expression(draw, draw.randrange(3), NUMBERS, ["+", "-", "*", "/", "+", "-", "*", "/", "**"], "-")

    def block():
        return (
            "{" + "".join(flat_statement(draw, depth - 1) + draw.choice(GAPS) for _ in range(draw.randrange(3))) + "}"
        )

    a, b, c = draw.sample(["q[0]", "q[1]", "q[ 2 ]", "q [3]", "r"], 3)
    if depth and draw.random() < 0.2:
        symbols = ["||", "&&", "|", "^", "&", "==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "||", "&&", "==", ">>"]
        test = expression(draw, 2, ["c", "d", "c[1]", "1", "2", "true"], symbols, "!~-")
        choices = [f"if ({test}) {block()}", f"if(d){block()} else{block()}", f"if (d) if (c) x {a}; else h {b};"]
        return draw.choice([*choices, f"box{block()}"])
    return draw.choice(
        [
            f"h {a};",
            f"cx {a},\n{b} ;",
            "s() q;",
            f"rz({angle()}) {a};",
            f"U({angle()}, {angle()},{angle()}){a};",
            f"pair ({angle()}, {angle()}) {a}, {b};",
            f"inv @ pow(-2) @ negctrl(2) @ ry({angle()}) {a}, {b}, {c};",
            f"gphase({angle()});",
            f"ctrl @ gphase({angle()}) {a};",
            f"c[{draw.randrange(4)}] = measure {a};",
            draw.choice(["c=measure q;", f"measure {a} -> d;", f"measure {a};"]),
            draw.choice([f"reset {a};", "barrier;", f"barrier {a}, {b};"]),
            f"delay[{draw.choice(['10dt', '0.5ns', '1e-3s', '2.ms'])}] {a};",
            f"#pragma braket noise bit_flip(0.125) {a} // noise\n",
        ]
    )


def random_program(draw, share_of_others):
    statements = (draw.choice(OTHERS) if draw.random() < share_of_others else flat_statement(draw) for _ in range(8))
    return TOP + "".join(statement + draw.choice(GAPS) for statement in statements)


def damaged(draw, text):
    tokens = re.findall(r"\w+|.", text, re.DOTALL)
    place = draw.randrange(len(tokens))
    tokens[place : place + draw.randrange(2)] = [draw.choice(["{}", " {} "]).format(draw.choice(JUNK))]
    return "".join(tokens)


def lines(statements):
    return [(it.span.start_line, list(map(lines, blocks_of(it)))) for it in statements]


def outcome(parser, text, parameters, monkeypatch):
    """The nodes with their lines, and the digest of the circuit, as far as they come before an error."""
    found = []
    try:
        statements = parser(Source(text))
        found += [statements, lines(statements)]
        monkeypatch.setattr(program, "parse", lambda source: statements)
        found.append(digest(program.Parsed(Source(text)).read(None, parameters)))
    except CircuitError as error:
        found.append((error.reason, error.line))
    return found


def assert_same_outcome(text, parameters, monkeypatch):
    quick = outcome(parse, text, parameters, monkeypatch)
    assert quick == outcome(parse_by_reference, text, parameters, monkeypatch), text
    return quick


def others_in(text):
    return [piece.text.strip() for piece in flat_statements(text) if isinstance(piece, OtherText)]


@pytest.mark.parametrize("seed", range(4))
def test_random_programs(seed, monkeypatch):
    draw = random.Random(seed)
    texts = [random_program(draw, share_of_others=0.3 * (seed % 2)) for _ in range(20)]
    ends = [assert_same_outcome(text, [0.3], monkeypatch)[-1] for text in texts]
    assert sum(isinstance(end, bytes) for end in ends) >= 10
    assert sum(len(others_in(text)) == 1 for text in texts) >= (0 if seed % 2 else 18)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_programs(seed, monkeypatch):
    draw = random.Random(seed)
    texts = [damaged(draw, random_program(draw, share_of_others=0.1)) for _ in range(40)]
    ends = [assert_same_outcome(text, [0.3], monkeypatch)[-1] for text in texts]
    assert sum(isinstance(end, tuple) for end in ends) >= 20


@pytest.mark.parametrize("other", OTHERS)
def test_another_statement_leaves_its_neighbours_flat(other):
    assert others_in(f"h r;\n{other}\nx r;") == [other]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_physical", [False, True])
def test_exports_are_flat(seed, is_physical, monkeypatch):
    circuit = random_circuit(4, 4, max_operands=3, measure=True, conditional=True, reset=True, seed=seed)
    circuit.compose(efficient_su2(4, reps=1), front=True, inplace=True)
    if is_physical:
        basis = ["rz", "sx", "ecr", "if_else"]
        circuit = transpile(circuit, basis_gates=basis, coupling_map=CouplingMap.from_line(5), seed_transpiler=0)
    text = qasm3.dumps(circuit)
    assert others_in(text) == ['OPENQASM 3.0;\ninclude "stdgates.inc";']
    assert isinstance(assert_same_outcome(text, [0.1] * circuit.num_parameters, monkeypatch)[-1], bytes)


def test_errors_far_down_keep_their_line():
    text = "qubit[2] q;\n" + "h q[0]; /*\n*/\n" * 50 + "for int i in [0:2]\nh q[i];\nh q[1];"
    assert isinstance(parse(Source(text))[-2], ast.ForInLoop)
    with pytest.raises(CircuitError, match="out of range") as caught:
        read_circuit(text)
    assert caught.value.line == 103


def test_operands_that_are_written_alike_follow_their_scope():
    text = """qubit[3] q; let a = q[0];
        gate first a, b { x a; } gate second b, a { x a; }
        x a; if (true) { let a = q[1]; x a; } x a; first q[2], q[0]; second q[2], q[0];"""
    (run,) = read_circuit(text).body
    assert [gate.targets for gate in run.gates] == [(0,), (1,), (0,), (2,), (0,)]
