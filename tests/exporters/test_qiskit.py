"""Random circuits through both of Qiskit's exporters."""

import numpy as np
import pytest
from branch_oracle import distribution
from exporters.comparison import assert_same_distribution, assert_same_ray
from exporters.writers.cases import WIDTH, amplitudes, angles, batches, pick, qubits, unitary
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3
from qiskit.circuit import Gate, library
from qiskit.quantum_info import Pauli, SparsePauliOp, Statevector

EXPORTERS = pytest.mark.parametrize("exporter", [qasm2, qasm3], ids=["2", "3"])


def standard_gates(rng):
    gates = library.get_standard_gate_name_mapping().values()
    return [it.base_class(*angles(rng, len(it.params))) for it in gates if isinstance(it, Gate) and it.num_qubits]


def library_gates(rng):
    (turn,) = angles(rng, 1)
    return [
        *(library.UnitaryGate(unitary(rng, width)) for width in (1, 2, 3)),
        *(library.MCXGate(controls, ctrl_state=1) for controls in (1, 2, 3, 4)),
        *(gate.control(2, annotated=False) for gate in (library.HGate(), library.RYGate(turn), library.SwapGate())),
        library.C3XGate(),
        library.C4XGate(),
        library.MCPhaseGate(turn, 3),
        library.MCMTGate(library.ZGate(), 2, 2),
        library.PermutationGate([2, 0, 1]),
        library.PauliEvolutionGate(SparsePauliOp(["XX", "YY"], [0.3, 1.1]), turn),
        library.PauliProductRotationGate(Pauli("XZY"), turn),
        library.QFTGate(3),
        library.RVGate(*angles(rng, 3)),
        library.HalfAdderGate(2),
        library.PauliGate("".join(rng.choice(list("IXYZ"), 3))),
        library.StatePreparation(amplitudes(rng, 2)),
    ]


def gates_of_version_2(rng):
    """For version 3, Qiskit refuses these."""
    return [
        library.DiagonalGate(np.exp(1j * np.array(angles(rng, 4)))),
        library.UCRYGate(angles(rng, 4)),
    ]


def lopsided(rng, *registers):
    circuit = QuantumCircuit(QuantumRegister(2, "left"), QuantumRegister(WIDTH - 2, "right"), *registers)
    for qubit in range(WIDTH):
        circuit.u(*angles(rng, 3), qubit)
    circuit.cx(*qubits(rng, 2))
    return circuit


@EXPORTERS
@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_states(exporter):
    rng = np.random.default_rng(1)
    gates = standard_gates(rng) + library_gates(rng) + gates_of_version_2(rng) * (exporter is qasm2)
    for batch in batches(rng, gates):
        circuit = lopsided(rng)
        circuit.barrier()
        circuit.delay(int(rng.integers(100)), qubits(rng, 2))
        for gate in batch:
            place(rng, circuit, gate)
        assert_same_ray(exporter.dumps(circuit), Statevector(circuit).data)


@EXPORTERS
def test_distributions(exporter):
    rng = np.random.default_rng(2)
    for batch in batches(rng, standard_gates(rng)):
        mid, out = ClassicalRegister(2, "mid"), ClassicalRegister(3, "out")
        circuit = lopsided(rng, mid, out)
        circuit.measure(qubits(rng, 2), mid)
        circuit.reset(qubits(rng, 1))
        for gate in batch:
            control_flow = if_equal if exporter is qasm2 else pick(rng, [if_equal, if_else, switch, for_loop])
            control_flow(rng, circuit, mid, gate)
        circuit.measure(qubits(rng, 3), out)
        assert_same_distribution(exporter.dumps(circuit), distribution(circuit))


def if_equal(rng, circuit, register, gate):
    with circuit.if_test((register, int(rng.integers(4)))):
        place(rng, circuit, gate)


def if_else(rng, circuit, register, gate):
    with circuit.if_test((pick(rng, register[:]), 1)) as otherwise:
        place(rng, circuit, gate)
    with otherwise:
        circuit.measure(qubits(rng, 1), register[0])


def switch(rng, circuit, register, gate):
    with circuit.switch(register) as case:
        for values in [(0, 3), (1,), (case.DEFAULT,)]:
            with case(*values):
                place(rng, circuit, gate)


def for_loop(rng, circuit, register, gate):
    with circuit.for_loop(range(2)):
        place(rng, circuit, gate)
        with circuit.if_test((register[1], 1)):
            circuit.break_loop()


def place(rng, circuit, gate):
    circuit.append(gate, qubits(rng, gate.num_qubits))
