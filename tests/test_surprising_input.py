"""Input on which a reader could plausibly give another answer than the one its author means."""

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import CUGate, MCMTGate, PauliEvolutionGate
from qiskit.quantum_info import PauliList, SparsePauliOp, Statevector, random_unitary

import qlockstep as ql

HEADER = 'OPENQASM 3; include "stdgates.inc"; qubit[2] q; x q[0];'


def controlled_evolution():
    evolution = QuantumCircuit(1)
    evolution.append(PauliEvolutionGate(SparsePauliOp(["X", "Z"]), 1.0), [0])
    return evolution.to_gate().control(1, annotated=False)


@pytest.mark.filterwarnings("ignore:Passing a controlled gate to MCMT")
@pytest.mark.parametrize("make", [controlled_evolution, lambda: MCMTGate(CUGate(0.1, 0.2, 0.3, 0.4), 1, 2)])
def test_a_controlled_gate_whose_definition_differs_from_its_base(make):
    gate = make()
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.ry(1, circuit.qubits)
    for _ in range(2):
        circuit.append(gate, circuit.qubits)
    assert np.allclose(ql.run(circuit, statevector=True).statevector, Statevector(circuit), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("bit[2] c; if (false) c = measure q;", "00"),
        ('output bit[2] c; c = "10";', "10"),
        ("bit[3] c; for int i in [0:-1] c[i] = measure q[i];", "000"),
        ("bit[3] c;", "01"),
    ],
)
def test_keys_hold_clbits_even_if_no_measurement_is_reached(text, key):
    assert ql.run(HEADER + text, shots=2).counts == {key: 2}


def test_a_qiskit_loop_of_no_turns_still_counts_clbits():
    circuit = QuantumCircuit(1, 2)
    circuit.x(0)
    with circuit.for_loop(range(0)):
        circuit.measure(0, 0)
    assert ql.run(circuit, shots=2).counts == {"00": 2}


@pytest.mark.parametrize(
    ("text", "reason"), [("measure q;", "no outcome"), ("angle[16] a = pi; rx(a * (1/2)) q;", "division")]
)
def test_what_would_be_meaningless_is_refused(text, reason):
    with pytest.raises(ql.QlockstepError, match=reason):
        ql.run(HEADER + text, shots=2)


@pytest.mark.parametrize("observables", [PauliList(["IZ", "ZI"]), np.array(["IZ", "ZI"]), np.array("IZ")])
def test_other_containers_of_observables(observables):
    assert ql.run(HEADER, observables=observables).expectations.tolist() == [-1, 1][: observables.size]


def test_a_set_of_observables_is_refused():
    with pytest.raises(ql.QlockstepError, match="no order"):
        ql.run(HEADER, observables={"IZ", "ZI"})


def test_a_fault_in_the_last_column_of_a_wide_matrix():
    circuit = QuantumCircuit(7)
    circuit.unitary(random_unitary(128, seed=1), range(7))
    assert ql.plan(circuit).regions
    circuit.data[0].operation.params[0][:, -1] *= 1.001
    with pytest.raises(ql.QlockstepError, match="not unitary"):
        ql.plan(circuit)
