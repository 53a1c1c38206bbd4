"""PauliEvolutionGate against SciPy's sparse exponential, and its product formulas against Qiskit."""

import warnings

import numpy as np
import pytest
from noisy_circuits import damping_model
from qiskit import QuantumCircuit
from qiskit.circuit import AnnotatedOperation, ControlModifier, InverseModifier, Parameter, PowerModifier
from qiskit.circuit.library import PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import SparsePauliOp, Statevector, random_statevector
from qiskit.synthesis import LieTrotter, MatrixExponential, QDrift, SuzukiTrotter
from scipy.linalg import expm
from scipy.sparse.linalg import expm_multiply

import qlockstep as ql
from qlockstep.interop.qiskit import Estimator
from qlockstep.kernels import _native


def random_sum(seed, width, terms=14):
    """Local and global strings, and some that share an X mask."""
    rng = np.random.default_rng(seed)
    labels = [rng.choice(list("IXYZ"), width, p=[0.7, 0.1, 0.1, 0.1] if index % 3 else None) for index in range(terms)]
    twins = [[{"X": "Y", "I": "Z"}.get(it, it) if rng.random() < 0.5 else it for it in label] for label in labels[:4]]
    return SparsePauliOp(list(map("".join, labels + twins)), rng.normal(size=terms + 4))


def heisenberg(width):
    pairs = [(letter * 2, [qubit, qubit + 1], 0.5) for qubit in range(width - 1) for letter in "XYZ"]
    return SparsePauliOp.from_sparse_list([*pairs, ("Y", [0], 0.3)], width)


def evolving(operator, time, width=None, qubits=None, **options):
    circuit = QuantumCircuit(width or operator.num_qubits)
    circuit.ry(0.9, range(0, circuit.num_qubits, 2))
    circuit.append(PauliEvolutionGate(operator, time, **options), qubits or range(operator.num_qubits))
    return circuit


def expected(operator, time, width=None, qubits=None):
    start = QuantumCircuit(width or operator.num_qubits)
    start.ry(0.9, range(0, start.num_qubits, 2))
    placed = operator.apply_layout(qubits, start.num_qubits)
    return expm_multiply(-1j * time * placed.to_matrix(sparse=True).tocsc(), Statevector(start).data)


@pytest.mark.parametrize("width", [1, 2, 5, 6, 7, 11, 13])
@pytest.mark.parametrize("time", [1e-9, -0.8, 25.0])
def test_any_width_and_time(width, time):
    operator = random_sum(width, width)
    state = ql.run(evolving(operator, time), statevector=True).statevector
    assert abs(state - expected(operator, time)).max() < 1e-14 + 1e-13 * abs(time)


@pytest.mark.parametrize("seed", range(4))
def test_on_some_qubits_of_a_wider_state(seed):
    operator, qubits = random_sum(seed, 7), np.random.default_rng(seed).permutation(14)[:7].tolist()
    circuit = evolving(operator, 0.6, 14, qubits)
    circuit.cz(range(13), range(1, 14))
    circuit.cz(range(13), range(1, 14))
    for precision, bound in (("double", 1e-14), ("single", 1e-6)):
        state = ql.run(circuit, statevector=True, precision=precision).statevector
        assert abs(state - expected(operator, 0.6, 14, qubits)).max() < bound


def test_a_very_long_time_on_few_qubits():
    values, vectors = np.linalg.eigh(heisenberg(6).to_matrix())
    circuit = QuantumCircuit(6)
    circuit.append(PauliEvolutionGate(heisenberg(6), 1e7), range(6))
    wanted = vectors @ (np.exp(-1e7j * values) * vectors[0].conj())
    assert abs(ql.run(circuit, statevector=True).statevector - wanted).max() < 1e-6


def test_an_endless_time_is_refused():
    with pytest.raises(ql.QlockstepError, match=r"instruction 6 \(PauliEvolution\).* shorter time"):
        ql.run(evolving(heisenberg(12), 1e9), shots=1)


def test_clusters_that_commute_need_no_joint_state():
    field = SparsePauliOp.from_sparse_list([(axis, [q], 0.5**0.5) for q in range(80) for axis in "XZ"], 80)
    circuit = QuantumCircuit(80)
    circuit.append(PauliEvolutionGate(field, np.pi / 4), range(80))
    assert ql.run(circuit, observables="Z" + "I" * 78 + "Z").expectations == pytest.approx([0.25], abs=1e-14)


@pytest.mark.parametrize(
    "modifiers", [[InverseModifier()], [PowerModifier(-3)], [ControlModifier(2, ctrl_state=1), InverseModifier()]]
)
@pytest.mark.parametrize("seed", range(2))
def test_modifiers(modifiers, seed):
    operator, start = random_sum(3, 6), random_statevector(2**9, seed=1)
    states = []
    for gate in (PauliEvolutionGate(operator, 0.4), UnitaryGate(expm(-0.4j * operator.to_matrix()))):
        circuit, modified = QuantumCircuit(9), AnnotatedOperation(gate, modifiers)
        circuit.append(modified, np.random.default_rng(seed).permutation(9)[: modified.num_qubits].tolist())
        states.append(ql.run(circuit, initial_state=start, statevector=True).statevector)
    assert abs(states[0] - states[1]).max() < 1e-13


