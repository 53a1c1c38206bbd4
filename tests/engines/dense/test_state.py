import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector, random_statevector
from sample_circuits import layered

import qlockstep as ql

pytestmark = pytest.mark.usefixtures("on_both_paths")


@pytest.mark.parametrize("active", [[], [9], [0, 1, 2], [1, 4, 5, 8], [9, 2, 7, 0, 3, 6, 5], list(range(10))])
@pytest.mark.parametrize(("precision", "dtype", "tolerance"), [("double", "c16", 1e-13), ("single", "c8", 1e-6)])
def test_the_statevector_has_idle_qubits_and_global_phase(active, precision, dtype, tolerance):
    circuit = QuantumCircuit(10, global_phase=1.0).compose(layered(len(active), 3), active)
    expected = Statevector(circuit).data
    circuit.measure_all()
    state = ql.run(circuit, statevector=True, precision=precision).statevector
    assert state.dtype == dtype
    np.testing.assert_allclose(state, expected, atol=tolerance)


def test_initialize_beside_other_qubits():
    circuit = QuantumCircuit(6)
    circuit.ry(0.4, 2)
    circuit.initialize(random_statevector(8, seed=1), [5, 0, 3])
    circuit.cx(5, 2)
    np.testing.assert_allclose(ql.run(circuit, statevector=True).statevector, Statevector(circuit).data, atol=1e-13)


def test_a_circuit_with_no_qubits():
    result = ql.run(QuantumCircuit(global_phase=np.pi / 2), statevector=True, shots=2)
    np.testing.assert_allclose(result.statevector, [1j], atol=1e-15)
    assert result.counts == {"": 2}
