"""The emulation reports each kind of fault that it claims to find."""

import struct

import pytest

from qlockstep.errors import GpuError
from qlockstep.hardware import Kernel, find_gpu

SOURCE = """
#include "common/device.h"
struct Arguments { float* out; long long fault; };
QLOCKSTEP_KERNEL(mirror, Arguments, 32, 1) {
    float* const shared = reinterpret_cast<float*>(shared_memory);
    const long long fault = arguments.fault;
    if (fault != 1 || threadIdx.x != 5) shared[threadIdx.x] = threadIdx.x;
    if (fault == 2 && threadIdx.x == 0) return;
    if (fault != 3) __syncthreads();
    const float value = shared[fault == 3 ? threadIdx.x / 2 : 31 - threadIdx.x + (fault == 4)];
    if (fault == 5) shared[threadIdx.x] = 0;
    if (fault == 8) __syncthreads();
    if (fault >= 8) atomicXor(reinterpret_cast<unsigned*>(shared), 1);
    arguments.out[(fault == 6 ? 0 : 32 * blockIdx.x) + threadIdx.x + (fault == 7)] = value;
}
"""
FAULTS = ["", "never written", "barrier", "race", "out of bounds", "race", "race", "out of bounds", "", "race"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("kernel") / "mirror.cu"
    path.write_text(SOURCE)
    return str(path)


@pytest.mark.parametrize(("number", "report"), list(enumerate(FAULTS)))
def test_faults(emulated_gpu, source, number, report):
    gpu = find_gpu()
    out = gpu.allocate(2 * 32 * 4)
    gpu.launch(Kernel(source, (), "mirror"), 2, 32, 32 * 4, struct.pack("QQ", out.address, number))
    if report:
        with pytest.raises(GpuError, match=report):
            gpu.synchronize()
    else:
        gpu.synchronize()
