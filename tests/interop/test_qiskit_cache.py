import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlModifier, Gate, Parameter, Qubit, library
from qiskit.circuit.classical import types
from qiskit.quantum_info import SparsePauliOp, random_unitary

import qlockstep as ql
from qlockstep.interop.qiskit import Estimator, Sampler, _cache
from qlockstep.interop.qiskit._snapshot import Snapshot

THETA = Parameter("theta")
OBSERVABLE = SparsePauliOp(["XY", "ZI", "IX", "YZ"], [1, 2, 3, 4])


def plain_circuit():
    circuit = QuantumCircuit(2, 2)
    circuit.ry(0.3, 0)
    circuit.rx(2 * THETA, 1)
    circuit.cx(0, 1)
    circuit.barrier()
    circuit.measure(0, 0)
    return circuit


def composite_circuit():
    """The plain circuit, and from index 5 on, operations that can be edited in place."""
    circuit = plain_circuit()
    inner = QuantumCircuit(2)
    inner.rzx(THETA, 0, 1)
    circuit.append(inner.to_gate(), [0, 1])
    circuit.unitary(random_unitary(2, seed=1), [1])
    circuit.append(library.PauliEvolutionGate(SparsePauliOp("XZ"), THETA), [0, 1])
    circuit.append(AnnotatedOperation(library.RYGate(0.4), ControlModifier(1)), [0, 1])
    with circuit.if_test((0, 1)):
        circuit.rx(0.7, 1)
    circuit.delay(5, 0)
    return circuit


def replace(circuit, index, **changes):
    circuit.data[index] = circuit.data[index].replace(**changes)


def edit_block(circuit):
    operation = circuit.data[9].operation
    block = operation.blocks[0].copy()
    block.h(0)
    replace(circuit, 9, operation=operation.replace_blocks([block]))


EDITS = {
    "append": lambda c: c.h(0),
    "remove": lambda c: c.data.pop(0),
    "angle by one bit": lambda c: replace(c, 0, operation=library.RYGate(np.nextafter(0.3, 1))),
    "expression": lambda c: replace(c, 1, operation=library.RXGate((2 + 1e-14) * THETA)),
    "kind of gate": lambda c: replace(c, 0, operation=library.RXGate(0.3)),
    "own gate of the same name": lambda c: replace(c, 0, operation=Gate("ry", 1, [0.3])),
    "qubits": lambda c: replace(c, 2, qubits=c.qubits[::-1]),
    "clbit": lambda c: replace(c, 4, clbits=c.clbits[1:]),
    "assign": lambda c: c.assign_parameters([0.5], inplace=True),
    "other parameter": lambda c: c.assign_parameters([Parameter("phi")], inplace=True),
    "phase": lambda c: setattr(c, "global_phase", 1e-12),
    "new qubit": lambda c: c.add_bits([Qubit()]),
    "new register": lambda c: c.add_register(ClassicalRegister(1, "more")),
    "new input": lambda c: c.add_input("flag", types.Bool()),
}
EDITS_IN_PLACE = {
    "definition": lambda c: c.data[5].operation.definition.x(0),
    "phase of a definition": lambda c: setattr(c.data[5].operation.definition, "global_phase", 1),
    "matrix": lambda c: c.data[6].operation.params[0].__imul__(np.exp(1e-12j)),
    "operator": lambda c: c.data[7].operation.operator.coeffs.__imul__(1 + 1e-12),
    "base gate": lambda c: c.data[8].operation.base_op.params.__setitem__(0, 0.5),
    "modifier": lambda c: setattr(c.data[8].operation.modifiers[0], "ctrl_state", 0),
    "block": edit_block,
    "condition": lambda c: replace(c, 9, operation=type(op := c.data[9].operation)((c.clbits[0], 0), *op.blocks)),
}


@pytest.mark.parametrize(
    ("build", "edit"),
    [
        *(pytest.param(plain_circuit, edit, id=f"plain {name}") for name, edit in EDITS.items()),
        *(pytest.param(composite_circuit, edit, id=name) for name, edit in (EDITS | EDITS_IN_PLACE).items()),
    ],
)
def test_a_snapshot_notices_an_edit(build, edit):
    snapshot = Snapshot(circuit := build())
    assert snapshot.matches(circuit)
    edit(circuit)
    assert not snapshot.matches(circuit)


def test_a_snapshot_makes_qiskit_synthesise_nothing():
    circuit = composite_circuit()
    assert Snapshot(circuit).matches(circuit)
    assert circuit.data[7].operation._definition is None


@pytest.fixture
def compilations(monkeypatch):
    """Weak references to what `ql.compile` returns."""
    references, compile_circuit = [], ql.compile

    class Watched:
        def __init__(self, circuit):
            compiled = compile_circuit(circuit)
            self.run, self.sweep = compiled.run, compiled.sweep
            references.append(weakref.ref(self))

    monkeypatch.setattr(ql, "compile", Watched)
    return references


def assert_is_current(circuit):
    mean = Estimator().run([(circuit, OBSERVABLE, [0.9])]).result()[0].data.evs
    assert mean == ql.run(circuit.copy(), observables=[OBSERVABLE], parameters=[0.9]).expectations[0]


@pytest.mark.parametrize(
    ("build", "edit"), [(plain_circuit, EDITS["qubits"]), (composite_circuit, EDITS_IN_PLACE["definition"])]
)
def test_a_circuit_is_compiled_once_until_it_changes(compilations, build, edit):
    circuit = build()
    for expected in (1, 2):
        for _ in range(3):
            assert_is_current(circuit)
            Sampler().run([(circuit, [0.1, 0.2])])
        assert len(compilations) == expected
        edit(circuit)


def test_a_gate_that_cannot_be_pickled_still_runs():
    class Locked(Gate):
        def __deepcopy__(self, memo=None):
            return self

    gate = Locked("locked", 1, [])
    gate.definition, gate.lock = QuantumCircuit(1), threading.Lock()
    circuit = plain_circuit()
    circuit.append(gate, [1], copy=False)
    assert_is_current(circuit)
    circuit.ry(1, 1)
    assert_is_current(circuit)


def test_compiled_circuits_are_few_and_go_with_their_circuits(compilations):
    circuits = [plain_circuit() for _ in range(_cache._MOST_CIRCUITS + 5)]
    Estimator().run([(circuit, "ZZ", [1]) for circuit in circuits])
    assert sum(reference() is not None for reference in compilations) == _cache._MOST_CIRCUITS
    circuits.clear()
    gc.collect()
    assert not any(reference() for reference in compilations)


def test_threads_may_share_an_estimator_and_a_circuit():
    estimator, circuit, angles = Estimator(), plain_circuit(), np.linspace(0, 1, 200)

    def mean(angle):
        return estimator.run([(circuit, OBSERVABLE, [angle])]).result()[0].data.evs

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(mean, angles)) == list(map(mean, angles))
