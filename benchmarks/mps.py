"""Times the decomposition of matrix product states beside LAPACK's, and the engine as the qubits grow tenfold.

Run it with OPENBLAS_NUM_THREADS=1. The bench compares the engine with Aer and quimb, on its families `wide`.
"""

import multiprocessing
import resource
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from clock import best_seconds
from qiskit import QuantumCircuit

import qlockstep as ql
from qlockstep.hardware import simd_level
from qlockstep.kernels import _mps


def decompositions():
    rng = np.random.default_rng(1)
    for size in (64, 256, 512):
        matrix = (rng.normal(size=(size, size)) + 1j * rng.normal(size=(size, size))) / size
        ours, lapack = best_seconds(_mps.singular, matrix, simd_level(), 1), best_seconds(np.linalg.svd, matrix)
        print(f"SVD of {size} x {size}: {ours * 1e3:.1f} ms, LAPACK {lapack * 1e3:.1f} ms, ratio {ours / lapack:.2f}")


def seconds_and_bytes(qubits):
    circuit = QuantumCircuit(qubits)
    for _ in range(7):
        circuit.rx(0.9, range(qubits))
        for first in (0, 1):
            circuit.rzz(1.0, range(first, qubits - 1, 2), range(first + 1, qubits, 2))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds = best_seconds(ql.run, circuit, shots=1000, max_bond=32, threads=1)
    return seconds, 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)


def scaling():
    """Each width has a process of its own, whose peak memory is that of its job."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        narrow, wide = pool.map(seconds_and_bytes, (200, 2000))
    for qubits, (seconds, held) in ((200, narrow), (2000, wide)):
        print(f"{qubits} qubits at a bond of 32: {seconds:.2f} s, {held / 2**20:.1f} MiB")
    print(f"ratios: {wide[0] / narrow[0]:.1f} in time, {wide[1] / narrow[1]:.1f} in memory")


if __name__ == "__main__":
    scaling()
    decompositions()
