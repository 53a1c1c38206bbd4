"""The time, memory and traffic of a state on ranks. Linux only.

mpiexec -n 2 python benchmarks/ranks.py time      two ranks of one thread against one process of two
mpiexec -n 2 python benchmarks/ranks.py frames    the same for a file of detection events
mpiexec -n 2 python benchmarks/ranks.py memory
mpiexec -n 8 python benchmarks/ranks.py traffic
python benchmarks/ranks.py prediction
"""

import os
import resource
import sys
import time
from functools import partial

import numpy as np
import stim
from mpi4py import MPI

import qlockstep as ql
from qlockstep._sizes import format_bytes
from qlockstep.bench.families.gates import random_grid

WORLD = MPI.COMM_WORLD
AMPLITUDE_BYTES = {"single": 8, "double": 16}


def grid(qubits):
    return random_grid(qubits, np.random.default_rng(1))


def report(line):
    if not WORLD.rank:
        print(line, flush=True)


def seconds_on_all(call):
    """Ranks that wait must sleep, since MPI's own barrier would take a core from the rank that works."""
    start = time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    request = WORLD.Ibarrier()
    while not request.Test():
        time.sleep(0.02)
    WORLD.Barrier()
    return WORLD.allreduce(seconds, MPI.MAX)


def compare(label, call):
    """The two take turns, so that both meet the same disturbances."""
    WORLD.Barrier()
    alone = (lambda: None) if WORLD.rank else partial(call, threads=WORLD.size)
    turns = [(seconds_on_all(alone), seconds_on_all(partial(call, threads=1, comm=WORLD))) for _ in range(3)]
    one, many = map(min, zip(*turns, strict=True))
    report(f"{label}: one process {one:.2f} s, {WORLD.size} ranks {many:.2f} s, {many / one:.2f}x")


def compare_time():
    for precision in AMPLITUDE_BYTES:
        run = partial(ql.run, grid(26), precision=precision, backend="cpu")
        compare(f"26 qubits, {precision}, 1,000 shots", partial(run, shots=1000))
        compare(f"26 qubits, {precision}, statevector", partial(run, statevector=True))


def compare_frames():
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=15, rounds=15, after_clifford_depolarization=0.001
    )

    def write(format, **options):
        sampler = ql.frames.compile_detector_sampler(circuit, backend="cpu", **options)
        sampler.sample_write(2_000_000, filepath=os.devnull, format=format)

    for format in ("b8", "r8"):
        compare(f"2,000,000 shots at distance 15 as {format}", partial(write, format))


def measure_memory():
    ql.run(grid(28), shots=1000, observables=["X" * 28], precision="single", backend="cpu", comm=WORLD)
    peak = WORLD.allreduce(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024, MPI.MAX)
    slice_bytes = (8 << 28) // WORLD.size
    report(
        f"28 qubits, single: a rank peaks at its {format_bytes(slice_bytes)} plus {(peak - slice_bytes) / 1e6:.0f} MB"
    )


def count_traffic():
    for precision, size in AMPLITUDE_BYTES.items():
        plan = ql.run(grid(26), shots=1000, precision=precision, backend="cpu", comm=WORLD).plan
        slices = plan.sent_bytes * WORLD.size / (size << 26)
        report(f"26 qubits, {precision}, {WORLD.size} ranks: {plan.exchanges} exchanges, {slices:.2f} slices")


def predict():
    for qubits in range(36, 45, 2):
        plan = ql.plan(grid(qubits), shots=1000, threads=8, ranks=1 << qubits - 30)
        sizes = map(format_bytes, (16 << qubits, plan.memory_bytes, plan.sent_bytes))
        report("| {} | {:,} | {} | {} | {} | {} |".format(qubits, plan.ranks, *sizes, plan.exchanges))


PARTS = {
    "time": compare_time,
    "frames": compare_frames,
    "memory": measure_memory,
    "traffic": count_traffic,
    "prediction": predict,
}

if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in PARTS:
        sys.exit(__doc__)
    PARTS[sys.argv[1]]()
