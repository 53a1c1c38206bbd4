"""Gradients of pure states against Qiskit's, in lanes and in tiles."""

import numpy as np
import pytest
from gradient_circuits import (
    WITH_ANGLES,
    by_differences,
    by_shifts,
    ladder,
    pure,
    random_circuit,
    random_sums,
    some_values,
)
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, Gate, Parameter, ParameterVector, PowerModifier, library
from qiskit.quantum_info import SparsePauliOp, Statevector, random_statevector
from qiskit.synthesis import SuzukiTrotter
from scipy.linalg import expm

import qlockstep as ql
from qlockstep.engines.lanes import limits

A, B = ParameterVector("p", 2)


def _check(circuit, values, expected, observables, tolerance=1e-10, **request):
    """On the path of small states, on that of large ones, and on a density matrix."""
    for most_qubits, engine in ((limits.MAX_QUBITS, "auto"), (-1, "auto"), (-1, "density")):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(limits, "MAX_QUBITS", most_qubits)
            call = {"parameters": values, "observables": observables, "engine": engine, **request}
            result = ql.run(circuit, gradients=True, **call)
            np.testing.assert_allclose(result.gradients, expected, rtol=0, atol=tolerance, err_msg=engine)
            np.testing.assert_allclose(result.expectations, ql.run(circuit, **call).expectations, rtol=0, atol=1e-12)


def _amid_others(gate, qubits=None):
    circuit = QuantumCircuit(qubits or max(gate.num_qubits, 2))
    for qubit in range(circuit.num_qubits):
        circuit.u(0.7 + qubit, 0.4, 1.1 * qubit, qubit)
    circuit.append(gate, range(gate.num_qubits))
    circuit.cx(1, 0)
    return circuit


def _check_by_differences(circuit, values, oracle=None, **request):
    observables = random_sums(1, circuit.num_qubits, terms=12)
    expected = by_differences(oracle(observables) if oracle else pure(circuit, observables), np.array(values))
    assert np.abs(expected).max() > 1e-3
    _check(circuit, values, expected, observables, 1e-7, **request)


@pytest.mark.parametrize("angles", ["zero", "quarter turns", "random"])
@pytest.mark.parametrize(("seed", "qubits"), [(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 7)])
def test_random_circuits_match_shifts_and_differences(seed, qubits, angles):
    circuit, observables = random_circuit(seed, qubits, 10), random_sums(seed, qubits)
    values = some_values(circuit, seed)
    values = {"zero": 0 * values, "quarter turns": np.round(values) * np.pi / 2, "random": values}[angles]
    _check(circuit, values, by_shifts(pure(circuit, observables), values), observables)
    if angles == "random":
        _check(circuit, values, by_differences(pure(circuit, observables), values), observables, 1e-6)


@pytest.mark.parametrize("gate", WITH_ANGLES, ids=lambda gate: gate.name)
def test_every_standard_gate_alone_and_under_controls(gate):
    gate = gate.base_class(*ParameterVector("t", len(gate.params)))
    circuit = _amid_others(gate, 6)
    for controls, state in ((1, 0), (6 - gate.num_qubits, 0b110 % (1 << 6 - gate.num_qubits))):
        controlled = gate.control(controls, ctrl_state=state, annotated=True)
        circuit.append(controlled, range(6)[::-1][: controlled.num_qubits])
    _check_by_differences(circuit, some_values(circuit))


@pytest.mark.parametrize("qubits", [9, 13, 17, 19])
@pytest.mark.parametrize("wakes_late", [False, True])
def test_wider_states_match_differences_along_a_random_direction(qubits, wakes_late):
    circuit = ladder(qubits, 1 if wakes_late else 3)
    for _ in range(3 if wakes_late else 0):
        circuit.cx(range(qubits - 1), range(1, qubits))
        circuit.u(A, B, 1, range(qubits))
    for qubit in range(0 if wakes_late else qubits):
        circuit.rzz(A * B, qubit, (qubit + 5) % qubits)
        circuit.cry(B, qubit, (qubit + 1) % qubits)
    local = [(letters, [q, (q + 1) % qubits], 1 / (q + 1)) for q in range(qubits) for letters in ("XY", "ZZ")]
    observables = [SparsePauliOp.from_sparse_list(local, qubits), *random_sums(0, qubits, 1)]
    values, direction = some_values(circuit), some_values(circuit, 1) / 10
    compiled = ql.compile(circuit)
    gradients = compiled.run(parameters=values, observables=observables, gradients=True).gradients
    along = by_differences(
        lambda at: compiled.run(parameters=values + at * direction, observables=observables).expectations, np.zeros(1)
    )
    assert np.abs(along).max() > 1e-6
    np.testing.assert_allclose(gradients @ direction, along[:, 0], rtol=0, atol=1e-9)
    single = compiled.run(parameters=values, observables=observables, gradients=True, precision="single")
    np.testing.assert_allclose(single.gradients, gradients, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "expression",
    [
        *(2 * A - B, A * B, A / B, -A, A**2, A**B, 2**A, 1 / A, A + 1, (A - B) * A / 3, abs(A - B), A.conjugate()),
        *(abs(A - 3) ** 0.5, abs(A**3 - B**-2)),
        *(getattr(A * B, name)() for name in ("sin", "cos", "tan", "arcsin", "arccos", "arctan", "exp", "log")),
    ],
    ids=str,
)
def test_expressions_go_by_the_chain_rule(expression):
    circuit = _amid_others(library.CRXGate(expression))
    circuit.ry(A, 0)
    circuit.rzz(B, 0, 1)
    _check_by_differences(circuit, [0.6, 0.9])