@pytest.mark.parametrize("engine", ["density", "trajectories"])
def test_under_noise(engine):
    operator, results = random_sum(5, 6), []
    for gate in (PauliEvolutionGate(operator, 0.4), UnitaryGate(expm(-0.4j * operator.to_matrix()))):
        circuit = QuantumCircuit(6)
        circuit.h(range(3))
        circuit.cx(range(3), range(3, 6))
        circuit.append(gate, [3, 0, 5, 1, 2, 4])
        circuit.cx(0, 5)
        request = {"noise": damping_model(0.2), "engine": engine, "trajectories": 300, "seed": 1}
        results.append(ql.run(circuit, observables=["XYZIXZ", "IIYIIZ", "ZIIIII"], **request).expectations)
    assert results[0] == pytest.approx(results[1], abs=1e-8)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize(("width", "qubits"), [(9, None), (11, [10, 0, 5, 3, 9, 7])])
def test_the_same_bits_everywhere(width, qubits, precision, emulated_gpu, monkeypatch):
    circuit = evolving(random_sum(1, len(qubits or range(width))), 0.3, width, qubits)
    circuit.cx(range(width - 1), range(1, width))
    circuit.append(AnnotatedOperation(PauliEvolutionGate(heisenberg(6), 18), ControlModifier(1)), range(2, 9))

    def bits(**where):
        return ql.run(circuit, statevector=True, precision=precision, **where).statevector.tobytes()

    first = bits(backend="cuda")
    for threads, simd in enumerate(_native.simd_levels(), 1):
        monkeypatch.setenv("QLOCKSTEP_SIMD", simd)
        assert bits(backend="cpu", threads=threads) == first


def test_a_state_smaller_than_a_tile_on_a_gpu(emulated_gpu, without_lanes):
    circuit = evolving(heisenberg(6) + SparsePauliOp("XIIIII"), 0.3)
    on_gpu, on_cpu = (ql.run(circuit, statevector=True, engine="dense", backend=it) for it in ("cuda", "cpu"))
    assert "evolution_step" in emulated_gpu.launches
    assert on_gpu.statevector.tobytes() == on_cpu.statevector.tobytes()


def test_a_sweep_gives_the_bits_of_runs():
    circuit, times = evolving(heisenberg(8), 2 * Parameter("t")), [[0.0], [0.3], [4.0]]
    for time, swept in zip(times, ql.compile(circuit).sweep(times, statevector=True), strict=True):
        assert swept.statevector.tobytes() == ql.run(circuit, parameters=time, statevector=True).statevector.tobytes()


def test_the_plan_counts_the_further_states():
    circuit = evolving(heisenberg(22), 1.0)
    assert ql.plan(circuit, shots=1, backend="cpu").memory_bytes > 3 * 16 * 2**22
    with pytest.raises(ql.QlockstepError, match=r"for an evolution.* at most 21 qubits"):
        ql.run(circuit, shots=1, backend="cpu", memory_limit=190 << 20)


def test_progress_can_stop_a_long_evolution():
    def stop(share):
        if share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ql.run(evolving(heisenberg(16), 1e5), shots=1, progress=stop)


@pytest.mark.parametrize("synthesis", [LieTrotter(reps=3), SuzukiTrotter(), QDrift(seed=1)])
def test_a_synthesis_warns_once_and_runs_if_asked(synthesis):
    circuit = evolving(heisenberg(4), 0.7, synthesis=synthesis)
    assert circuit.data[-1].operation.definition  # QDrift draws it on first use.
    circuit.append(circuit.data[-1])
    compiled = ql.compile(circuit)
    with pytest.warns(UserWarning, match='evolution="formula"') as caught:
        exact = compiled.sweep([None] * 3, statevector=True)[0].statevector
    assert [warning.filename for warning in caught] == [__file__]
    assert abs(exact - expected(heisenberg(4), 1.4)).max() < 1e-14
    wanted = Statevector(circuit.decompose())
    with warnings.catch_warnings(action="error"):
        compiled.run(statevector=True)
        ql.run(circuit, statevector=True, evolution="exact")
        formula = ql.run(circuit, statevector=True, evolution="formula").statevector
        [estimated] = Estimator(evolution="formula").run([(circuit, "XYZI")]).result()
    assert abs(formula - wanted.data).max() < 1e-13 < 1e-3 < abs(formula - exact).max()
    assert estimated.data.evs == pytest.approx(wanted.expectation_value(SparsePauliOp("XYZI")).real, abs=1e-13)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("operator", "synthesis"),
    [(heisenberg(3), None), (heisenberg(3), MatrixExponential()), (SparsePauliOp(["XX", "ZZ"]), SuzukiTrotter())],
)
def test_no_warning_where_the_user_loses_nothing(operator, synthesis):
    state = ql.run(evolving(operator, 0.7, synthesis=synthesis), statevector=True).statevector
    assert abs(state - expected(operator, 0.7)).max() < 1e-14


def test_a_formula_with_a_parameter():
    circuit = evolving(heisenberg(4), Parameter("t"), synthesis=SuzukiTrotter(reps=3))
    [swept] = ql.compile(circuit).sweep([[0.7]], statevector=True, evolution="formula")
    alone = ql.run(circuit, parameters=[0.7], statevector=True, evolution="formula")
    assert swept.statevector.tobytes() == alone.statevector.tobytes()
    assert abs(alone.statevector - Statevector(circuit.assign_parameters([0.7]).decompose()).data).max() < 1e-13
