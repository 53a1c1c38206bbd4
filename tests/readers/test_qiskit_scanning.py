"""The scan through Qiskit's C API gives what the Python loop gives: the same circuit, or the same error."""

import dataclasses
import math
import random
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import qiskit
from qiskit import QuantumCircuit
from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.quantum_info import random_unitary

from qlockstep.circuit import limits
from qlockstep.circuit.gates import MAX_ANGLE
from qlockstep.circuit.model import Gates
from qlockstep.errors import CircuitError
from qlockstep.readers import read_circuit
from qlockstep.readers.qiskit import c_api, reader, scanning

STANDARD = [gate for gate in library.get_standard_gate_name_mapping().values() if isinstance(gate, qk.Gate)]
THETA = qk.Parameter("theta")
ODD_ANGLES = [0, 3, -0.0, 5e-324, MAX_ANGLE, -MAX_ANGLE, np.float32(0.1), THETA, 2 * THETA + 1, THETA.bind({THETA: 2})]
BAD_ANGLES = [math.nan, -math.nan, math.inf, -math.nextafter(MAX_ANGLE, math.inf), 10**400, 1j, "text", None, [0.5]]

is_known_version = qiskit.__version__.startswith(c_api._VERSIONS)
pytestmark = pytest.mark.skipif(not is_known_version, reason="this Qiskit is read by the Python loop alone")


class OwnX(library.XGate):
    pass


class OwnMeasure(qk.Measure):
    pass


class OwnReset(qk.Reset):
    pass


class OwnUnitary(library.UnitaryGate):
    def _define(self):
        self.definition = hadamard()


class OwnBarrier(qk.Barrier):
    def _define(self):
        self.definition = hadamard()


def hadamard():
    circuit = QuantumCircuit(1)
    circuit.h(0)
    return circuit


def named(name):
    gate = qk.Gate(name, 1, [])
    gate.definition = hadamard()
    return gate


def standard_gate(rng):
    gate = rng.choice(STANDARD)
    angles = [rng.choice(ODD_ANGLES) if rng.random() < 0.1 else rng.uniform(-7, 7) for _ in gate.params]
    return gate.base_class(*angles, label=rng.choice([None, None, "label"]))


def odd_gate(rng):
    width = rng.randint(1, 3)
    makers = [
        lambda: named(rng.choice(["x", "measure", "reset", "barrier", "unitary"])),
        lambda: library.CXGate(ctrl_state=0),
        lambda: library.CCXGate(ctrl_state=rng.randrange(4)),
        lambda: library.CRZGate(0.3, ctrl_state=0),
        lambda: library.UnitaryGate(random_unitary(1 << width, seed=rng.randrange(1000))),
        lambda: OwnUnitary(np.eye(2)),
        library.C3XGate,
        OwnX,
    ]
    return rng.choice(makers)()


def non_gate(rng):
    makers = [qk.Measure, qk.Reset, OwnMeasure, OwnReset, partial(OwnBarrier, 1), partial(qk.Delay, 5)]
    return rng.choice([*makers, partial(qk.Barrier, rng.randint(1, 4))])()


def add_fault(circuit, rng):
    """Most of these need `_append`, which checks nothing."""
    a, b, *_ = rng.sample(circuit.qubits, 2)
    gate = library.RXGate(0.0)
    gate.params[0] = rng.choice(BAD_ANGLES)
    faults = [
        (gate, [a]),
        (gate, [b]),
        (library.CXGate(), [a, a]),
        (library.ECRGate(), [a, a]),
        (library.CCXGate(), [a, b, a]),
        (qk.Barrier(3), [a, b, b]),
        (qk.Gate("x", 1, []), [a]),
        (qk.IfElseOp((qk.Clbit(), 1), hadamard()), [a]),
    ]
    circuit._append(qk.CircuitInstruction(*rng.choice(faults)))


def block(rng, depth, fault_rate):
    body = random_circuit(rng, 4, 2, rng.randrange(5), depth - 1, fault_rate)
    condition = (qk.Clbit(), 1)
    makers = [
        body.to_instruction,
        lambda: qk.IfElseOp(condition, body),
        lambda: qk.IfElseOp(condition, body, random_circuit(rng, 4, 2, 3, depth - 1, fault_rate)),
        lambda: qk.WhileLoopOp(condition, body),
        lambda: qk.ForLoopOp(range(2), None, body),
    ]
    return rng.choice(makers[1:] if fault_rate or body.has_control_flow_op() else makers)()


def random_circuit(rng, num_qubits, num_clbits, length, depth, fault_rate):
    qubits, clbits = [qk.Qubit() for _ in range(num_qubits)], [qk.Clbit() for _ in range(num_clbits)]
    circuit = QuantumCircuit(qubits, clbits, global_phase=rng.choice([0, 0, 0.5]))
    makers = [standard_gate] * 8 + [odd_gate, non_gate, non_gate]
    makers += [partial(block, depth=depth, fault_rate=fault_rate)] * (depth > 0)
    for _ in range(length):
        if rng.random() < fault_rate:
            add_fault(circuit, rng)
            continue
        operation = rng.choice(makers)(rng)
        if isinstance(operation, qk.IfElseOp | qk.WhileLoopOp):
            operation.condition = (rng.choice(clbits), rng.randrange(2))
        circuit.append(operation, rng.sample(qubits, operation.num_qubits), rng.sample(clbits, operation.num_clbits))
    return circuit