def _definition():
    inner = QuantumCircuit(2, global_phase=A)
    inner.rx(A * 2, 0)
    inner.cp(A - B, 0, 1)
    return inner


class _OwnGate(Gate):
    def __init__(self, angle):
        super().__init__("own", 1, [angle])

    def _define(self):
        self.definition = QuantumCircuit(1)
        self.definition.ry(self.params[0] / 3, 0)


@pytest.mark.parametrize(
    "gate",
    [
        _definition().to_gate(),
        _definition().to_instruction(),
        _definition().to_gate().inverse(),
        _definition().to_gate().control(1, annotated=False),
        _definition().to_gate().control(2, annotated=True),
        AnnotatedOperation(_definition().to_gate(), PowerModifier(-2)),
        AnnotatedOperation(library.RYGate(A), PowerModifier(3)),
        AnnotatedOperation(library.RYGate(A), PowerModifier(0.5)),
        library.MCPhaseGate(A, 6, ctrl_state=0b101101),
        library.MCMTGate(library.RXGate(A), 2, 2),
        library.PauliProductRotationGate(SparsePauliOp("XYZ").paulis[0], A),
        _OwnGate(A),
    ],
    ids=lambda gate: gate.name,
)
@pytest.mark.parametrize("value", [0.0, 0.8])
def test_gates_inside_definitions_and_modifiers(gate, value):
    circuit = _amid_others(gate)
    _check_by_differences(circuit, [value] * circuit.num_parameters)


def test_a_loop_may_count_in_an_angle():
    circuit, unrolled, turn = _amid_others(library.HGate()), _amid_others(library.HGate()), Parameter("turn")
    with circuit.for_loop(range(1, 4), turn):
        circuit.crx(A * turn, 0, 1)
        circuit.h(0)
    for number in range(1, 4):
        unrolled.crx(A * number, 0, 1)
        unrolled.h(0)
    _check_by_differences(circuit, [0.3], lambda observables: pure(unrolled, observables))


@pytest.mark.parametrize("time", [0.0, 0.7])
@pytest.mark.parametrize(
    "labels", [["XYZIX"], ["XXYYI", "YYXXI", "XYXYI", "IIIII"], ["XXI", "IZZ", "YIY"], ["XXIIIZ", "IZZYII", "IIIXXX"]]
)
def test_evolutions_are_differentiated_exactly(labels, time):
    hamiltonian = SparsePauliOp(labels, np.linspace(0.4, 1.3, len(labels)))
    circuit, width = _amid_others(library.PauliEvolutionGate(hamiltonian, 2 * A)), hamiltonian.num_qubits
    start = Statevector(QuantumCircuit.from_instructions(circuit.data[:width], qubits=circuit.qubits))

    def oracle(observables):
        def expectations(values):
            state = start.evolve(expm(-2j * values[0] * hamiltonian.to_matrix())).evolve(library.CXGate(), [1, 0])
            return np.array([state.expectation_value(it) for it in observables])

        return expectations

    _check_by_differences(circuit, [time], oracle)


def test_a_product_formula_is_differentiated_as_it_runs():
    gate = library.PauliEvolutionGate(SparsePauliOp(["XXI", "IZZ", "YIY"]), A, synthesis=SuzukiTrotter(2))
    circuit = _amid_others(gate)
    _check_by_differences(circuit, [0.9], lambda them: pure(circuit.decompose(), them), evolution="formula")


def test_prepared_and_initial_states():
    circuit, start = QuantumCircuit(4), random_statevector(16, seed=1)
    circuit.ry(A, 0)
    circuit.initialize(random_statevector(4, seed=2), [2, 1])
    circuit.rx(B, 1)
    circuit.cx([0, 1, 2], [1, 2, 3])
    _check_by_differences(circuit, [0.4, 0.5])
    whole = QuantumCircuit(4)
    whole.prepare_state(start)
    _check_by_differences(
        ladder(4, 1), [0.3] * 8, lambda them: pure(whole.compose(ladder(4, 1)), them), initial_state=start
    )


def test_weights_may_be_complex_huge_or_tiny():
    circuit, values = ladder(3, 2), np.linspace(0, 1, 12)
    own = SparsePauliOp(["XZI", "YYZ", "III", "XZI"], [1 + 2j, -0.5j, 3, 1])
    expected = by_shifts(pure(circuit, [own]), values)
    _check(circuit, values, expected, [own])
    for scale in (1e200, 1e-200):
        scaled = SparsePauliOp(own.paulis, own.coeffs * scale)
        call = {"parameters": values, "observables": [scaled], "engine": "density", "precision": "single"}
        np.testing.assert_allclose(ql.run(circuit, gradients=True, **call).gradients / scale, expected, atol=1e-5)


def test_parameters_without_effect_have_zero_columns():
    circuit = QuantumCircuit(2, global_phase=A.sign())
    circuit.rx(B, 0)
    result = ql.run(circuit, parameters={"p": [1, 0.5]}, observables=["IZ", "XI", "II"], gradients=True)
    np.testing.assert_allclose(result.gradients, [[0, -np.sin(0.5)], [0, 0], [0, 0]], atol=1e-15)
    assert result.parameter_names == ("p[0]", "p[1]")
    assert ql.run(QuantumCircuit(1), observables=["Z", "X"], gradients=True).gradients.shape == (2, 0)
    assert ql.run(circuit, parameters=[1, 2], observables="ZZ").gradients is None
