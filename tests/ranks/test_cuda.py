"""Ranks on emulated GPUs, and beside ranks on the CPU."""

import os
import sys
import tempfile
from functools import cache, partial
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path

import numpy as np
import pytest
import rank_circuits
from emulation.stand_in import EmulatedCuda, Toolchain
from rank_launch import on_ranks

import qlockstep as ql
from qlockstep.hardware import find_gpus
from qlockstep.hardware.gpu_search import dealt_gpus

QUBITS = 18
OBSERVABLES = rank_circuits.paulis(QUBITS)[-6:]
CASES = {
    "gates": (partial(rank_circuits.every_kind_of_gate, QUBITS, 4, 25), {"statevector": True}),
    "prepared": (partial(rank_circuits.prepared, QUBITS), {"statevector": True, "observables": OBSERVABLES}),
    "dynamic": (partial(rank_circuits.dynamic, QUBITS), {}),
}


@cache
def _emulate_a_gpu():
    cupy = sys.modules["cupy"] = module_from_spec(ModuleSpec("cupy", None))
    # An emulated kernel is linked to the runtime of the rank that built it, so ranks cannot share a cache.
    folder = os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=Path.cwd())
    cupy.cuda = EmulatedCuda(Toolchain(Path(folder)))
    return cupy.cuda


def _run(name, comm, backend):
    build, request = CASES[name]
    return ql.run(build(), shots=4, seed=2, comm=comm, backend=backend, **request)


def _mixed(name, comm):
    """Ranks 0 and 3 have a GPU, so every kind of rank trades with every other."""
    cuda = _emulate_a_gpu() if comm.rank in (0, 3) else None
    return _run(name, comm, "cuda" if cuda else "cpu"), len(cuda.launches) if cuda else 0


JOBS = {name: partial(_mixed, name) for name in CASES}


@pytest.mark.skipif(sys.platform != "linux", reason="the GPU emulation needs Linux, as CUDA does")
def test_slices_on_gpus_give_the_bits_of_one_cpu(tmp_path):
    """One test for all cases, since each worker that took a case would run them all on ranks of its own."""
    for name, outcomes in on_ranks(4, __file__, list(JOBS), tmp_path).items():
        (results, launches), expected = zip(*outcomes, strict=True), _run(name, None, "cpu")
        assert list(map(bool, launches)) == [True, False, False, True], name
        assert [result.counts for result in results] == [expected.counts] * 4, name
        if expected.statevector is not None:
            assert np.array_equal(results[0].statevector.view(np.uint8), expected.statevector.view(np.uint8)), name
        if expected.expectations is not None:
            np.testing.assert_allclose(results[3].expectations, expected.expectations, rtol=0, atol=1e-12, err_msg=name)


@pytest.mark.parametrize(("processes", "hands"), [(2, [[0, 2], [1]]), (4, [[0], [1], [2], [0]])])
def test_the_gpus_of_a_host_are_dealt_among_its_ranks(emulated_gpu, processes, hands):
    emulated_gpu.devices = 3
    gpus = find_gpus()
    for index, hand in enumerate(hands):
        with dealt_gpus(index, processes):
            assert list(map(gpus.index, find_gpus())) == hand
    assert find_gpus() == gpus
