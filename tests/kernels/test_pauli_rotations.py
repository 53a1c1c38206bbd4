"""Two-qubit gates and Pauli strings as Pauli rotations: their answers, their bits, and what they save.

The stages that make them start at a size of state, whatever its qubits do. So most cases put a few qubits at random
places of a large state, and leave the others asleep.
"""

import numpy as np
import pair_circuits
import pytest
from kernels.gate_oracle import random_state
from pair_circuits import FAMILIES, QUBITS, add_string, transpiled
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

import qlockstep as ql
from qlockstep.bench.families.gates import OTHERS, STANDARD
from qlockstep.circuit.gate_table import standard_gates
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.engines.tiles.cuda import CudaState
from qlockstep.kernels import _native


def gates_of(circuit):
    gates = [Gate(GateKind.GLOBAL_PHASE, (), (float(circuit.global_phase),))]
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        if step.name == "unitary":
            gates.append(Gate(GateKind.MATRIX, qubits, np.ascontiguousarray(step.operation.params[0])))
        else:
            gates += standard_gates(step.name, tuple(map(float, step.params)), qubits)
    return gates


def program_of(circuit, places=None, live=0, single=False, width=QUBITS):
    return _native.compile_gates(gates_of(circuit), places or range(circuit.num_qubits), width, live, single)


def indices_of(places):
    numbers = np.arange(2 ** len(places))
    return sum((numbers >> qubit & 1) << place for qubit, place in enumerate(places))


def states_of(circuit, places, start, single, width=QUBITS):
    """One for each SIMD level, each on another number of threads."""
    indices = indices_of(places)
    program = program_of(circuit, places, 0 if start is None else int(indices[-1]), single, width)
    for threads, simd in enumerate(_native.simd_levels(), 1):
        state = _native.zero_state(width, single)
        if start is not None:
            state[indices] = start
        _native.run_program(program, state, simd, threads, None)
        yield state[indices]


def check(circuit, rng, width=QUBITS):
    places = rng.permutation(width)[: circuit.num_qubits].tolist()
    for start in (None, random_state(rng, circuit.num_qubits)):
        expected = (Statevector(circuit) if start is None else Statevector(start).evolve(circuit)).data
        for single, tolerance in ((False, 2e-13), (True, 1e-5)):
            first, *others = states_of(circuit, places, start, single, width)
            assert np.linalg.norm(first - expected) < tolerance
            assert all(other.tobytes() == first.tobytes() for other in others)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_at_random_places(family, seed):
    rng = np.random.default_rng([seed, len(family)])
    check(FAMILIES[family](4 + 2 * (seed % 4), rng), rng, 13 if seed == 5 else QUBITS)


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize("family", ["haar", "interactions", "strings", "excitations", "heisenberg"])
def test_transpiled_circuits(family, level):
    rng = np.random.default_rng([level, len(family)])
    check(transpiled(FAMILIES[family](8, rng), level), rng)


@pytest.mark.parametrize("letters", ["X", "Y", "Z", "XYZ"])
def test_strings_wider_than_a_tile(letters):
    rng = np.random.default_rng(len(letters))
    circuit = pair_circuits.tilted(16, rng)
    for shape in ("chain", "fountain"):
        add_string(circuit, {qubit: rng.choice(list(letters)) for qubit in range(16)}, rng.uniform(0, 6), shape)
    check(circuit, rng)


def test_a_part_of_a_long_circuit_may_end_inside_a_string():
    rng = np.random.default_rng(1)
    circuit = pair_circuits.excitations(8, rng, 5)
    expected = Statevector.from_int(0, 2**8).data
    unitary = np.linalg.matrix_power(ql.run(circuit, unitary=True).unitary, 60)
    long = circuit.repeat(60).decompose()
    assert len(long) > 2 * 2**14
    assert np.linalg.norm(next(states_of(long, list(range(8)), None, False)) - unitary @ expected) < 1e-11
    assert program_of(long, live=255).steps < 1.1 * 60 * program_of(circuit, live=255).steps


def test_steep_rotations_neither_overflow_nor_vanish():
    """Each leaves a part of the state two hundred times too large until a table scales it back."""
    rng, circuit = np.random.default_rng(2), QuantumCircuit(QUBITS)
    circuit.h(range(QUBITS))
    for _ in range(2):
        for target in range(1, QUBITS):
            cosine, sine = np.cos(np.pi / 2 - 0.005), np.sin(np.pi / 2 - 0.005)
            circuit.unitary([[1, 0, 0, 0], [0, cosine, 0, -sine], [0, 0, 1, 0], [0, sine, 0, cosine]], [0, target])
    circuit.ry(rng.uniform(), 0)
    state = ql.run(circuit, statevector=True, precision="single", engine="dense").statevector
    assert np.linalg.norm(state - Statevector(circuit).data) < 1e-5


