"""The part of gpu_check.py that checks and times the Pauli-frame engine."""

import os
import sys
from threading import Event
from unittest.mock import patch

import numpy as np
import stim
from clock import best_seconds
from frame_baselines import Baselines
from frame_circuits import biased, memory, toric_products, with_heralds

import qlockstep as ql
from qlockstep.engines.frames import cuda
from qlockstep.engines.frames.runner import ShotRange
from qlockstep.hardware import find_gpu, find_gpus
from qlockstep.kernels._frames import BLOCK_SHOTS

SURFACE = "surface_code:rotated_memory_z"
BATCH_BYTES = 1 << 30
STRONG_NOISE = """REPEAT 3 {
    H 0 \n C_XYZ 1 \n SPP X0*Y1*Z2 \n DEPOLARIZE2(0.9) 0 2 \n E(0.1) X0 Z1 \n ELSE_CORRELATED_ERROR(0.6) Y2
    MRY(0.4) 0 \n CX rec[-1] 1 \n MXX 1 2 \n DETECTOR rec[-1] rec[-2] \n OBSERVABLE_INCLUDE(0) X1
}"""


def our_loop(circuit, shots, batch_bytes=16 << 20, **options):
    """A call that fills the same packed arrays again and again, as a decoding loop does, and gives its shots."""
    sampler = ql.frames.compile_detector_sampler(circuit, seed=1, **options)
    batch = min(shots, 1 << (8 * batch_bytes // circuit.num_detectors).bit_length() - 1)
    packed = {"bit_packed": True, "separate_observables": True}
    detectors, observables = sampler.sample(batch, **packed)

    def call():
        for _ in range(shots // batch):
            sampler.sample(batch, dets_out=detectors, obs_out=observables, **packed)
        return shots // batch * batch

    return call


def stim_writer(circuit, shots):
    """Stim's fastest path."""
    sampler = circuit.compile_detector_sampler(seed=2)

    def call():
        sampler.sample_write(shots, filepath=os.devnull, format="b8")
        return shots

    return call


def tables(circuit, shots, backend):
    measured = ql.frames.compile_sampler(circuit, seed=1, backend=backend)
    detected = ql.frames.compile_detector_sampler(circuit, seed=1, backend=backend)
    end = ql.frames.trajectories(circuit, 100, seed=1, backend=backend)
    events, flips = detected.sample(shots, separate_observables=True, bit_packed=True)
    tally = detected.count(shots, postselect=np.arange(circuit.num_detectors) % 97 == 1)
    counts = [tally.kept, tally.errors, *tally.flips]
    return end.x, end.z, measured.sample(100), measured.sample(shots, bit_packed=True), events, flips, counts


def fault_tables(circuit, shots, backend):
    detected = ql.frames.compile_detector_sampler(circuit, seed=1, backend=backend)
    model = ql.frames.compile_dem_sampler(circuit.detector_error_model(), seed=1, backend=backend)
    return detected.sample(shots, faults=4, bit_packed=True), *model.sample(shots, return_errors=True, bit_packed=True)


def check_frames(distance):
    middle, shots = min(distance, 9), 80 * distance**2
    circuits = {
        "a small code": memory(SURFACE, 3, 0.01),
        "a large code": memory(SURFACE, distance, 0.001),
        "rare noise": memory(SURFACE, distance, 0.0001),
        "a long run": memory("repetition_code:memory", 3, 0.001, rounds=distance**3),
        "products": toric_products(middle, 0.01),
        "erasure": with_heralds(middle, 0.001, "HERALDED_ERASE(0.05)"),
        "biased noise": biased(middle, 0.01),
        "strong noise": stim.Circuit(STRONG_NOISE),
    }
    for name, circuit in circuits.items():
        if not all(map(np.array_equal, tables(circuit, shots, "cuda"), tables(circuit, shots, "cpu"))):
            sys.exit(f"the frames of {name} differ from the CPU's.")
    if not all(map(np.array_equal, *(fault_tables(circuits["a small code"], shots, it) for it in ("cuda", "cpu")))):
        sys.exit("fixed faults or an error model differ from the CPU's.")
    with patch.object(cuda, "_WORK_PER_LAUNCH", 3000):
        small = circuits["a small code"] * 6
        if not all(map(np.array_equal, tables(small, shots, "cuda"), tables(small, shots, "cpu"))):
            sys.exit("A program that is resumed over many launches differs from the CPU's.")
    print(f"  {len(circuits) + 1} circuits agree, on {len(find_gpus())} GPU(s)")


def report_times(distance, blocks):
    """`blocks` of shots go into each run of a baseline."""
    circuit, shots = memory(SURFACE, distance, 0.001), blocks * BLOCK_SHOTS
    calls = (
        our_loop(circuit, shots * max(1, blocks // 64), BATCH_BYTES, backend="cuda"),
        our_loop(circuit, shots, backend="cpu"),
        stim_writer(circuit, max(shots // 16, BLOCK_SHOTS)),
    )
    sampled, cpu, theirs = (call() / best_seconds(call) for call in calls)
    print(
        f"  distance {distance}: {sampled / 1e6:.3g} Mshots/s with the copy to the host, "
        f"{sampled / theirs:.3g}x one Stim core, {sampled / cpu:.3g}x the CPU"
    )

    baselines, flips = Baselines(circuit, find_gpu(), 1, blocks), np.empty((shots, 1), np.uint8)
    wanted = ShotRange(
        key=1, first_shot=0, outputs=np.empty((shots, 0), np.uint8), columns=0, finals=flips, randomized=False
    )
    batched = best_seconds(baselines.device.run, wanted, Event())
    for name, job in (
        ("a launch per gate", baselines.launch_per_gate),
        ("a stream per gate", baselines.stream_per_gate),
    ):
        print(f"    one launch is {best_seconds(job) / batched:.3g}x {name} ({baselines.launches:,} launches)")
        if not np.array_equal(baselines.first_observable(), flips[:, 0]):
            sys.exit(f"{name} gives other bits than one launch.")


def report_frame_times(max_distance):
    print("  surface code memory at p = 0.001")
    for distance in sorted({min(distance, max_distance) for distance in (5, 11, 25)}):
        report_times(distance, max(1, max_distance**3 // 32))
