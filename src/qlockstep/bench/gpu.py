"""Asks the drivers, not the SDKs, what GPU there is and whether this process has used it."""

import ctypes
from dataclasses import dataclass
from typing import Any

_CL_DEVICE_TYPE_GPU = 4
_CL_DEVICE_NAME = 0x102B
_CL_DRIVER_VERSION = 0x102D


@dataclass(frozen=True)
class Gpu:
    """`cuda` is the driver library. With OpenCL there is none, and the adapter itself must wait and verify."""

    name: str
    driver: str
    cuda: Any = None

    def was_used(self) -> bool:
        if self.cuda is None:
            return True
        flags, active = ctypes.c_uint(), ctypes.c_int()
        self.cuda.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(active))
        return bool(active.value)

    def wait(self) -> None:
        if self.cuda is None or not self.was_used():
            return
        context = ctypes.c_void_p()
        self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        self.cuda.cuCtxPushCurrent_v2(context)
        status = self.cuda.cuCtxSynchronize()
        self.cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
        self.cuda.cuDevicePrimaryCtxRelease_v2(0)
        if status:
            raise RuntimeError(f"The GPU failed with CUDA error {status}.")


def find_cuda() -> Gpu:
    cuda = _library("libcuda.so.1", "NVIDIA driver")
    name, version = ctypes.create_string_buffer(256), ctypes.c_int()
    if cuda.cuInit(0) or cuda.cuDeviceGetName(name, len(name), 0) or cuda.cuDriverGetVersion(ctypes.byref(version)):
        raise NotImplementedError("No GPU: the NVIDIA driver finds no device.")
    return Gpu(name.value.decode(errors="replace"), f"CUDA {version.value // 1000}.{version.value % 1000 // 10}", cuda)


def find_opencl() -> Gpu:
    opencl = _library("libOpenCL.so.1", "OpenCL loader")
    platforms, count, device = (ctypes.c_void_p * 16)(), ctypes.c_uint(), ctypes.c_void_p()
    opencl.clGetPlatformIDs(len(platforms), platforms, ctypes.byref(count))

    def ask(what: int) -> str:
        text = ctypes.create_string_buffer(256)
        opencl.clGetDeviceInfo(device, what, ctypes.c_size_t(len(text)), text, None)
        return text.value.decode(errors="replace")

    for platform in platforms[: count.value]:
        kind = ctypes.c_uint64(_CL_DEVICE_TYPE_GPU)
        if not opencl.clGetDeviceIDs(ctypes.c_void_p(platform), kind, 1, ctypes.byref(device), None):
            return Gpu(ask(_CL_DEVICE_NAME), f"OpenCL driver {ask(_CL_DRIVER_VERSION)}")
    raise NotImplementedError("No GPU: OpenCL lists none.")


def _library(file: str, what: str) -> Any:
    try:
        return ctypes.CDLL(file)
    except OSError:
        raise NotImplementedError(f"No GPU: this machine has no {what}.") from None
