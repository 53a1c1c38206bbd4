"""A GPU that is listed but cannot be opened, as in a forked worker or beside a process that holds it alone."""

import pytest
from emulation.stand_in import CudaError
from qiskit import QuantumCircuit

import qlockstep as ql


def test_it_is_planned_around_unless_it_is_asked_for(emulated_gpu):
    def refuse():
        raise CudaError(46, "the device is busy")

    emulated_gpu.runtime.memGetInfo = refuse
    circuit = QuantumCircuit(22)
    for _ in range(30):
        circuit.rx(0.3, range(22))
        circuit.cz(range(21), range(1, 22))
    assert "the device is busy" in ql.doctor()
    plan = ql.plan(circuit, shots=1)
    assert plan.regions[0].backend == "cpu"
    assert "the device is busy" in str(plan)
    with pytest.raises(ql.QlockstepError, match="the device is busy"):
        ql.plan(circuit, shots=1, backend="cuda")
