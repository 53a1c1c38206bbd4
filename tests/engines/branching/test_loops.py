import branch_oracle
import numpy as np
import pytest
from qiskit import QuantumCircuit
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.errors import EndlessLoopError

MAX_TURNS = "qlockstep.engines.branching.loops.MAX_TURNS"
# The reader works out a loop on clbits that it knows. After this they are 0, but only the engine can tell.
MEASURE_ZEROS = "c = measure q[0:1];"


@pytest.mark.parametrize("precision", ["double", "single"])
@pytest.mark.parametrize(
    "loop",
    [
        "while (!c[0]) { rx(0.1) q[1]; }",
        "while (!c[0]) { }",
        "while (c != 3) { h q[1]; c[0] = measure q[1]; }",
        "while (!c[0]) { h q[1]; c[1] = measure q[1]; }",
        "while (true) { rx(0.1) q[1]; if (c[0]) { break; } }",
        "while (!c[0]) { h q[1]; c[1] = measure q[1]; c[0] = measure q[0]; }",
        "while (!c[0]) { rx(0.1) q[1]; reset q[0]; c[0] = measure q[0]; }",
        "while (!c[0]) { h q[0]; h q[0]; c[0] = measure q[0]; }",
        "while (!c[0]) { rz(0.3) q[0]; t q[1]; h q[2]; c[0] = measure q[0]; }",
        "while (!c[0]) { z q[0]; c[1] = !c[1]; c[0] = measure q[0]; }",
    ],
)
def test_an_endless_loop_is_reported_after_a_few_turns(loop, precision, monkeypatch):
    monkeypatch.setattr(MAX_TURNS, 40)
    with pytest.raises(EndlessLoopError, match="never ends") as caught:
        ql.run(qasm3(MEASURE_ZEROS + "h q[1:11];" + loop, qubits=12), shots=10, precision=precision, seed=0)
    assert caught.value.line == 2


def test_other_endless_loops_reach_the_limit(monkeypatch):
    monkeypatch.setattr(MAX_TURNS, 50)
    with pytest.raises(EndlessLoopError, match="50 turns"):
        ql.run(qasm3("while (!c[0]) { z q[0]; h q[1]; reset q[1]; c[0] = measure q[0]; }"), shots=10)


def test_an_endless_loop_that_no_branch_enters_is_harmless():
    assert ql.run(qasm3("c[0] = measure q[0]; while (c[0]) { x q[1]; }"), shots=3).counts == {"00": 3}


@pytest.mark.parametrize(
    ("body", "key"),
    [
        ("x q[0]; while (!c[0]) { c[0] = measure q[0]; }", "01"),
        ("x q[0]; c[0] = true; while (c[0]) { c[0] = measure q[0]; reset q[0]; }", "00"),
        ("x q[0]; c[0] = true; while (true) { if (!c[0]) { break; } c[0] = measure q[0]; reset q[0]; }", "00"),
    ],
)
def test_loops_that_end_on_an_undriven_qubit(body, key):
    assert ql.run(qasm3(MEASURE_ZEROS + body), shots=3).counts == {key: 3}


@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_loop_that_counts_in_its_qubits_is_not_endless(precision):
    circuit = QuantumCircuit(7, 1)
    with circuit.while_loop((circuit.clbits[0], 0)):
        for target in range(6, 0, -1):
            circuit.mcx(list(range(target)), target)
        circuit.x(0)
        circuit.measure(6, 0)
    assert abs(ql.run(circuit, statevector=True, precision=precision).statevector[64]) == pytest.approx(1)


def test_repeat_until_success_agrees_with_the_oracle():
    circuit = QuantumCircuit(2, 2)
    with circuit.while_loop((circuit.clbits[0], 0)):
        circuit.reset(0)
        circuit.ry(1.1, 0)
        circuit.rx(0.4, 1)
        circuit.cry(0.5, 1, 0)
        circuit.measure(0, 0)
    circuit.measure(1, 1)
    observables = ["ZI", "YI", "IZ"]
    result = ql.run(circuit, shots=50_000, observables=observables, seed=2)
    np.testing.assert_allclose(result.expectations, branch_oracle.expectations(circuit, observables), atol=1e-12)
    branch_oracle.assert_sampled_from(result.counts, branch_oracle.distribution(circuit))


def test_a_rare_success_comes_in_the_end():
    assert ql.run(qasm3("while (!c[0]) { ry(0.1) q[0]; c[0] = measure q[0]; }"), shots=20, seed=0).counts == {"01": 20}
