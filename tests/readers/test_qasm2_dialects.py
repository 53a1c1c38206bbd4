"""What PennyLane and Qiskit, now and in older releases, write beyond the specification."""

import math
import operator

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2
from qiskit.circuit import CONTROL_FLOW_OP_NAMES, library
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator, Pauli, Statevector, random_statevector
from qiskit_aer import noise
from readers.outputs import assert_close, assert_distribution, only_key, statevector, unitary

import qlockstep as ql
from qlockstep.errors import CircuitError

HEADER = 'OPENQASM 2.0; include "qelib1.inc"; '


@pytest.mark.parametrize("operands", ["", "q[1]", "q[0],q[1]"])
def test_gphase_is_pennylanes_global_phase(operands):
    assert_close(unitary(f"{HEADER} qreg q[2]; gphase(0.7) {operands};"), np.exp(-0.7j) * np.eye(4))


def test_pennylanes_identity_takes_any_number_of_qubits():
    text = f"{HEADER} qreg q[2]; creg c[2]; id q[0],q[1]; id ; if(c[0]==1) id ; x q[0]; measure q -> c;"
    assert only_key(text) == "01"


def test_a_condition_on_one_bit():
    text = f"""{HEADER} qreg q[3]; creg c[3]; creg mcms[2];
        h q[0]; h q[1]; measure q[0] -> mcms[0]; measure q[1] -> mcms[1];
        if(mcms[1]==1) x q[2]; if (mcms [0] == 1) reset q[0]; if(mcms[0]==1) gphase(1) ; measure q -> c;"""
    assert_distribution(text, dict.fromkeys(["00 000", "01 000", "10 110", "11 110"], 0.25))


def test_a_condition_covers_a_whole_broadcast_and_no_more():
    text = f"{HEADER} qreg q[3]; creg c[3]; if(c[0]==1) x q; x q[2]; if(c[1]==0) measure q -> c;"
    assert only_key(text) == "100"


@pytest.mark.parametrize("size", [0, 1, 3, 70])
@pytest.mark.parametrize(
    ("symbol", "compare"), [("==", "eq"), ("!=", "ne"), ("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge")]
)
def test_comparisons(symbol, compare, size):
    held = (1 << size) >> 1
    values = [0, max(held - 1, 0), held, held + 1, 1 << 80]
    tests = "".join(f"if (c {symbol} {value}) x q[{place}];" for place, value in enumerate(values))
    text = (
        f"{HEADER} qreg q[5]; creg c[{size}]; creg out[5]; {f'c[{size - 1}] = 1;' * (size > 0)} {tests} measure q->out;"
    )
    expected = "".join(str(int(getattr(operator, compare)(held, value))) for value in reversed(values))
    assert only_key(text)[:5] == expected


def _all_pairs_xx(angle):
    circuit = QuantumCircuit(3)
    for pair in [(0, 1), (0, 2), (1, 2)]:
        circuit.rxx(angle, *pair)
    return circuit


STANDARD = library.get_standard_gate_name_mapping()
LEFT_UNDEFINED = [
    *(
        (name, gate.base_class(*[0.3, 1.1, 2.3, 0.6][: len(gate.params)]))
        for name, gate in STANDARD.items()
        if name not in ("measure", "reset", "delay", "global_phase")
    ),
    ("iden", library.IGate()),
    *((name, library.MCXGate(controls)) for name in ("mcx", "mcx_gray") for controls in (1, 3, 5)),
    *((name, library.MCPhaseGate(0.3, controls)) for name in ("mcphase", "mcu1") for controls in (1, 3)),
]


@pytest.mark.parametrize(("name", "gate"), LEFT_UNDEFINED, ids=[name for name, _ in LEFT_UNDEFINED])
def test_gates_that_older_exports_left_undefined(name, gate):
    operands = ",".join(f"q[{qubit}]" for qubit in range(gate.num_qubits))
    text = f"{HEADER} qreg q[{gate.num_qubits}]; {name}({','.join(map(str, gate.params))}) {operands};"
    assert_close(unitary(text), Operator(gate))