def exactly(value):
    """Tells apart what == does not: types, the two zeros, and the order in which a set iterates."""
    if isinstance(value, Gates):
        return exactly(value.gates), list(value.qubits), value.kinds
    if dataclasses.is_dataclass(value):
        return type(value), [exactly(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list):
        return type(value), [exactly(item) for item in value]
    return type(value), value.tobytes() if isinstance(value, np.ndarray) else repr(value)


def outcome(circuit):
    try:
        return exactly(read_circuit(circuit, [0.7] * circuit.num_parameters or None))
    except CircuitError as error:
        return str(error)


def outcome_in_python(circuit):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scanning, "_SCANNER", None)
        patch.setattr(reader, "summarise", lambda block: block)
        return outcome(circuit)


def ladder(length):
    circuit = QuantumCircuit(300)
    for step in range(length):
        circuit.cp(step / 7, step * 64 % 300, (step * 64 + 1) % 300)
    return circuit


@pytest.mark.parametrize("fault_rate", [0, 0.03])
@pytest.mark.parametrize("seed", range(4))
def test_random_circuits(seed, fault_rate):
    rng, errors = random.Random(seed), 0
    for _ in range(40):
        circuit = random_circuit(rng, rng.choice([4, 6, 40]), 3, 30, 2, fault_rate)
        expected = outcome_in_python(circuit)
        assert outcome(circuit) == expected
        errors += isinstance(expected, str)
    assert 10 < errors < 38 if fault_rate else errors == 0


def test_short_circuits_without_clbits():
    rng = random.Random(0)
    for _ in range(400):
        circuit = QuantumCircuit(4, global_phase=rng.choice([0, 0, 0.5, THETA]))
        for gate in [standard_gate(rng) for _ in range(rng.randrange(4))]:
            circuit.append(gate, rng.sample(range(4), gate.num_qubits))
        if rng.random() < 0.1:
            add_fault(circuit, rng)
        assert outcome(circuit) == outcome_in_python(circuit)


def test_many_short_branches_count_towards_the_limit(monkeypatch):
    circuit = QuantumCircuit(300, 1)
    branch = qk.IfElseOp((circuit.clbits[0], 1), ladder(200))
    for _ in range(20):
        circuit.append(branch, circuit.qubits)
    monkeypatch.setattr(reader, "_MAX_UNCOUNTED", 1000)
    monkeypatch.setattr(limits, "MAX_GATES", 2000)
    assert outcome(circuit).startswith("instruction 9 (if_else): the circuit expands to more than")


@pytest.mark.parametrize("angle", BAD_ANGLES, ids=lambda angle: f"{angle!s:.20}")
def test_bad_angles(angle):
    circuit, gate = hadamard(), library.UGate(0.1, 0.2, 0.3)
    gate.params[2] = angle
    circuit._append(qk.CircuitInstruction(gate, circuit.qubits))
    assert outcome(circuit) == outcome_in_python(circuit)
    assert outcome(circuit).startswith("instruction 1 (u): an angle must be")


@pytest.mark.parametrize("length", [0, 1, 4095, 4096, 4097, 9000])
def test_lengths_around_that_of_one_scan(length):
    circuit = ladder(length)
    circuit.measure_all()
    assert outcome(circuit) == outcome_in_python(circuit)


def test_plain_instructions_never_reach_the_python_loop(monkeypatch):
    circuit = QuantumCircuit(4)
    for gate in STANDARD:
        circuit.append(gate.base_class(*[0.5] * len(gate.params)), range(gate.num_qubits))
    circuit.reset(0)
    circuit.measure_all()
    expected = outcome_in_python(circuit)
    monkeypatch.delattr(reader._Reader, "_read_instructions")
    assert outcome(circuit) == expected


def test_a_subclass_is_read_through_its_data():
    class Reversed(QuantumCircuit):
        @property
        def data(self):
            return list(super().data)[::-1]

    circuit = Reversed(2)
    circuit.h(0)
    circuit.cx(0, 1)
    assert outcome(circuit) == outcome_in_python(circuit)


def test_a_circuit_that_another_call_has_borrowed():
    circuit, outcomes = ladder(3), []
    circuit._data.foreach_op(lambda _: outcomes.append(outcome(circuit)))
    assert outcomes == [outcome_in_python(circuit)] * 3


def test_threads_that_copy_and_read_one_circuit():
    circuit = random_circuit(random.Random(0), 6, 3, 100, 2, 0).assign_parameters([0.7])
    expected, interval = outcome_in_python(circuit), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda _: circuit.copy() and outcome(circuit), range(40))) == [expected] * 40
    finally:
        sys.setswitchinterval(interval)


def test_ctrl_c_gets_its_turn_during_a_long_run(monkeypatch):
    scanner, ends = scanning._SCANNER, []

    class Interrupted:
        def scan(self, *arguments):
            ends.append(scanner.scan(*arguments)[1])
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(scanning, "_SCANNER", Interrupted())
    with pytest.raises(KeyboardInterrupt):
        read_circuit(ladder(5000))
    assert ends == [4096]


@pytest.mark.parametrize("version", ["2.7.0", "2.60.0", "3.0.0"])
def test_other_versions_of_qiskit_are_not_scanned(version, monkeypatch):
    monkeypatch.setattr(qiskit, "__version__", version)
    assert c_api.function_addresses() is None


@pytest.mark.parametrize("name", ["qk_param_kind", "QkCircuitInstructionView", "QkParamKind"])
def test_an_interface_that_differs_is_not_used(name, monkeypatch):
    others = {
        "qk_param_kind": qiskit.capi.qk_param_as_real,
        "QkCircuitInstructionView": qiskit.capi.QkCircuitInstruction,
        "QkParamKind": None,
    }
    monkeypatch.setattr(qiskit.capi, name, others[name])
    assert c_api.function_addresses() is None
