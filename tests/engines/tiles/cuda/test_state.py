"""Measurement, preparation and sums on the emulated device, against the CPU's state."""

import numpy as np
import pytest
from kernels.gate_oracle import compiled, random_gates, random_state
from sample_circuits import layered

import qlockstep as ql
from qlockstep.engines.tiles.cuda import CudaState, device, sampling, sums
from qlockstep.engines.tiles.cuda import state as cuda_state
from qlockstep.engines.tiles.state import CpuState

pytestmark = pytest.mark.usefixtures("emulated_gpu")


def twins(amplitudes):
    qubits, single = amplitudes.size.bit_length() - 1, amplitudes.dtype == np.complex64
    cpu, cuda = (kind.zero(qubits, qubits, single, "scalar", 1) for kind in (CpuState, CudaState))
    cpu.amplitudes[:] = amplitudes
    cuda.device.gpu.upload(cuda.device.memory.address, amplitudes)
    return cpu, cuda


def same_bits(cpu, cuda):
    return cpu.into_statevector(0).tobytes() == cuda.into_statevector(0).tobytes()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("qubits", [1, 3, 11, 14])
def test_weights_and_collapse(qubits, dtype):
    rng = np.random.default_rng(qubits)
    for position, outcome, reset in [(0, 1, False), (qubits // 2, 1, True), (qubits - 1, 0, False)]:
        cpu, cuda = twins(random_state(rng, qubits, dtype))
        weights = cpu.outcome_weights(position)
        assert cuda.outcome_weights(position) == weights
        cuda = cuda.copy()
        for state in (cpu, cuda):
            state.collapse(position, outcome, weights[outcome], reset)
        assert same_bits(cpu, cuda)


def test_long_rows_fold_in_the_cpus_order():
    """A state of 23 qubits has this many blocks, but would take minutes to emulate."""
    values = np.random.default_rng(0).random((2, 4096))
    amplitudes = CudaState.zero(1, 1, False, "scalar", 1).device
    amplitudes.upload_data(values)
    while values.shape[1] > 1:
        values = np.add(*np.hsplit(values, 2))
    assert sums._folded(amplitudes, 2, 4096) == values[:, 0].tolist()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("positions", [[4], [9, 0, 5], [7, 2, 10, 3, 1, 8], list(range(11))[::-1]])
def test_prepare(monkeypatch, positions, dtype):
    monkeypatch.setattr(cuda_state, "_PREPARED_RUN_BITS", 4 if len(positions) < 11 else 20)
    rng = np.random.default_rng(len(positions))
    is_zero = np.arange(2**11) & sum(1 << position for position in positions) == 0
    cpu, cuda = twins(random_state(rng, 11, dtype) * is_zero)
    prepared = random_state(rng, len(positions))
    for state in (cpu, cuda):
        state.prepare(positions, prepared)
    assert same_bits(cpu, cuda)


@pytest.mark.parametrize("qubits", [1, 4, 9, 13])
def test_expectations_come_back_as_one_number_each(emulated_gpu, monkeypatch, qubits):
    monkeypatch.setattr(device, "_MAX_BLOCKS", 4)  # So that threads loop, as on a large state.
    rng = np.random.default_rng(qubits)
    cpu, cuda = twins(random_state(rng, qubits))
    x_masks = rng.choice([0, 0, *rng.integers(2**qubits, size=3)], 40).tolist()
    z_masks = rng.integers(2**qubits, size=40).tolist()
    assert abs(cuda.pauli_expectations(x_masks, z_masks) - cpu.pauli_expectations(x_masks, z_masks)).max() < 1e-14
    assert emulated_gpu.downloads == [8] * 40


def test_a_fingerprint_ignores_only_the_global_phase():
    basis = np.eye(2, 2**9, dtype=complex)
    first, turned, second = (twins(state)[1].fingerprint() for state in (basis[0], 1j * basis[0], basis[1]))
    assert first == pytest.approx(turned, abs=1e-15)
    assert first != pytest.approx(second, abs=0.01)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(("qubits", "filled"), [(1, 1), (6, 0.5), (10, 1), (15, 1), (15, 0.0005)])
def test_shots_are_the_cpus_and_no_amplitude_leaves_the_device(emulated_gpu, monkeypatch, qubits, filled, dtype):
    monkeypatch.setattr(sampling, "_POINTS_AT_ONCE", 300)
    rng = np.random.default_rng(qubits)
    cpu, cuda = twins(random_state(rng, qubits, dtype) * (rng.random(2**qubits) < filled))
    measured = 2**qubits - 1 & ~0b100
    assert np.array_equal(cuda.sample(measured, 500, 1, 2), cpu.sample(measured, 500, 1, 2))
    assert emulated_gpu.downloads == [8 * max(2**qubits // 1024, 1), 8 * 300, 8 * 200]


def test_a_point_past_the_end_of_its_block_takes_the_last_amplitude_that_is_not_zero():
    _, cuda = twins(np.array([0, 0.6, 0, 0.8, 0, 0, 0, 0], complex))
    found = sampling.DeviceSampler(cuda.device, 1)._indices(np.zeros(3, np.uint64), np.array([0, 0.5, 1.1]))
    assert found.tolist() == [1, 3, 3]


def test_counts_need_no_room_for_the_state_on_the_host():
    plan = ql.plan(layered(25, 30), shots=1000, backend="cuda", engine="dense", memory_limit=128 << 20)
    assert plan.regions[0].device_bytes > 512 << 20


def test_ten_thousand_runs_leak_nothing(emulated_gpu):
    program = compiled(random_gates(np.random.default_rng(2), 2, 3), 2)
    for _ in range(10_000):
        CudaState.zero(2, 2, False, "scalar", 1).run(program, None)
        assert not emulated_gpu.allocations
    assert len(emulated_gpu.launches) >= 10_000
    assert emulated_gpu.compilations == 1
