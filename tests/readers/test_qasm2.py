import math

import pytest
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.library import SXGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from readers.outputs import assert_close, assert_distribution, assert_same_state, only_key, unitary

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 2.0; include "qelib1.inc"; '


@pytest.mark.parametrize("seed", range(6))
def test_exported_circuits(seed):
    circuit = random_circuit(4, 6, max_operands=3, seed=seed)
    assert Operator(unitary(qasm2.dumps(circuit))).equiv(Operator(circuit))


@pytest.mark.parametrize(
    "gate", [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name != "delay"], ids=lambda gate: gate.name
)
def test_gates_that_exporters_assume(gate):
    angles = range(1, gate.num_params + 1)
    operands = ", ".join(f"q[{qubit}]" for qubit in range(gate.num_qubits))
    text = f"{HEADER} qreg q[{gate.num_qubits}]; {gate.name}({', '.join(map(str, angles))}) {operands};"
    assert_close(unitary(text), Operator(gate.constructor(*angles)))


@pytest.mark.parametrize("name", ["ecr", "swap", "rzz", "sx", "qft", "unitary", "delay", "u0"])
def test_a_files_own_definition_wins(name):
    assert (
        only_key(f"{HEADER} gate {name} a, b {{ x b; }} qreg q[2]; creg c[2]; {name} q[0], q[1]; measure q->c;") == "10"
    )


def test_library_names_are_free_for_other_uses():
    own = "OPENQASM 2.0; gate h a { U(pi, 0, pi) a; } gate id a { h a; } qreg p[1]; creg u[1]; id p; measure p -> u;"
    assert only_key(own) == "1"
    commented = HEADER + "opaque delay(t) q; qreg q[1]; // gate sx a { }\n delay(5) q; sx q;"
    assert_close(unitary(commented), Operator(SXGate()))


def test_precedence_and_arguments_of_repeated_gates():
    calls = "qreg q[3]; h q; g(1, 2) q[0]; g(8/4/2, 4-1-1) q[1]; g(2, 0) q[2];"
    turns = QuantumCircuit(3)
    turns.h(range(3))
    for qubit, angle in enumerate([8, 8, -2]):
        turns.rz(angle, qubit)
    assert_same_state(HEADER + "gate g(a, b) q { rz(-a - -b/2*3^2) q; } " + calls, turns)
    full_turn = QuantumCircuit(1)
    full_turn.rx(math.tau, 0)
    assert_same_state(HEADER + "qreg q[1]; rx(2*cos(0)*pi) q;", full_turn)


def test_conditions_resets_and_crossed_measurements():
    text = f"""{HEADER} qreg q[4]; creg a[2]; creg b[3];
        h q[3]; cx q[3], q[1]; measure q[3] -> a[1]; reset q[1];
        if (a == 2) x q[0]; if (a == 0) h q[1];
        measure q[0] -> b[2]; measure q[1] -> b[0];"""
    assert_distribution(text, {"100 10": 0.5, "000 00": 0.25, "001 00": 0.25})


def test_wide_and_unmeasured_circuits():
    wide = HEADER + "qreg q[200]; creg c[200]; x q[199]; measure q[199] -> c[70];"
    assert only_key(wide) == f"{1 << 70:0200b}"
    assert ql.run(wide, observables=["Z" + "I" * 199]).expectations.tolist() == [-1]
    assert_distribution(HEADER + "qreg q[2]; h q;", dict.fromkeys(["00", "01", "10", "11"], 0.25))


DOUBLING = "gate g0(t) a { rx(t) a; } " + " ".join(
    f"gate g{level + 1}(t) a {{ g{level}(2*t) a; g{level}(2*t + 1) a; }}" for level in range(60)
)
CHAIN = "gate g0 a { } " + " ".join(f"gate g{level + 1} a {{ g{level} a; }}" for level in range(2000))


@pytest.mark.parametrize(
    ("before", "statement", "reason"),
    [
        ("", "h r[0];", "not defined"),
        ("", "h q[2];", "out-of-range"),
        ("", "h q[0] h q[1];", "needed"),
        ("", "cx q[0], q[0];", "duplicate"),
        ("", "gate g a { g a; }", "not defined"),
        ("opaque magic a; h q;", "if (c == 0) magic q[0];", "magic: it has no definition"),
        ("gate g(t) a { rx(t * 1e300) a; } h q;", "g(1e300) q;", "finite"),
        ("gate g(t) a { rx(1 / t) a; }", "g(0) q;", "zero|finite"),
        ("gate g(t) a { rx(ln(t)) a; }", "g(-1) q;", "ln|finite"),
        ("", "rx(1e20) q[0];", "at most 1e"),
        pytest.param(DOUBLING, "g60(1) q[0];", "10,000,000", id="doubling"),
        pytest.param(CHAIN, "g2000 q[0];", "nested", id="chain"),
        ("", "qreg r[2000000000];", "at most 100,000 qubits"),
        pytest.param("", f"creg d[{'9' * 5000}];", "classical bits", id="digits"),
        ("", "h q[99999999999999999999999];", "too large"),
        pytest.param("qreg r[90000];", "h r;" * 200, "10,000,000", id="broadcast"),
        pytest.param("", f"rx({'(' * 100_000}1{')' * 100_000}) q[0];", "operators", id="brackets"),
        pytest.param("", f"gate g(t) a {{ rx({'-' * 100_000}t) a; }}", "operators", id="signs"),
    ],
)
def test_errors_name_the_line(before, statement, reason, capfd):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(f"{HEADER}\nqreg q[2]; creg c[1]; {before}\n{statement}\nx q[0];\n")
    assert caught.value.line == 3
    assert capfd.readouterr() == ("", "")
