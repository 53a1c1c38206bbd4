"""Circuits from Qiskit and OpenQASM mean the same on the frames engine as on the dense one."""

import itertools
import math

import numpy as np
import pytest
import stim
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Gate
from qiskit.circuit.classical import expr
from qiskit.circuit.library import DiagonalGate, UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, Pauli, random_clifford
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.errors import RequestError

STANDARD = {
    name: gate
    for name, gate in get_standard_gate_name_mapping().items()
    if isinstance(gate, Gate) and 0 < gate.num_qubits < 4
}


def is_clifford(matrix):
    qubits = len(matrix).bit_length() - 1
    paulis = np.array([Pauli("".join(label)).to_matrix() for label in itertools.product("IXYZ", repeat=qubits)])
    images = matrix @ paulis[[pauli * 4**qubit for qubit in range(qubits) for pauli in (1, 3)]] @ matrix.conj().T
    return np.allclose(abs(np.einsum("pij,qji->qp", paulis, images)).max(axis=1), len(matrix), atol=1e-9, rtol=0)


def frames_take(gate):
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(gate, circuit.qubits)
    try:
        ql.run(circuit, shots=1, engine="frames")
    except RequestError:
        return False
    return True


def assert_has_tableau(gate, tableau):
    """Measures the generators of the Choi state's stabilizer, which with their signs determine the tableau."""
    width = gate.num_qubits
    system, twins, probes = QuantumRegister(width), QuantumRegister(width), QuantumRegister(2 * width)
    circuit = QuantumCircuit(system, twins, probes, ClassicalRegister(2 * width))
    circuit.h(twins)
    circuit.cx(twins, system)
    circuit.append(gate, system)
    controlled = [None, circuit.cx, circuit.cy, circuit.cz]
    generators = [(twin, circuit.cx, tableau.x_output(index)) for index, twin in enumerate(twins)]
    generators += [(twin, circuit.cz, tableau.z_output(index)) for index, twin in enumerate(twins)]
    circuit.h(probes)
    for probe, (twin, controlled_input, image) in zip(probes, generators, strict=True):
        controlled_input(probe, twin)
        for index in image.pauli_indices():
            controlled[image[index]](probe, system[index])
    circuit.h(probes)
    circuit.measure(probes, circuit.clbits)
    signs = "".join(str(int(image.sign == -1)) for *_, image in reversed(generators))
    assert ql.run(circuit, shots=64, seed=1, engine="frames").counts == {signs: 64}


def assert_right(gate):
    matrix = Operator(gate).data
    assert frames_take(gate) == is_clifford(matrix)
    if is_clifford(matrix):
        assert_has_tableau(gate, stim.Tableau.from_unitary_matrix(matrix, endian="little"))


@pytest.mark.parametrize("name", STANDARD)
def test_a_standard_gate_is_taken_exactly_when_it_is_clifford(name):
    rng, model = np.random.default_rng(1), STANDARD[name]
    for _ in range(12 if model.params else 1):
        angles = rng.integers(-8, 9, len(model.params)) * math.pi / (2 if len(model.params) > 1 else 4)
        gate = model.base_class(*angles)
        if name in ("cu", "xx_plus_yy", "xx_minus_yy") and not frames_take(gate):
            continue  # These are read as several gates, which may be Clifford only together.
        assert_right(gate)


@pytest.mark.parametrize(
    "gate",
    [
        STANDARD["u"].base_class(0, 0.3, math.pi / 2 - 0.3),
        STANDARD["u"].base_class(math.pi, 0.3, 0.3 - math.pi / 2),
        STANDARD["y"].control(1, ctrl_state=0),
        DiagonalGate([1, 1j, -1, 1j]),
        DiagonalGate([1, 1, 1, 1j]),
        UnitaryGate(random_clifford(3, seed=1).to_matrix()),
    ],
    ids=lambda gate: gate.name,
)
def test_other_gates(gate):
    assert_right(gate)


