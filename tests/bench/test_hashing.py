"""Circuits that differ never share a hash, and stored records are reused only where theirs was sound."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
import stim
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import AnnotatedOperation, Clbit, ControlModifier, Gate, Instruction, Operation, PowerModifier
from qiskit.circuit.classical import expr
from qiskit.circuit.library import PauliEvolutionGate, PermutationGate, RXGate, SGate, TGate, UnitaryGate
from qiskit.quantum_info import Kraus, SparsePauliOp, random_clifford, random_unitary
from qiskit.synthesis import LieTrotter

from qlockstep import QlockstepError
from qlockstep.bench import BenchmarkRunner, ExecutionOptions, agenda, machine
from qlockstep.bench.records import Environment
from qlockstep.bench.registry import known_backends
from qlockstep.bench.sources import read_workload


def holding(operation):
    circuit = QuantumCircuit(operation.num_qubits, name="same")
    circuit.append(operation, circuit.qubits)
    return circuit


def phased(phase):
    return QuantumCircuit(1, global_phase=phase, name="phase").to_gate()


def switching(target=0, case=0):
    circuit = QuantumCircuit(1, 2, name="same")
    body = QuantumCircuit(circuit.qubits, circuit.clbits)
    body.x(0)
    circuit.switch(circuit.clbits[target], [(case, body)], circuit.qubits, circuit.clbits)
    return circuit


def conditioned(condition, names="ab"):
    registers = {name: ClassicalRegister(2, name) for name in names}
    circuit = QuantumCircuit(QuantumRegister(1), *registers.values())
    body = QuantumCircuit(1)
    body.x(0)
    circuit.if_test(condition(registers["a"]), body, [0], [])
    return circuit


def storing(value):
    circuit = QuantumCircuit(1)
    with circuit.if_test(circuit.add_var("flag", value)):
        circuit.x(0)
    return circuit


def looping(rounds):
    circuit = QuantumCircuit(1)
    with circuit.for_loop(range(rounds)):
        circuit.sx(0)
    return circuit


def loose_bits(count):
    circuit = QuantumCircuit(1, 1)
    circuit.add_bits([Clbit() for _ in range(count)])
    return circuit


class ByMatrix(Gate):
    def __init__(self, matrix):
        super().__init__("mine", 1, [])
        self._matrix = matrix

    def __array__(self, dtype=None, copy=None):
        return np.array(self._matrix, dtype)


def annotated(base, *modifiers):
    return holding(AnnotatedOperation(base, list(modifiers)))


TERMS = SparsePauliOp(["X", "Z"])
VARIANTS = {
    "clifford": lambda n: holding(random_clifford(2, seed=n)),
    "unitary": lambda n: holding(UnitaryGate(random_unitary(4, seed=n))),
    "base": lambda n: annotated((SGate(), TGate())[n], ControlModifier(1)),
    "control state": lambda n: annotated(RXGate(1), ControlModifier(1, n)),
    "power": lambda n: annotated(RXGate(1), PowerModifier(n + 2)),
    "controlled phase": lambda n: annotated(phased(n), ControlModifier(1)),
    "case": lambda n: switching(case=n),
    "target": lambda n: switching(target=n),
    "order of registers": lambda n: conditioned(lambda a: (a, 1), ("ab", "ba")[n]),
    "condition": lambda n: conditioned(lambda a: (a, n)),
    "operator": lambda n: conditioned(lambda a: (expr.less, expr.greater)[n](a, 1)),
    "index": lambda n: conditioned(lambda a: expr.logic_not(expr.index(a, n))),
    "variable": lambda n: storing(bool(n)),
    "loop": lambda n: looping(n + 1),
    "loose bits": loose_bits,
    "matrix": lambda n: holding(ByMatrix(np.roll(np.eye(2), n, 0))),
    "permutation": lambda n: holding(PermutationGate(np.roll(range(3), n + 1))),
    "channel": lambda n: holding(Kraus([np.eye(2) * 0.6, np.diag([0.8, 0.8 - 1.6 * n])]).to_instruction()),
    "formula": lambda n: holding(PauliEvolutionGate(TERMS, synthesis=LieTrotter(reps=n + 1))),
    "seventh digit": lambda n: stim.Circuit(f"REPEAT 2 {{\nX_ERROR[a(b)](0.100000{n}) 0\n}}\nM 0"),
}


@pytest.mark.parametrize("make", VARIANTS.values(), ids=VARIANTS)
def test_the_hash_follows_all_that_defines_an_operation(make):
    first, again, other = (read_workload(make(variant)).info.sha256 for variant in (0, 0, 1))
    assert first == again != other


class Bare(Operation):
    name, num_qubits, num_clbits = "bare", 1, 0


@pytest.mark.parametrize("operation", [Bare(), Instruction("odd", 1, 0, [object()])])
def test_what_cannot_be_described_is_refused(operation):
    with pytest.raises(QlockstepError, match=f"'{operation.name}' has no definition.*transpile"):
        read_workload(holding(operation))


def test_a_resumed_sweep_does_not_return_the_record_of_another_circuit():
    runner, options = BenchmarkRunner(), [ExecutionOptions(repeats=1)]
    first, other, again = (
        runner.sweep([VARIANTS["clifford"](seed)], ["stub_gate"], options, run_id="one", resume=True)[0]
        for seed in (0, 1, 0)
    )
    assert first.id == again.id != other.id


def test_a_record_with_an_ambiguous_hash_of_the_first_release_is_run_again():
    circuit, request, runner = VARIANTS["clifford"](0), ExecutionOptions(repeats=1), BenchmarkRunner()
    workload = read_workload(circuit)
    # All that the first release saw of any Clifford object on two qubits.
    old_info = replace(workload.info, sha256=hashlib.sha256(b"(2, [])['clifford', [0, 1]]").hexdigest())
    backend = known_backends()["stub_gate"]
    task = agenda.Round(replace(workload, info=old_info), [], request).task(backend)
    old = replace(BenchmarkRunner().run(circuit, "stub_gate", request), circuit=old_info, task=task, run_id="old")
    runner.store.add([old])
    [new] = runner.sweep([circuit], ["stub_gate"], [request], run_id="old", resume=True)
    assert runner.store.query() == [old, new]


WITH_A_DEFINITION = (
    'OPENQASM 2.0; include "qelib1.inc"; gate mine(t) a, b { rx(t) a; cx a, b; } '
    "qreg q[2]; creg c[2]; mine(0.3) q[1], q[0]; barrier q; measure q -> c;"
)


@pytest.mark.parametrize(
    ("source", "backend", "task"),
    [
        ("fourier:6", "qlockstep_cpu", "f4158b5ed260dbc7"),
        (WITH_A_DEFINITION, "aer_cpu", "5809695f9d834e1c"),
        ("surface_code:3", "stim", "e7f431e5e5130416"),
    ],
)
def test_a_sound_record_of_the_first_release_is_still_found(source, backend, task, monkeypatch):
    """The tasks are those that b0e7b60 gave."""
    monkeypatch.setattr(machine, "this_machine", lambda: Environment(cpu="Example CPU"))
    assert agenda.Round(read_workload(source), [], ExecutionOptions()).task(known_backends()[backend]).startswith(task)