def test_undefined_gates_of_two_widths_and_inside_a_definition():
    text = HEADER + "gate g(t) a,b,c { ms(t) a,b,c; ms(1) c,a; delay(8) a; mcx b,c; mcx a,b,c; } qreg q[3]; g(0.4) "
    expected = _all_pairs_xx(0.4)
    expected.rxx(1, 2, 0)
    expected.cx(1, 2)
    expected.ccx(0, 1, 2)
    assert_close(unitary(text + "q[0],q[1],q[2];"), Operator(expected))


RESERVED = [
    *("pauli_product_rotation", "pauli_product_measurement", "store", "unitary", "initialize", "kraus", "measure_2"),
    *("save_statevector", "sin", "sqrt", "pi", "QFT", "U", "_own", "h", "cu3", "gphase", "iswap", "mcx", "own0g_QFT"),
    *sorted(CONTROL_FLOW_OP_NAMES),
]


@pytest.mark.parametrize("name", RESERVED)
def test_a_files_gate_may_have_any_name(name):
    text = f"""{HEADER} gate {name}(t) a {{ rx(t * pi) a; }} gate outer a {{ {name}(1) a; }} qreg q[3]; creg c[3];
        {name}(1) q[0]; outer q[1]; if (c == 0) {name}(1) q[2]; measure q -> c;"""
    assert only_key(text) == "111"


@pytest.mark.parametrize("name", ["store", "QFT"])
def test_a_renamed_gate_keeps_its_noise(name):
    model = noise.NoiseModel()
    model.add_all_qubit_quantum_error(noise.pauli_error([("X", 1)]), name)
    text = f"{HEADER} gate {name} a {{ z a; }} qreg q[2]; creg c[2]; {name} q[0]; if(c==0) {name} q[1]; measure q->c;"
    assert ql.run(text, noise=model, shots=3).counts == {"11": 3}


def test_exported_registers_named_like_gates():
    x, p, t = QuantumRegister(1, "x"), QuantumRegister(1, "p"), ClassicalRegister(2, "t")
    circuit = QuantumCircuit(x, p, t)
    circuit.x(x)
    circuit.p(1, p)
    circuit.measure(x, t[0])
    with circuit.if_test((t, 1)):
        circuit.x(p)
    circuit.measure(p, t[1])
    assert only_key(qasm2.dumps(circuit)) == "11"


@pytest.mark.parametrize("state", [[0, 0.6, 0.8j, 0], random_statevector(4, seed=1).data, "+-", "rl", "01", 2])
@pytest.mark.parametrize("method", ["initialize", "prepare_state"])
def test_exported_states(method, state):
    circuit = QuantumCircuit(2)
    getattr(circuit, method)(state)
    assert Statevector(statevector(qasm2.dumps(circuit))).equiv(Statevector(circuit))


def test_an_exported_initialize_resets_used_qubits_at_any_depth():
    inner, circuit = QuantumCircuit(2), QuantumCircuit(3, 3)
    inner.initialize([0.6, 0.8j], 1)
    circuit.h(0)
    circuit.cx(0, [1, 2])
    circuit.append(inner, [2, 1])
    circuit.measure(0, 0)
    with circuit.if_test((circuit.cregs[0], 1)):
        circuit.initialize("0", 2)
    circuit.measure([1, 2], [1, 2])
    assert_distribution(qasm2.dumps(circuit), {"000": 0.18, "010": 0.32, "001": 0.18, "011": 0.32})


def test_the_unused_amplitudes_of_an_export_count_against_no_limit():
    parameters, amplitudes = (",".join(form.format(i) for i in range(1024)) for form in ("param{}", "(0.1-{}j)"))
    text = f"{HEADER} gate initialize({parameters}) q0 {{ reset q0; x q0; }} qreg q[1]; initialize({amplitudes}) q[0];"
    assert only_key(text) == "1"