def test_ten_thousand_gates_are_as_accurate_as_matrices():
    """On a small state the blocks stay matrices. The oracle has eleven more bits than a double, where the CPU has."""
    rng, qubits = np.random.default_rng(3), 8
    circuit = pair_circuits.haar(qubits, rng, 2500)
    expected = np.eye(1, 2**qubits, dtype=np.clongdouble).reshape((2,) * qubits)
    for gate in gates_of(circuit)[1:]:
        axes = [qubits - 1 - qubit for qubit in reversed(gate.targets)]
        expected = np.moveaxis(np.tensordot(gate.values.reshape(2, 2, 2, 2), expected, ([2, 3], axes)), [0, 1], axes)
    assert program_of(circuit).steps > 15_000
    for single in (False, True):
        as_matrices, as_rotations = (
            np.linalg.norm(next(states_of(circuit, list(range(qubits)), None, single, width)) - expected.ravel())
            for width in (qubits, QUBITS)
        )
        assert as_rotations < 3 * as_matrices


def test_through_the_public_names_with_every_qubit_awake(monkeypatch):
    circuit = pair_circuits.of_every_family(QUBITS, 4)
    saved = circuit.copy()
    saved.save_statevector()
    expected = np.asarray(AerSimulator(method="statevector").run(saved).result().get_statevector())
    for precision, tolerance in (("double", 1e-12), ("single", 1e-5)):
        states = set()
        # The scalar level would take ten seconds. The cases with sleeping qubits compare it.
        for threads, simd in enumerate(_native.simd_levels()[-2:], 1):
            monkeypatch.setenv("QLOCKSTEP_SIMD", simd)
            state = ql.run(circuit, statevector=True, precision=precision, threads=threads, engine="dense").statevector
            states.add(state.tobytes())
        assert len(states) == 1
        assert np.linalg.norm(state - expected) < tolerance


@pytest.mark.parametrize("single", [True, False])
@pytest.mark.parametrize(("qubits", "shared_bytes"), [(9, 99 << 10), (14, 48 << 10)])
def test_the_gpu_gives_the_same_bits(emulated_gpu, qubits, shared_bytes, single):
    rng = np.random.default_rng(qubits)
    circuit = QuantumCircuit(qubits)
    add_string(circuit, dict.fromkeys(range(qubits), "X"), 0.7)
    circuit.compose(pair_circuits.of_every_family(qubits, qubits), inplace=True)
    places = rng.permutation(QUBITS)[:qubits].tolist()
    state = CudaState.zero(QUBITS, QUBITS, single, "scalar", 1)
    state.device.run(_native.GpuLowering(program_of(circuit, places, single=single), shared_bytes))
    on_gpu = state.into_statevector(0)[indices_of(places)]
    assert on_gpu.tobytes() == next(states_of(circuit, places, None, single)).tobytes()


def multiply_adds(circuit):
    """For each amplitude, with all qubits awake."""
    size = 2**circuit.num_qubits
    return program_of(circuit, live=size - 1, width=circuit.num_qubits).multiply_adds / size


@pytest.mark.parametrize("is_transpiled", [False, True])
@pytest.mark.parametrize(
    ("family", "most"),
    [
        (OTHERS["heisenberg"], 1000),
        (STANDARD["quantum_volume"], 950),
        (STANDARD["random_grid"], 850),
        (OTHERS["adders"], 80),
    ],
)
def test_what_the_rotations_save(family, most, is_transpiled):
    circuit = family(22, np.random.default_rng(5))
    assert multiply_adds(transpiled(circuit) if is_transpiled else circuit) < most


@pytest.mark.parametrize("level", [None, 1])
def test_the_eight_strings_of_a_double_excitation_are_one_rotation(level):
    circuit = pair_circuits.excitations(20, np.random.default_rng(6), 20)
    assert multiply_adds(transpiled(circuit, level) if level else circuit) < 20 * 10


def test_a_long_string_is_one_pass():
    circuit = QuantumCircuit(30)
    add_string(circuit, dict(enumerate("XZZZYZZZZZZXZZZZYZZZZZZZXZZZZY")), 0.3)
    assert program_of(circuit, live=2**30 - 1, width=30).passes == 1
