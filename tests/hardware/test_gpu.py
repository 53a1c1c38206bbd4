import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from emulation.stand_in import CudaError, EmulatedCuda

import qlockstep as ql
from qlockstep.errors import NoGpuError
from qlockstep.hardware import cuda_versions, find_gpu, find_gpus, gpu, gpu_is_started
from qlockstep.hardware.gpu_search import dealt_gpus


def failing(error):
    def fail(*_):
        raise error

    return fail


@pytest.mark.parametrize(
    ("spoil", "cause", "cure"),
    [
        (lambda cuda: sys.modules.update(cupy=None), "extra", r"\.\[cuda\]"),
        (lambda cuda: setattr(cuda.runtime, "getDeviceCount", failing(CudaError(35))), "driver", "580"),
        (lambda cuda: setattr(cuda, "devices", 0), "device", "CUDA_VISIBLE_DEVICES"),
        (lambda cuda: setattr(cuda.nvrtc, "getSupportedArchs", lambda: (100, 120)), "device", "sm_90"),
        (lambda cuda: setattr(cuda.nvrtc, "getSupportedArchs", failing(RuntimeError())), "compiler", "pip install"),
    ],
)
def test_each_missing_part_has_its_own_cause_and_cure(emulated_gpu, monkeypatch, spoil, cause, cure):
    monkeypatch.setattr(cuda_versions, "driver_version", lambda: 0)
    spoil(emulated_gpu)
    with pytest.raises(NoGpuError, match=cure) as raised:
        find_gpu()
    assert raised.value.cause == cause


@pytest.mark.parametrize(
    ("version", "words"),
    [
        (0, "is missing. Install version 580"),
        (11080, "too old: it runs CUDA 11.8.* 525 or later for the extra cuda12"),
        (12020, r"too old: it runs CUDA 12.2.* uninstall cupy-cuda13x.*\[cuda12\]"),
        (13000, "does not work.*nvidia-smi"),
    ],
)
def test_the_doctor_tells_an_old_driver_from_a_missing_one(emulated_gpu, monkeypatch, version, words):
    monkeypatch.setattr(cuda_versions, "driver_version", lambda: version)
    emulated_gpu.runtime.getDeviceCount = failing(CudaError(35))
    assert re.search(words, ql.doctor())


@pytest.mark.parametrize(("version", "extra"), [(0, "[cuda]"), (12040, "[cuda12]"), (13010, "[cuda]")])
def test_the_extra_that_is_named_fits_the_driver(emulated_gpu, monkeypatch, version, extra):
    monkeypatch.setattr(cuda_versions, "driver_version", lambda: version)
    sys.modules["cupy"] = None
    assert extra in ql.doctor()


@pytest.mark.parametrize(("major", "supported", "words"), [(7, (75, 90), "[cuda12]"), (6, (50, 70, 90), "sm_70 to")])
def test_an_old_gpu(emulated_gpu, major, supported, words):
    properties = emulated_gpu.runtime.getDeviceProperties(0) | {"major": major}
    emulated_gpu.runtime.getDeviceProperties = lambda index: properties
    emulated_gpu.nvrtc.getSupportedArchs = lambda: supported
    assert words in ql.doctor()


def test_a_rank_opens_only_its_own_gpu(emulated_gpu):
    emulated_gpu.devices, emulated_gpu.busy = 4, {0}
    with dealt_gpus(2, 4):
        assert ql.run("OPENQASM 3; qubit q; U(pi, 0, 0) q;", shots=3, backend="cuda", engine="dense").counts == {"1": 3}
        assert ql.frames.compile_sampler("X 0\nM 0\n", backend="cuda").sample(3).all()
    assert emulated_gpu.contexts == {2}


def test_the_callers_own_device_stays_current(emulated_gpu):
    emulated_gpu.devices = 2
    emulated_gpu.runtime.setDevice(1)
    find_gpu().free_memory()
    assert emulated_gpu.runtime.getDevice() == 1


def test_the_search_is_made_once(emulated_gpu):
    emulated_gpu.devices = 2
    assert not gpu_is_started()
    assert len(find_gpus()) == 2
    assert gpu_is_started()
    assert find_gpu() is find_gpus()[0]


def test_memory_is_counted_and_returned(emulated_gpu):
    emulated_gpu.capacity = 1000
    memory = find_gpu().allocate(600)
    assert find_gpu().free_memory() == 400
    with pytest.raises(MemoryError):
        find_gpu().allocate(600)
    del memory
    assert find_gpu().free_memory() == 1000


def test_long_copies_go_in_pieces(emulated_gpu, monkeypatch):
    monkeypatch.setattr(gpu, "_COPY_BYTES", 32)
    sent, received, memory = np.arange(10.0), np.empty(10), find_gpu().allocate(80)
    find_gpu().upload(memory.address, sent)
    find_gpu().download(received, memory.address)
    assert np.array_equal(sent, received)
    assert emulated_gpu.downloads == [32, 32, 16]


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA needs Linux")
def test_the_stand_in_offers_only_what_cupy_has():
    from cupy import cuda

    stand_in = EmulatedCuda(None)
    for part in ("runtime", "driver", "nvrtc", "Stream"):
        for name, value in vars(getattr(stand_in, part)).items():
            real = getattr(getattr(cuda, part), name)
            assert real == value if isinstance(value, int) else callable(real) != isinstance(value, SimpleNamespace)


@pytest.mark.skipif(sys.platform != "linux", reason="CUDA needs Linux")
def test_the_real_cupy_without_a_gpu_gives_a_cause():
    script = "from qlockstep.hardware import find_gpu\ntry: find_gpu()\nexcept Exception as error: print(error.cause)"
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run([sys.executable, "-c", script], env=hidden, capture_output=True, text=True, check=True)
    assert done.stdout.strip() in ("driver", "device")