def test_exported_gates_whose_arguments_are_no_angles():
    circuit = QuantumCircuit(2)
    circuit.append(library.PauliGate("XY"), [0, 1])
    circuit.append(library.DiagonalGate([1, 1j, -1, np.exp(0.3j)]), [0, 1])
    circuit.append(library.PauliProductRotationGate(Pauli("XZ"), 0.4), [0, 1])
    assert Operator(unitary(qasm2.dumps(circuit))).equiv(Operator(circuit))


def test_several_exported_delays_keep_their_lengths_in_translation():
    device, circuit = GenericBackendV2(2, seed=1), QuantumCircuit(2)
    circuit.x([0, 1])
    for duration, qubit in [(9000, 0), (50_000, 1), (70_000, 0)]:
        circuit.delay(duration, qubit)
    undeclared = f"{HEADER} qreg q[2]; x q; delay(9000) q[0]; delay(50000) q[1]; delay(70000) q[0];"
    expected, *others = (
        ql.run(source, noise=device, observables=["IZ", "ZI"]).expectations
        for source in (circuit, qasm2.dumps(circuit), qasm2.dumps(circuit) + "gphase(1);", undeclared)
    )
    assert not math.isclose(*expected, abs_tol=1e-3)
    assert_close(others, [expected] * 3)


DOUBLING = "gate g0 a { reset a; } " + " ".join(f"gate g{i + 1} a {{ g{i} a; g{i} a; }}" for i in range(60))


@pytest.mark.parametrize(
    ("before", "statement", "reason"),
    [
        ("", "iswap(0.5) q[0], q[1];", "tools differ on it: the one known here takes 0 angles"),
        ("", "ms(0, 1) q[0], q[1];", "tools differ"),
        ("", "mcx_vchain q[0], q[1];", "ancillas"),
        ("", "initialize(0.6, 0.8j) q[0];", "Export it again"),
        ("", "U1q(1, 2) q[0];", 'Add `include "hqslib1.inc";`'),
        ("", "Hadamard q[0];", "'Hadamard' is not defined"),
        ("", "dcx q[0];", "'dcx' takes 2 quantum arguments"),
        ("", "gphase(1) q[2];", "register 'q' of size 2"),
        ("", "gphase(1e20) q[0];", "gphase: .*at most 1e"),
        ("", "if (c[1] == 1) x q[0];", "out-of-range"),
        ("", "if (q[0] == 1) x q[0];", "'q' is not defined as a classical register"),
        ("", "if (c[0]) x q[0];", "a condition compares"),
        ("", "if (c[0] == 1) { x q[0]; }", "`if` takes one"),
        ("", "if (c[0] == 1) ;", "`if` takes one"),
        ("", "if (c[0] == 1) if (c[0] == 0) x q[0];", "`if` takes one"),
        ("opaque Magic a; c = 1; gphase(1);", "if (c[0] == 1) Magic q[0];", "if_else: inside it, Magic: it has no def"),
        ("gate store(t) a { reset a; rx(1 / t) a; }", "store(0) q[0];", "store: .*(zero|finite)"),
        ("gate QFT a { }", "gate QFT a { x a; }", "'QFT' is already defined"),
        pytest.param(DOUBLING, "g60 q[0];", "10,000,000", id="doubling"),
        pytest.param("qreg r[9000];", f"ms(1) {','.join(f'r[{i}]' for i in range(9000))};", "10,000,000", id="pairs"),
        pytest.param("qreg r[90000]; creg d[90000];", "measure r -> d;" * 200, "10,000,000", id="broadcast"),
    ],
)
def test_errors_name_the_cause_and_the_line(before, statement, reason):
    with pytest.raises(CircuitError, match=reason) as caught:
        ql.plan(f"{HEADER}\nqreg q[2]; creg c[1]; if (c\n[0]\n== 0)\nid q[0],\nq[1]; {before}\n{statement}\nx q[0];\n")
    assert caught.value.line == 7
