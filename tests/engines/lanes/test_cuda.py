"""The real kernels and launch code under host emulation, bit for bit against the CPU."""

import numpy as np
import pytest
from noisy_circuits import random_noisy
from paths import lanes_for_all_shots
from sample_circuits import any_gates, qasm3, random_dynamic, random_observables

import qlockstep as ql
from qlockstep.engines.lanes import device


@pytest.fixture(autouse=True)
def _on_lanes():
    with lanes_for_all_shots():
        yield


def on_both(circuit, **request):
    return (ql.run(circuit, seed=4, backend=backend, **request) for backend in ("cpu", "cuda"))


@pytest.mark.parametrize("qubits", [1, 2, 4, 9, 12])
def test_a_state_has_the_bits_of_the_cpu(emulated_gpu, qubits):
    rng = np.random.default_rng(qubits)
    circuit, observables = any_gates(qubits, 10 + 5 * qubits, rng), random_observables(qubits, rng)
    cpu, cuda = on_both(circuit, statevector=True, shots=50, observables=observables, engine="dense")
    assert emulated_gpu.launches == ["lane_state"]
    assert cuda.statevector.tobytes() == cpu.statevector.tobytes()
    assert cuda.expectations.tobytes() == cpu.expectations.tobytes()
    assert cuda.counts == cpu.counts
    assert not emulated_gpu.allocations


@pytest.mark.parametrize("seed", range(8))
def test_shots_have_the_counts_of_the_cpu(emulated_gpu, seed):
    for circuit, engine in ((random_dynamic(seed), "dense"), (random_noisy(seed), "trajectories")):
        cpu, cuda = on_both(circuit, shots=270, engine=engine)
        assert list(cuda.counts.items()) == list(cpu.counts.items())
    assert "lane_shots" in emulated_gpu.launches
    assert not emulated_gpu.allocations


def test_many_shots_take_several_launches_and_report_progress(emulated_gpu, monkeypatch):
    monkeypatch.setattr(device, "_ROUND_BYTES", 4096)
    program, reports = qasm3("for int i in [0:9] { h q; cx q[0], q[1]; c[13 * i] = measure q[1]; }", 2, 130), []
    cpu, cuda = on_both(program, shots=200, engine="dense", progress=reports.append)
    assert cuda.counts == cpu.counts
    assert emulated_gpu.launches == ["lane_shots"] * 4
    assert reports[-1] == 1


def test_a_long_loop_goes_on_with_the_tile_kernels(emulated_gpu):
    loop = "while (c[0] && n < 1001) { n += 1; }"
    cpu, cuda = on_both(
        qasm3(f"uint[11] n = 0; h q; c[0] = measure q[0]; {loop} c[1] = measure q[1];"), shots=9, engine="dense"
    )
    assert cuda.counts == cpu.counts
    assert emulated_gpu.launches[0] == "lane_shots"
    assert "apply_to_tiles" in emulated_gpu.launches
