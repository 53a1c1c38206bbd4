import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from emulation.stand_in import CudaError, EmulatedCuda

from qlockstep.errors import NoGpuError
from qlockstep.hardware import find_gpu, find_gpus, gpu, gpu_is_started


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
def test_each_missing_part_has_its_own_cause_and_cure(emulated_gpu, spoil, cause, cure):
    spoil(emulated_gpu)
    with pytest.raises(NoGpuError, match=cure) as raised:
        find_gpu()
    assert raised.value.cause == cause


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
