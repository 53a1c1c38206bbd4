"""The CUDA source and its launch code, under emulation and under the real NVRTC."""

import re
import sys

import numpy as np
import pytest
import stim
from emulation.stand_in import ARCHITECTURES
from stim_circuits import memory, random_circuit

import qlockstep as ql
from qlockstep.engines.frames import cuda
from qlockstep.errors import NoGpuError
from qlockstep.hardware.nvrtc import compile_cubin
from qlockstep.planner.backends import CallByCall


@pytest.fixture
def gpu(emulated_gpu, monkeypatch):
    """Four warps share the work as sixteen do, and take the emulation less time."""
    monkeypatch.setattr(cuda, "_THREADS", 128)
    return emulated_gpu


def everything(circuit, backend, sizes=(1100,)):
    measured = ql.frames.compile_sampler(circuit, seed=2**40 + 1, backend=backend)
    detected = ql.frames.compile_detector_sampler(circuit, seed=2, backend=backend)
    tables = []
    for index, shots in enumerate(sizes):
        tables.append(measured.sample(shots, bit_packed=index % 2 == 0))
        tables += detected.sample(shots, bit_packed=index % 2 == 0, separate_observables=True)
    return [(table.shape, table.tobytes()) for table in tables]


@pytest.mark.parametrize("seed", range(6))
def test_random_circuits_give_the_cpus_bits(gpu, seed):
    circuit = random_circuit(np.random.default_rng(seed), length=120, noise=(0.02, 0.2, 0.9)[seed % 3])
    assert everything(circuit, "cuda") == everything(circuit, "cpu")


def test_operations_that_share_a_step_with_rates_of_their_own_give_the_cpus_bits(gpu):
    names = ("X_ERROR", "DEPOLARIZE1", "HERALDED_ERASE", "M")
    circuit = "\n".join(f"{name}({0.003 + qubit / 5000}) {qubit}" for name in names for qubit in range(50))
    assert everything(circuit, "cuda") == everything(circuit, "cpu")


@pytest.mark.parametrize(("shared_bytes", "least_used"), [(8 << 10, 0), (48 << 10, 12 << 10), (227 << 10, 64 << 10)])
def test_a_whole_circuit_is_one_launch_with_what_fits_in_shared_memory(emulated_gpu, shared_bytes, least_used):
    emulated_gpu.shared_bytes = shared_bytes
    circuit = memory(distance=5, rounds=50, p=0.02)
    on_gpu, on_cpu = (ql.frames.compile_detector_sampler(circuit, seed=1, backend=it) for it in ("cuda", "cpu"))
    assert np.array_equal(on_gpu.sample(100), on_cpu.sample(100))
    assert emulated_gpu.launches == ["run_frames", "compact_table"]
    assert emulated_gpu.shared_sizes[0] >= least_used


def test_a_piece_goes_to_the_host_while_the_next_is_sampled(gpu, monkeypatch):
    gpu.is_late = True
    monkeypatch.setattr(cuda, "_BLOCKS_PER_MULTIPROCESSOR", 1)
    on_gpu, on_cpu = (ql.frames.compile_detector_sampler(memory(), seed=1, backend=it) for it in ("cuda", "cpu"))
    assert np.array_equal(on_gpu.sample(10_000), on_cpu.sample(10_000))
    assert (len(gpu.downloads), gpu.overlapped_downloads) == (3, 2)


@pytest.fixture
def tempting_gpu(gpu, monkeypatch):
    monkeypatch.setattr(CallByCall, "prefers_gpu", lambda *_: True)
    return gpu


@pytest.mark.parametrize(("trouble", "words"), [("busy", "the device is busy"), ("capacity", "free")])
def test_auto_takes_the_cpu_if_the_gpu_is_busy_or_full(tempting_gpu, trouble, words):
    setattr(tempting_gpu, trouble, {0} if trouble == "busy" else 1000)
    with pytest.warns(UserWarning, match=f"on the CPU.*{words}"):
        assert everything(memory(), "auto") == everything(memory(), "cpu")
    with pytest.raises(ql.QlockstepError, match=words):
        everything(memory(), "cuda")
    plan = ql.plan(memory(distance=9, rounds=200), shots=10**9, memory_limit=2**62)
    assert plan.regions[0].backend == "cpu"
    assert words in str(plan)


@pytest.mark.parametrize("call", [lambda it: it.sample(3000).tobytes(), lambda it: it.count(3000)])
def test_auto_loses_no_shot_if_the_gpu_fills_up_later(tempting_gpu, call):
    auto, on_cpu = (ql.frames.compile_detector_sampler(memory(), seed=1, backend=it) for it in ("auto", "cpu"))
    assert np.array_equal(auto.sample(1024), on_cpu.sample(1024))
    assert tempting_gpu.launches
    tempting_gpu.capacity = 0
    tempting_gpu.busy = {0}
    with pytest.warns(UserWarning, match="on the CPU"):
        assert call(auto) == call(on_cpu)
    assert call(auto) == call(on_cpu)


