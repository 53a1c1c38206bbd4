import pytest
from bench_samples import lopsided
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.library import QFTGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Statevector

from qlockstep.bench.circuits import lowered
from qlockstep.bench.families import GROUPS
from qlockstep.bench.sources import read_workload


@pytest.mark.parametrize("basis", [(), ("unitary",), ("h", "rz", "ccx")])
@pytest.mark.parametrize("seed", range(3))
def test_lowering_keeps_the_operator(basis, seed):
    circuit, rebuilt = random_circuit(4, 6, seed=seed), QuantumCircuit(4)
    circuit.append(QFTGate(3), [2, 0, 3])
    for gate in lowered(circuit, basis, range(4)):
        assert gate.name in (*basis, "u", "cx")
        rebuilt.unitary(gate.matrix, gate.qubits)
    assert Operator(rebuilt).equiv(Operator(circuit))


@pytest.mark.parametrize("family", [*GROUPS["standard"], *GROUPS["others"]])
def test_a_family_is_repeatable_and_shows_a_mirrored_bit_order(family):
    workload = read_workload(f"{family}:8")
    assert workload.info == read_workload(f"{family}:8").info
    state = Statevector(workload.circuit)
    assert abs(state.inner(state.reverse_qargs())) < 0.99


@pytest.mark.parametrize("source", ["boson_sampling:5", "rabi:3", "blockade:4"])
def test_known_answers_add_up_to_one(source):
    assert sum(read_workload(source).known().probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize("writer", [qasm2, qasm3])
def test_the_hash_follows_the_gates_and_not_the_file(writer, tmp_path):
    circuit, file = lopsided(), tmp_path / "saved.qasm"
    file.write_text(writer.dumps(circuit), encoding="utf-8-sig", newline="\r\n")
    assert read_workload(file).info.sha256 == read_workload(circuit).info.sha256
    circuit.rz(1e-9, 0)
    assert read_workload(file).info.sha256 != read_workload(circuit).info.sha256


def test_a_gate_after_a_measurement_makes_a_circuit_dynamic():
    circuit = lopsided().measure_all(inplace=False)
    assert read_workload(circuit).info.kind == "gates"
    circuit.h(0)
    assert read_workload(circuit).info.kind == "dynamic"


def test_a_file_keeps_its_own_meaning_of_a_well_known_name():
    text = 'include "qelib1.inc"; gate swap a, b { x b; } qreg q[2]; swap q[0], q[1]; sx q[0]; sx q[0]; // gate sx'
    assert Statevector(read_workload(text).circuit).equiv(Statevector.from_label("11"))
