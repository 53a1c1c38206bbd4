"""The choice of backend, with made-up calibrations and GPUs."""

import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
from planner_circuits import blocks
from sample_circuits import layered, with_feedback

import qlockstep as ql
from qlockstep.engines.frames.effort import FrameEffort
from qlockstep.engines.rates import Calibration, GpuRates
from qlockstep.engines.tiles.cuda import CudaState, device_bytes
from qlockstep.engines.tiles.effort import Effort
from qlockstep.engines.tiles.state import CpuState
from qlockstep.errors import NoGpuError, NotEnoughMemoryError
from qlockstep.hardware import simd_level
from qlockstep.runtime import machine
from qlockstep.runtime.calibration import current_calibration

pytestmark = pytest.mark.usefixtures("without_lanes")

GIB = 2**30
CIRCUIT = layered(12, 4)
# A second for each multiply-add of the circuit, on the CPU.
CPU = Effort(multiply_adds=1.0)


def tables(dense):
    return {"single": asdict(dense), "double": asdict(dense), "frames": asdict(FrameEffort())}


@pytest.fixture
def calibrate(monkeypatch):
    built_in = current_calibration(simd_level()).built_in_gpu

    def use(gpu, start_seconds=0.0, name=None):
        rates = GpuRates(name, start_seconds, tables(gpu))
        calibration = Calibration(tables(CPU), rates, built_in, cores=1, is_measured=True, status="made up")
        monkeypatch.setattr(machine, "current_calibration", lambda _: calibration)

    return use


@pytest.fixture
def gpu(monkeypatch):
    """A GPU that can be planned for. It counts the searches that find it."""
    made_up = SimpleNamespace(name="Made-up GPU", free=80 * GIB, searches=0, is_started=True)
    made_up.free_memory = lambda: made_up.free

    def find():
        made_up.searches += 1
        return [made_up]

    monkeypatch.setattr(machine, "find_gpus", find)
    monkeypatch.setattr(machine, "has_cuda_extra", lambda: True)
    monkeypatch.setattr(machine, "gpu_is_started", lambda: made_up.is_started)
    return made_up


@pytest.fixture
def no_gpu(monkeypatch):
    def find():
        raise NoGpuError("The driver is missing.", "driver")

    monkeypatch.setattr(machine, "find_gpus", find)


def only_region(circuit=CIRCUIT, **request):
    (region,) = ql.plan(circuit, **request).regions
    return region


@pytest.mark.parametrize(("rate", "backend"), [(0.999, "cuda"), (1.0, "cpu"), (50.0, "cpu")])
def test_the_gpu_wins_only_when_strictly_faster(rate, backend, calibrate, gpu):
    calibrate(Effort(multiply_adds=rate))
    region = only_region()
    assert (region.backend, region.seconds) == (backend, min(rate, 1) * region.work)
    assert "against" in region.reasons[-1]
    assert (region.device_bytes > 0) == (backend == "cuda")


def test_no_number_of_qubits_decides(calibrate, gpu):
    calibrate(Effort())
    assert only_region(layered(2, 2)).backend == "cuda"
    calibrate(Effort(multiply_adds=2))
    assert only_region(layered(32, 4), memory_limit=2**40).backend == "cpu"


@pytest.mark.parametrize("cost", ["states", "calls", "passes", "steps", "allocated", "moved", "paired", "summed"])
def test_each_cost_of_the_gpu_counts(cost, calibrate, gpu):
    calibrate(Effort(**{cost: 1e9}))
    assert only_region(observables=["Z" * 12], shots=1).backend == "cpu"


def test_the_copy_to_the_host_counts_only_when_it_is_made(calibrate, gpu):
    calibrate(Effort(downloaded=1e9))
    requests = [{"observables": ["Z" * 12]}, {"shots": 1}, {"statevector": True}]
    assert [only_region(**request).backend for request in requests] == ["cuda", "cuda", "cpu"]


@pytest.mark.parametrize(("start", "backend"), [(2.0, "cpu"), (0.5, "cpu"), (0.49, "cuda")])
def test_a_cold_gpu_is_not_even_looked_for_unless_it_repays_its_start(start, backend, calibrate, gpu):
    work = only_region(backend="cpu").work
    gpu.is_started = False
    calibrate(Effort(multiply_adds=0.5), start_seconds=start * work)
    plan = ql.plan(CIRCUIT)
    assert (plan.regions[0].backend, gpu.searches) == (backend, backend == "cuda")
    assert plan.seconds == pytest.approx(work * (0.99 if backend == "cuda" else 1))
    gpu.is_started = True
    assert only_region().backend == "cuda"


def test_a_small_job_does_not_import_cupy():
    script = (
        "import sys, qlockstep; qlockstep.run('OPENQASM 2.0; qreg q[2]; CX q[0], q[1];', shots=1); print(*sys.modules)"
    )
    assert "cupy" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_a_large_region_takes_the_gpu_beside_small_ones_on_the_cpu(calibrate, gpu):
    calibrate(Effort(states=1e6, multiply_adds=0.01))
    plan = ql.plan(blocks([range(3), range(3, 25), range(25, 30)], 4), shots=10)
    assert [(len(region.qubits), region.backend) for region in plan.regions] == [(3, "cpu"), (22, "cuda"), (5, "cpu")]


