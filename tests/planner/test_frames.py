"""Which regions go to the frames engine, and which of those to the GPU."""

from dataclasses import asdict

import numpy as np
import pytest
import stim
from qiskit import QuantumCircuit
from stim_circuits import memory

import qlockstep as ql
from qlockstep.engines.frames.effort import FrameEffort
from qlockstep.engines.rates import GpuRates
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware import gpu_is_started, simd_level
from qlockstep.runtime.calibration import built_in_rates, save


def ghz(width, spare=0):
    circuit = QuantumCircuit(width + spare)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit


def engines(result):
    return [region.engine for region in result.regions]


def test_a_wide_clifford_circuit_is_sampled_past_every_word_edge():
    circuit = ghz(200)
    circuit.x([1, 64, 129])
    result = ql.run(circuit, shots=3000, seed=1)
    ones = "".join("01"[qubit in (1, 64, 129)] for qubit in reversed(range(200)))
    assert result.counts.keys() == {ones, ones.translate({48: 49, 49: 48})}
    assert abs(result.counts[ones] - 1500) < 150
    assert "engine=frames backend=cpu" in str(result.plan)
    assert "dense: " in str(result.plan)


def test_the_engine_follows_the_width_the_request_and_the_option():
    assert engines(ql.plan(ghz(8), shots=100)) == ["dense"]
    assert engines(ql.plan(ghz(22), shots=100)) == ["frames"]
    assert engines(ql.plan(ghz(22), shots=100, engine="dense")) == ["dense"]
    assert engines(ql.plan(ghz(22), shots=100, statevector=True)) == ["dense"]
    assert engines(ql.plan(ghz(2), shots=100, engine="frames")) == ["frames"]


def test_expectations_go_to_frames_once_a_state_is_more_work():
    assert engines(ql.plan(ghz(8), observables="X" * 8)) == ["dense"]
    assert engines(ql.plan(ghz(22), observables="X" * 22)) == ["frames"]
    result = ql.run(ghz(100), observables=["Z" + "I" * 98 + "Z", "YY" + "X" * 98, "Z" + "I" * 99])
    assert (engines(result.plan), result.expectations.tolist()) == (["frames"], [1, -1, 0])


def test_a_clifford_light_cone_runs_on_frames():
    circuit = ghz(60, spare=1)
    circuit.ry(1.0, 60)
    circuit.cx(59, 60)
    result = ql.run(circuit, observables="IZ" + "I" * 58 + "Z")
    assert (engines(result.plan), result.expectations.tolist()) == (["frames"], [1])


@pytest.mark.parametrize("shots", [0, 100])
def test_expectations_run_when_the_cuda_backend_is_asked_for(emulated_gpu, shots):
    request = {"observables": ["X" * 22, "Z" * 22], "shots": shots, "seed": 1}
    result = ql.run(ghz(22), backend="cuda", **request)
    assert (engines(result.plan), result.expectations.tolist()) == (["frames"], [1, 1])
    assert result.counts == ql.run(ghz(22), backend="cpu", **request).counts
    assert emulated_gpu.launches.count("run_frames") == (shots > 0)
    assert ql.plan(ghz(22), observables="X" * 22).regions[0].backend == "cpu"


def test_the_plan_names_the_gate_that_rules_frames_out():
    circuit = ghz(22)
    circuit.rz(1e-9, 5)
    assert "frames: rz(1e-09) on qubit 5 is not a Clifford gate" in str(ql.plan(circuit, shots=100))
    assert "frames: rz(1e-09) on qubit 5" in str(ql.plan(circuit, shots=100, observables="X" * 22))


def test_a_clifford_region_runs_beside_a_dense_one():
    circuit = ghz(100, spare=1)
    circuit.ry(1.0, 100)
    result = ql.run(circuit, shots=20_000, observables="Z" + "I" * 100, seed=1)
    assert engines(result.plan) == ["frames", "dense"]
    assert result.expectations == pytest.approx([np.cos(1.0)])
    law = {first + rest * 100: (1 + sign * np.cos(1.0)) / 4 for first, sign in (("0", 1), ("1", -1)) for rest in "01"}
    assert {key: count / 20_000 for key, count in result.counts.items()} == pytest.approx(law, abs=0.015)


def test_a_stim_circuit_gives_the_samplers_shots_with_the_first_result_on_the_right(tmp_path):
    circuit = memory()
    circuit.to_file(tmp_path / "memory.stim")
    rows, tallies = np.unique(ql.frames.compile_sampler(circuit, seed=3).sample(3000), axis=0, return_counts=True)
    expected = {
        "".join("01"[bit] for bit in row[::-1].tolist()): tally for row, tally in zip(rows, tallies, strict=True)
    }
    for source in (circuit, tmp_path / "memory.stim"):
        assert ql.run(source, shots=3000, seed=3).counts == expected
    assert engines(ql.plan(circuit)) == ["frames"]
    assert ql.run(stim.Circuit("X 2"), shots=5).counts == {"100": 5}


@pytest.mark.parametrize(
    ("circuit", "options"),
    [
        (memory(), {"statevector": True}),
        (memory(), {"engine": "dense"}),
        (memory(), {"parameters": [1.0]}),
        (ghz(2), {"engine": "frames", "observables": "ZZ", "statevector": True}),
    ],
)
def test_what_frames_cannot_give_is_refused(circuit, options):
    with pytest.raises(RequestError, match=r"frames|Stim"):
        ql.run(circuit, shots=1, **options)


def test_the_planned_memory_is_the_least_limit():
    needed = ql.plan(memory(), shots=10_000).memory_bytes
    assert (
        ql.run(memory(), shots=10_000, seed=1, memory_limit=needed).counts
        == ql.run(memory(), shots=10_000, seed=1).counts
    )
    with pytest.raises(NotEnoughMemoryError, match="fewer shots"):
        ql.plan(memory(), shots=10_000, memory_limit=needed - 1)


@pytest.fixture
def slow_cpu(emulated_gpu):
    """A calibration under which a block of the test's circuit saves 0.4 s or so, and the GPU starts in one."""
    cpu = built_in_rates("cpu", simd_level()) | {"frames": asdict(FrameEffort(calls=0.0, result_bytes=0.4 / 3072))}
    rates = built_in_rates("cuda", simd_level()) | {"frames": asdict(FrameEffort(calls=0.01))}
    save(simd_level(), cpu, GpuRates("Host emulation", 1.0, rates))
    return emulated_gpu


def test_a_sampler_moves_to_the_gpu_once_that_pays_and_no_bit_changes(slow_cpu):
    sampler, on_cpu = (ql.frames.compile_detector_sampler(memory(), seed=1, backend=it) for it in ("auto", "cpu"))
    launches = []
    for shots in (1024, 1024, 1024, 1):
        assert np.array_equal(sampler.sample(shots, bit_packed=True), on_cpu.sample(shots, bit_packed=True))
        launches.append((gpu_is_started(), slow_cpu.launches.count("run_frames")))
    assert launches == [(False, 0), (False, 0), (True, 1), (True, 1)]


def test_a_run_goes_to_the_gpu_by_seconds_and_gives_the_same_counts(slow_cpu):
    assert ql.plan(ghz(30), shots=100).regions[0].backend == "cpu"
    result = ql.run(ghz(30), shots=6000, seed=1, threads=1)
    assert result.plan.regions[0].backend == "cuda"
    assert result.counts == ql.run(ghz(30), shots=6000, seed=1, backend="cpu").counts