def test_a_busy_gpu_is_left_out_of_several(gpu):
    gpu.devices, gpu.busy = 3, {1}
    assert everything(memory(), "cuda", (4000,)) == everything(memory(), "cpu", (4000,))
    assert gpu.contexts == {0, 2}


def test_calls_go_on_from_each_other_in_pieces_on_several_gpus(gpu, monkeypatch):
    gpu.devices = 3
    monkeypatch.setattr(cuda, "_BLOCKS_PER_MULTIPROCESSOR", 1)
    sizes = (300, 0, 700, 14_000)
    assert everything(memory(), "cuda", sizes) == everything(memory(), "cpu", sizes)
    # The last call has 15 blocks: five on each GPU, in two pieces.
    assert gpu.launches.count("run_frames") == 2 * (1 + 1 + 3 * 2)


def test_a_long_program_is_resumed_over_many_launches(gpu, monkeypatch):
    monkeypatch.setattr(cuda, "_WORK_PER_LAUNCH", 3000)
    circuit = memory(rounds=12) * 6
    assert everything(circuit, "cuda") == everything(circuit, "cpu")
    assert gpu.launches.count("run_frames") > 20


def test_trajectories_give_the_cpus_bits(gpu):
    gpu.devices = 2
    rng = np.random.default_rng(1)
    circuit = random_circuit(rng, qubits=range(300), length=150)
    start = rng.random((2, 1500, 300)) < 0.5
    on_gpu, on_cpu = (
        ql.frames.trajectories(circuit, 1500, seed=1, backend=backend, initial_frames=start)
        for backend in ("cuda", "cpu")
    )
    assert all(np.array_equal(getattr(on_gpu, part), getattr(on_cpu, part)) for part in ("x", "z", "flips"))


def test_an_empty_circuit_runs(gpu):
    assert everything("", "cuda") == everything("", "cpu")


def test_the_cuda_backend_never_falls_back(gpu):
    gpu.devices = 0
    with pytest.raises(NoGpuError):
        ql.frames.compile_sampler("M 0", backend="cuda")


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA needs Linux")
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_kernels_compile_and_spill_nothing(architecture):
    from cupy.cuda import nvrtc

    cubin, log = compile_cubin(nvrtc, cuda.SOURCE, architecture, ["--ptxas-options=-v", "--no-cache"])
    assert cubin.startswith(b"\x7fELF")
    assert not re.search("warning(?!: Architectures prior)", log)
    assert re.findall(r"(\d+) bytes spill stores", log) == ["0"] * 4


@pytest.mark.parametrize(("p", "faults"), [(0.02, None), (1e-4, None), (0.02, 3)])
def test_counts_rare_noise_and_fixed_faults_give_the_cpus_bits(gpu, p, faults):
    gpu.devices = 2
    circuit = memory(distance=5, rounds=12, p=p) + stim.Circuit(
        "OBSERVABLE_INCLUDE(40) rec[-24] rec[-25] rec[-19] rec[-20]"
    )
    mask, results = np.arange(circuit.num_detectors) % 50 == 9, []
    for backend in ("cuda", "cpu"):
        sampler = ql.frames.compile_detector_sampler(circuit, seed=3, backend=backend)
        tables = (
            *sampler.sample(700, separate_observables=True, faults=faults),
            sampler.sample(600, faults=faults, append_observables=True, bit_packed=True),
        )
        tallies = [
            sampler.count(shots, postselect=it, faults=faults) for shots, it in ((2100, mask), (0, True), (90, False))
        ]
        results.append(([table.tobytes() for table in tables], tallies))
    assert results[0] == results[1]
    assert {"count_table", "run_frames" if (p, faults) == (0.02, None) else "run_faults"} <= set(gpu.launches)


@pytest.mark.parametrize("turns", [3, 900])
def test_error_models_give_the_cpus_bits(gpu, turns):
    model = f"error(1) L1\nerror(0.4) D0 L0\nrepeat {turns} {{\nerror(0.2) D0 D1\nshift_detectors 1\n}}"
    on_gpu, on_cpu = (ql.frames.compile_dem_sampler(model, seed=4, backend=it) for it in ("cuda", "cpu"))
    for options in ({}, {"bit_packed": True, "faults": 3}):
        assert all(map(np.array_equal, *(it.sample(600, return_errors=True, **options) for it in (on_gpu, on_cpu))))