def test_a_full_gpu_sends_the_region_to_the_cpu_or_is_an_error(calibrate, gpu):
    calibrate(Effort())
    gpu.free = device_bytes(12, False)
    assert only_region().backend == "cuda"
    gpu.free -= 1
    region = only_region()
    assert region.backend == "cpu"
    assert "Made-up GPU has" in region.reasons[-1]
    with pytest.raises(NotEnoughMemoryError, match="cuda backend") as caught:
        ql.plan(CIRCUIT, backend="cuda")
    assert (caught.value.needed, caught.value.available) == (gpu.free + 1, gpu.free)


def test_a_state_that_fits_only_on_the_gpu_runs_there_if_the_host_never_needs_it(calibrate, gpu):
    calibrate(Effort(multiply_adds=50), start_seconds=1e30)
    gpu.is_started = False
    request = {"circuit": layered(30, 40), "observables": ["X" * 30], "memory_limit": GIB}
    region = only_region(**request)
    assert region.backend == "cuda"
    assert region.memory_bytes < GIB < region.device_bytes
    assert only_region(**request, shots=1).backend == "cuda"
    for more in (
        {"statevector": True},
        {"backend": "cpu"},
        {"backend": "cuda", "statevector": True},
        {"backend": "cuda", "memory_limit": 9},
    ):
        with pytest.raises(NotEnoughMemoryError, match="memory_limit"):
            only_region(**request | more)
    gpu.free = GIB
    with pytest.raises(NotEnoughMemoryError, match="GPU is no way out"):
        only_region(**request)


def test_a_missing_gpu_is_a_reason_or_an_error(calibrate, no_gpu):
    calibrate(Effort())
    of_engine, *_, of_backend = only_region().reasons
    assert of_engine.startswith("frames: ")
    assert of_backend == "cuda: The driver is missing."
    with pytest.raises(NoGpuError):
        ql.plan(CIRCUIT, backend="cuda")
    with pytest.raises(NotEnoughMemoryError):
        ql.plan(layered(30, 40), observables=["X" * 30], memory_limit=GIB)


def test_another_gpu_s_figures_are_not_used(calibrate, gpu):
    calibrate(Effort(multiply_adds=50), name="Made-up GPU")
    assert (only_region().backend, ql.plan(CIRCUIT).calibrated) == ("cpu", True)
    calibrate(Effort(multiply_adds=50), name="Another GPU")
    assert (only_region().backend, ql.plan(CIRCUIT).calibrated) == ("cuda", False)


def test_fragments_leave_the_cpu_only_when_cuda_is_asked_for(calibrate, gpu):
    calibrate(Effort())
    circuit = blocks([range(15), range(15, 30)], 20)
    circuit.cz(0, 29)
    auto, forced = (ql.plan(circuit, observables=["X" * 30], backend=backend) for backend in ("auto", "cuda"))
    assert auto.strategy == forced.strategy == "cut_and_recombine"
    assert [region.qubits for region in auto.regions] == [region.qubits for region in forced.regions]
    assert [region.backend for region in (*auto.regions, *forced.regions)] == ["cpu", "cpu", "cuda", "cuda"]
    assert "fragments" in str(auto)
    assert "fragments run there too" in str(forced)


def cut_halves():
    circuit = blocks([range(4), range(4, 8)], 4)
    circuit.cz(0, 7)
    return circuit


@pytest.mark.parametrize(
    ("circuit", "request_", "strategy"),
    [
        (with_feedback(8, 2), {"shots": 300}, "direct"),
        (blocks([[0, 2, 4, 5, 7], [1, 6]], 3, qubits=8), {"shots": 300, "statevector": True}, "factorized"),
        (cut_halves(), {}, "cut_and_recombine"),
    ],
)
def test_the_backend_changes_no_answer(circuit, request_, strategy, eager, emulated_gpu, monkeypatch):
    request_ = request_ | {"observables": ["XZ" * 4], "seed": 1}
    on_cpu = ql.run(circuit, **request_, backend="cpu")
    monkeypatch.setattr(CpuState, "run", lambda *_: pytest.fail("ran gates on the CPU"))
    on_gpu = ql.run(circuit, **request_, backend="cuda")
    assert on_gpu.plan.strategy == on_cpu.plan.strategy == strategy
    assert on_gpu.counts == on_cpu.counts
    assert np.array_equal(on_gpu.statevector, on_cpu.statevector)
    np.testing.assert_allclose(on_gpu.expectations, on_cpu.expectations, atol=1e-12)


def test_a_gpu_that_fills_up_after_planning_is_an_error_and_no_quiet_move(calibrate, gpu, monkeypatch):
    def refuse(*_):
        raise MemoryError

    calibrate(Effort())
    monkeypatch.setattr(CudaState, "zero", refuse)
    with pytest.raises(NotEnoughMemoryError, match="GPU"):
        ql.run(CIRCUIT, observables=["Z" * 12])
