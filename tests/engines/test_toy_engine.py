"""A whole engine, plugged in by one entry of the list. It runs circuits of X gates under any controls, at any width."""

from functools import partial

import numpy as np
import pytest
from conformance import Case, check_conformance
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

import qlockstep as ql
from qlockstep.circuit.gates import GateKind
from qlockstep.circuit.model import Gates, Measure
from qlockstep.engines.interface import Answers, Cost, Engine, Job, Memory, Offer, Refusal
from qlockstep.engines.registry import ENGINES


class BitsJob(Job):
    def memory(self, backend):
        return Memory(state=len(self.qubits)) if backend == "cpu" else None

    def cost(self):
        return Cost(passes=1, work=self.task.used.gates)

    def run(self, angle_sets, seeds, where, progress):
        task, ones, clbits = self.task, set(), {}
        for instruction in task.circuit.body:
            if isinstance(instruction, Measure):
                clbits[instruction.clbit] = instruction.qubit in ones
                continue
            for gate in instruction.gates:
                if gate.kind == GateKind.X and ones.issuperset(gate.controls) and ones.isdisjoint(gate.open_controls):
                    ones ^= set(gate.targets)
        key = " ".join("".join("01"[clbits.get(clbit, 0)] for clbit in group) for group in task.circuit.key_groups)
        state = sum(1 << qubit for qubit in ones)
        means = [0.0 if x else (-1.0) ** (z & state).bit_count() for x, z in task.products]
        return [Answers({key: task.shots} if task.shots else None, means)]


class BitsEngine(Engine):
    name = "bits"
    needs_values = False
    work_unit = "flips"
    offers = 0

    def offer(self, task, work_to_beat):
        self.offers += 1
        if task.statevector or not task.used.kinds <= {Gates, Measure}:
            return Refusal("it only counts and averages, after plain gates")
        gates = [gate for run in task.circuit.body if isinstance(run, Gates) for gate in run.gates]
        if any(gate.kind not in (GateKind.X, GateKind.PHASE) for gate in gates):
            return Refusal("a gate makes a superposition")
        return Offer(len(gates), partial(BitsJob, task))


@pytest.fixture
def toy():
    ENGINES.append(engine := BitsEngine())
    yield engine
    ENGINES.remove(engine)


def carries(width):
    """Sets qubit 0, qubit 1 and then each that follows two ones, but for the last."""
    circuit = QuantumCircuit(width)
    circuit.x([0, 1])
    for qubit in range(width - 3):
        circuit.ccx(qubit, qubit + 1, qubit + 2)
    circuit.ccx(0, 1, width - 1, ctrl_state=2)
    return circuit


def test_run_and_plan_take_it_where_it_offers_the_least_work(toy):
    result = ql.run(carries(80), shots=7, observables=["Z" * 80, "X" * 80])
    assert (result.counts, result.expectations.tolist()) == ({"0" + "1" * 79: 7}, [-1, 0])
    for plan in (result.plan, ql.plan(carries(80), shots=7)):
        assert [(region.engine, region.backend) for region in plan.regions] == [("bits", "cpu")]
        assert "work=80 flips" in str(plan)


def test_a_sweep_asks_it_once(toy):
    circuit = carries(80)
    circuit.p(Parameter("a"), 0)
    compiled = ql.compile(circuit)
    results = compiled.sweep(np.linspace(0.1, 1, 9).reshape(9, 1), observables="Z" * 80)
    assert [(result.plan.regions[0].engine, *result.expectations) for result in results] == [("bits", -1)] * 9
    assert toy.offers == 1


def test_its_refusal_reaches_the_plan_and_the_error(toy):
    circuit = carries(5)
    circuit.h(0)
    assert "bits: a gate makes a superposition" in ql.plan(circuit, shots=1).regions[0].reasons
    with pytest.raises(ql.QlockstepError, match="bits engine cannot run this job: a gate makes a superposition"):
        ql.run(circuit, shots=1, engine="bits")


def test_it_is_not_put_on_a_gpu(toy, emulated_gpu):
    with pytest.raises(ql.QlockstepError, match="bits engine runs this on the CPU only"):
        ql.run(carries(80), shots=1, backend="cuda", engine="bits")
    with pytest.warns(UserWarning, match="bits engine runs this on the CPU only"):
        result = ql.run(carries(80), shots=1, backend="cuda")
    assert (result.counts, result.plan.regions[0].backend) == (ql.run(carries(80), shots=1).counts, "cpu")


def test_it_conforms(toy):
    request = {"shots": 50, "observables": ["ZZIZZ", "IIXII", "ZIIIZ"], "precision": "double"}
    assert check_conformance("bits", Case("carries", carries(5), request))
