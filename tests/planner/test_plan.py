import json

import pytest
from qiskit import QuantumCircuit
from sample_circuits import layered, with_feedback

import qlockstep as ql
from qlockstep.kernels import _native


def test_a_plan_describes_the_job():
    circuit = QuantumCircuit(8).compose(layered(3, 2), [6, 1, 4])
    plan = ql.plan(circuit, shots=10, precision="single", threads=3)
    (region,) = plan.regions
    assert (plan.strategy, region.qubits, region.engine, region.backend) == ("direct", (1, 4, 6), "dense", "cpu")
    for part in (
        "engine=dense backend=cpu",
        f"simd={plan.simd}",
        "threads=3",
        "precision=single",
        "passes=",
        "memory=",
    ):
        assert part in str(plan)
    assert json.loads(json.dumps(plan.to_dict())) == plan.to_dict()


def test_a_run_follows_its_plan():
    circuit = with_feedback(8, 2)
    assert ql.run(circuit, shots=10).plan == ql.plan(circuit, shots=10)


def test_planning_allocates_no_state(monkeypatch):
    monkeypatch.setattr(_native, "zero_state", lambda *_: pytest.fail("allocated a state"))
    shallow, deep = (ql.plan(layered(36, layers), statevector=True, memory_limit=2**41) for layers in (4, 16))
    assert shallow.memory_bytes >= 2**40
    assert 0 < shallow.regions[0].passes < deep.regions[0].passes
    assert 0 < shallow.regions[0].work < deep.regions[0].work