@pytest.mark.parametrize(
    ("angle", "is_taken"),
    [
        (math.nextafter(math.pi / 2, 2), True),
        (1.5707963267949, True),
        (-41 * math.pi / 2, True),
        (math.pi / 2 + 1e-13, False),
        (1.57079633, False),
        (1e-13, False),
        (2**40 * math.pi, False),
    ],
)
def test_an_angle_is_clifford_to_rounding_and_never_merely_close(angle, is_taken):
    rotation = STANDARD["rx"].base_class(angle)
    assert frames_take(rotation) == is_taken
    if abs(angle) < 10:
        assert frames_take(UnitaryGate(rotation.to_matrix())) == is_taken


def assert_engines_agree(circuit):
    """Every outcome of a stabilizer circuit is equally likely, and these have few."""
    frames, dense = (ql.run(circuit, shots=4000, seed=1, engine=engine) for engine in ("frames", "dense"))
    assert [region.engine for region in frames.plan.regions] == ["frames"]
    assert frames.counts.keys() == dense.counts.keys()
    mean = 4000 / len(dense.counts)
    assert all(abs(count - mean) < 5 * math.sqrt(mean) for count in frames.counts.values())


@pytest.mark.parametrize(
    "body",
    [
        "c[0] = measure q[0]; if (c[0]) y q[2]; else z q[1]; reset q[0]; h q[1]; c[1] = measure q[1];",
        "c[0] = measure q[0]; c[1] = measure q[1]; if (c[0] != c[1]) { rx(pi) q[2]; if (true) z q[0]; }",
        "c[0] = measure q[0]; c[1] = measure q[1]; if (c == 1) x q[2]; if (c == 2) y q[2]; if (c == 3) z q[2];",
        "c[0] = measure q[0]; c[1] = measure q[1]; if (c[0]) { if (!c[1]) x q[2]; } else { if (c[1]) x q[2]; }",
        "c[0] = measure q[0]; c[0] = measure q[1]; c[1] = !c[0]; if (c[2]) h q[2]; else x q[2];",
    ],
)
def test_pauli_feedback(body):
    assert_engines_agree(qasm3(f"h q[0]; h q[1]; {body} c[2] = measure q[2];", 3, 3))


def test_a_switch_registers_and_prepared_states():
    pair, out = ClassicalRegister(2), ClassicalRegister(3)
    circuit = QuantumCircuit(QuantumRegister(5), pair, out)
    circuit.initialize(np.array([1, 0, 0, -1j]) / math.sqrt(2), [0, 3])
    circuit.initialize("+1", [4, 1])
    circuit.measure([0, 1], pair)
    with circuit.switch(pair) as case:
        with case(1, 2):
            circuit.x(2)
        with case(case.DEFAULT):
            circuit.z(2)
    circuit.measure([2, 3, 4], out)
    assert_engines_agree(circuit)


def test_a_parity_of_many_bits():
    circuit = QuantumCircuit(41, 41)
    circuit.h(range(40))
    circuit.measure(range(40), range(40))
    parity = expr.lift(circuit.clbits[0])
    for clbit in circuit.clbits[1:40]:
        parity = expr.bit_xor(parity, clbit)
    with circuit.if_test(parity):
        circuit.x(40)
    circuit.measure(40, 40)
    counts = ql.run(circuit, shots=200, seed=1).counts
    assert len(counts) == 200
    assert {key.count("1") % 2 for key in counts} == {0}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("t q[1];", "t on qubit 1 is not"),
        ("if (c[0]) h q[2];", "other than Pauli"),
        ("if (c[0]) reset q[2];", "other than Pauli"),
        ("if (c == 3) x q[2];", "parity"),
        ("c[2] = c[0] & c[1];", "parity"),
        ("while (c[0]) { h q[0]; c[0] = measure q[0]; }", "loop"),
    ],
)
def test_what_frames_cannot_follow_is_refused(body, cause):
    with pytest.raises(RequestError, match=cause):
        ql.run(qasm3(f"h q; c[0] = measure q[0]; c[1] = measure q[1]; {body}", 3, 3), shots=1, engine="frames")
