"""The real kernels and launch code under host emulation, bit for bit against the CPU."""

import numpy as np
import pytest
from emulation.stand_in import CONSUMER_SHARED_BYTES, H100_SHARED_BYTES
from kernels.gate_oracle import compiled, kernel_state, random_gate, random_gates, random_state

from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.engines.tiles.cuda import CudaState
from qlockstep.kernels import _native

K = GateKind
both_precisions = pytest.mark.parametrize("single", [True, False])


def check(gates, qubits, single, start=None, **lowering):
    state = CudaState.zero(qubits, qubits, single, "scalar", 1)
    device = state.device
    if start is not None:
        device.gpu.upload(device.memory.address, start.astype(np.complex64 if single else np.complex128))
    program = compiled(gates, qubits, 0 if start is None else 2**qubits - 1, single)
    device.run(_native.GpuLowering(program, device.gpu.shared_bytes, **lowering))
    assert state.into_statevector(0).tobytes() == kernel_state(gates, qubits, start, single).tobytes()
    return program


@both_precisions
@pytest.mark.parametrize("qubits", [1, 2, 5, 7, 8, 9, 11, 13])
def test_random_circuits(emulated_gpu, qubits, single):
    rng = np.random.default_rng(qubits)
    check(random_gates(rng, qubits, 8 * qubits), qubits, single)
    check(random_gates(rng, qubits, 40, (K.X, K.U, K.RZZ)), qubits, single, random_state(rng, qubits))


@both_precisions
@pytest.mark.parametrize("shared_bytes", [H100_SHARED_BYTES, CONSUMER_SHARED_BYTES, 32 << 10])
def test_several_tiles_on_each_size_of_shared_memory(emulated_gpu, shared_bytes, single):
    emulated_gpu.shared_bytes = shared_bytes
    rng = np.random.default_rng(shared_bytes)
    gates = random_gates(rng, 16, 120, (K.X, K.X, K.U, K.U, K.RZZ, K.RXX, K.DIAGONAL))
    program = check([Gate(K.H, (qubit,)) for qubit in range(16)] + gates, 16, single)
    assert len(emulated_gpu.launches) < program.steps / (5 if shared_bytes > 32 << 10 else 3)


@both_precisions
@pytest.mark.parametrize("seed", range(4))
def test_a_tile_that_is_half_in_registers(emulated_gpu, seed, single):
    """Odd seeds start with sleeping qubits. The two after the first have flips that change the tile's addressing."""
    emulated_gpu.shared_bytes = 64 << 10
    rng, qubits = np.random.default_rng(seed), 15 if single else 14
    kinds = (K.X, K.X, K.X, K.U, K.RXX, K.RZZ) if seed in (1, 2) else (K.U, K.U, K.RXX, K.RYY, K.X, K.DIAGONAL)
    gates = [random_gate(rng, qubits, kinds[index], int(rng.integers(2))) for index in rng.integers(6, size=150)]
    check(gates, qubits, single, None if seed % 2 else random_state(rng, qubits))
    assert "apply_to_halves" in emulated_gpu.launches


@both_precisions
def test_64_kib_of_shared_memory_take_no_more_trips_than_an_h100(single):
    layers = [(layer, qubit) for layer in range(20) for qubit in range(28)]
    gates = [
        gate
        for layer, qubit in layers
        for gate in (Gate(K.RX, (qubit,), (1.0 + layer,)), Gate(K.RZZ, (qubit, (qubit + 1) % 28), (0.3,)))
    ]

    def trips(shared_bytes):
        lowering = _native.GpuLowering(compiled(gates, 28, 2**28 - 1, single), shared_bytes)
        return sum(map(len, iter(lambda: lowering.next_batch()[0], [])))

    assert trips(64 << 10) == trips(H100_SHARED_BYTES) < trips(32 << 10)


@both_precisions
@pytest.mark.parametrize("generic", [False, True])
def test_specialised_and_generic_kernels_give_the_same_bits(emulated_gpu, generic, single):
    rng = np.random.default_rng(1)
    gates = [random_gate(rng, 12, K.MATRIX, controls, width) for width in (1, 2) for controls in (0, 1, 3)] * 2
    check(gates, 12, single, random_state(rng, 12), step_by_step=True, generic_matrices=generic)
    expected = {"apply_matrix"} if generic else {"apply_one_qubit_matrix", "apply_two_qubit_matrix"}
    assert set(emulated_gpu.launches) - {"apply_to_tiles"} == expected


def test_a_small_matrix_travels_as_a_kernel_argument(emulated_gpu):
    rng = np.random.default_rng(2)
    gates = [random_gate(rng, 9, K.MATRIX, 1, width) for width in (1, 2) * 5]
    check(gates, 9, True, random_state(rng, 9), step_by_step=True)
    assert len(emulated_gpu.launches) == 10
    assert emulated_gpu.uploads == [8, 8 * 2**9]  # The first amplitude, and this test's own start.


@both_precisions
@pytest.mark.parametrize(("width", "qubits"), [(3, 3), (3, 13), (4, 12), (5, 12), (6, 11), (9, 10)])
def test_wider_matrices(emulated_gpu, width, qubits, single):
    rng = np.random.default_rng(width)
    wide = [random_gate(rng, qubits, K.MATRIX, min(controls, qubits - width), width) for controls in (0, 1)]
    check([*random_gates(rng, qubits, 10), *wide], qubits, single)
    assert "apply_matrix" in emulated_gpu.launches


def test_a_wide_diagonal_and_many_controls(emulated_gpu):
    rng = np.random.default_rng(3)
    gates = [random_gate(rng, 15, K.DIAGONAL, 0, 14), *(random_gate(rng, 15, kind, 13) for kind in (K.X, K.Z, K.U))]
    check(gates, 15, True, random_state(rng, 15))


def test_a_long_program_runs_in_batches_and_reports_progress(emulated_gpu):
    gates = random_gates(np.random.default_rng(4), 5, 100, (K.U, K.X)) * 300
    state, reports = CudaState.zero(5, 5, True, "scalar", 1), []
    state.run(compiled(gates, 5, single=True), reports.append)
    assert len(reports) > 1
    assert reports == sorted(reports)
    assert reports[-1] == 1
    assert state.into_statevector(0).tobytes() == kernel_state(gates, 5, single=True).tobytes()


@both_precisions
def test_launches_for_the_largest_devices_stay_within_cudas_limits(single):
    gates = [Gate(K.H, (qubit,)) for qubit in range(36)] + random_gates(np.random.default_rng(5), 36, 300)
    lowering = _native.GpuLowering(compiled(gates, 36, single=single), H100_SHARED_BYTES)
    launches = []
    while batch := lowering.next_batch()[0]:
        launches += batch
    assert 2**22 <= max(launch.blocks for launch in launches) < 2**31
    assert max(launch.shared_bytes for launch in launches) <= H100_SHARED_BYTES
    assert max(launch.threads for launch in launches) <= 1024
