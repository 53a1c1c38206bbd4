"""A reset that comes before all else on its qubit."""

import json

import numpy as np
import pytest
from mbqc_samples import distance, random_state
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.quantum_info import Statevector

from qlockstep import QlockstepError
from qlockstep.mbqc import MBQCPattern, compile_circuit, sample, simulate


def entangling(before=lambda circuit: None):
    circuit = QuantumCircuit(3, 1)
    before(circuit)
    circuit.ry(0.4, 0), circuit.cx(0, 1), circuit.rx(0.9, 2), circuit.cx(2, 1)
    return circuit


@pytest.mark.parametrize("form", [lambda circuit: circuit, qasm2.dumps, qasm3.dumps], ids=["qiskit", "qasm2", "qasm3"])
def test_leading_resets_take_no_rounds(form):
    pattern = compile_circuit(form(entangling(lambda it: (it.reset([0, 1]), it.barrier(), it.reset(0)))))
    assert pattern == compile_circuit(form(entangling()))
    assert pattern.fixed_inputs == "*00"
    assert distance(simulate(pattern, 1).statevector, Statevector(entangling())) < 1e-12


def test_a_reset_may_follow_the_use_of_other_qubits():
    text = "qubit[3] q; bit[2] c; U(pi, 0, pi) q[0]; c[0] = measure q[0]; reset q[1]; c[1] = measure q[1];"
    assert sample(compile_circuit(text), 5) == {"01": 5}


@pytest.mark.parametrize(
    ("state", "qubits"), [("r1", [2, 0]), (2, [2, 0]), ([0.6, 0.8j], [2]), ([0.6, 0, 0, 0.8j], [2, 0])]
)
def test_initialize_on_fresh_qubits(state, qubits):
    circuit = entangling(lambda it: it.initialize(state, qubits))
    for source in circuit, circuit.decompose(), QuantumCircuit(3, 1).compose(circuit, wrap=True):
        pattern = compile_circuit(source)
        assert distance(simulate(pattern, 1).statevector, Statevector(circuit)) < 1e-12
        with pytest.raises(QlockstepError, match="row 2 must start in"):
            simulate(pattern, 1, "100")


@pytest.mark.parametrize(
    "before",
    [
        lambda it: (it.reset(1), it.h(1), it.reset(1)),
        lambda it: (it.cx(1, 0), it.reset(1)),
        lambda it: (it.measure(1, 0), it.reset(1)),
        lambda it: (it.h(1), it.initialize("0", 1)),
        lambda it: (it.initialize([0.6, 0, 0, 0.8], [0, 1]), it.reset(1)),
    ],
)
def test_a_later_reset_is_refused(before):
    circuit = QuantumCircuit(2, 1)
    before(circuit)
    with pytest.raises(QlockstepError, match=r"resets qubit 1 after it is used.*fresh qubit"):
        compile_circuit(circuit)


@pytest.mark.parametrize(("for_hardware", "right", "wrong"), [(False, "0", "+"), (True, "+", "0")])
def test_only_the_reset_rows_have_a_fixed_input(for_hardware, right, wrong):
    circuit = entangling(lambda it: it.reset(1))
    pattern = MBQCPattern.from_json(compile_circuit(circuit, for_hardware=for_hardware).to_json())
    lower, upper = (Statevector(random_state(1, np.random.default_rng(seed))) for seed in (1, 2))
    state = upper ^ Statevector.from_label(right) ^ lower
    turned = QuantumCircuit(3)
    if for_hardware:
        turned.h(range(3))
    assert distance(simulate(pattern, 1, state.data).statevector, state.evolve(turned).evolve(circuit)) < 1e-12
    assert sum(sample(pattern, 5, initial_state=f"1{right}r").values()) == 5
    for other in f"0{wrong}0", (upper ^ Statevector.from_label(wrong) ^ lower).data:
        with pytest.raises(QlockstepError, match="resetting qubit 1"):
            sample(pattern, 5, initial_state=other)


def test_only_a_pattern_with_fixed_inputs_needs_version_2():
    assert json.loads(compile_circuit(entangling()).to_json())["version"] == 1
    stored = json.loads(compile_circuit(entangling(lambda it: it.reset(2))).to_json())
    assert (stored["version"], stored["fixed_inputs"]) == (2, "0**")
