"""Finds the GPUs that this process can use, or says why there is none."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

from qlockstep.errors import NoGpuError
from qlockstep.hardware.gpu import Gpu

_INSTALL = 'pip install ".[cuda]" (in a clone of qlockstep)'
# cudaErrorStubLibrary, cudaErrorInsufficientDriver, cudaErrorSystemDriverMismatch, cudaErrorCompatNotSupportedOnDevice
_DRIVER_STATUSES = (34, 35, 803, 804)
_share = ContextVar("share of the GPUs", default=(0, 1))


def has_cuda_extra() -> bool:
    return find_spec("cupy") is not None


def gpu_is_started() -> bool:
    """Whether a search has already paid for importing CuPy and starting the driver."""
    return _search.cache_info().currsize > 0


def find_gpus() -> tuple[Gpu, ...]:
    """At least one. `CUDA_VISIBLE_DEVICES` chooses and orders them."""
    found = _search()
    if isinstance(found, NoGpuError):
        raise NoGpuError(str(found), found.cause)
    index, processes = _share.get()
    return found[index % len(found) :: processes]


@contextmanager
def dealt_gpus(index: int, processes: int) -> Iterator[None]:
    """Deals the GPUs out among the processes of one host. If there are too few, they go round again."""
    token = _share.set((index, processes))
    try:
        yield
    finally:
        _share.reset(token)


def find_gpu() -> Gpu:
    return find_gpus()[0]


@cache
def _search() -> tuple[Gpu, ...] | NoGpuError:
    if not has_cuda_extra():
        return NoGpuError(f"The cuda extra is not installed. Install it with: {_INSTALL}", "extra")
    try:
        import cupy
    except ImportError as error:
        return NoGpuError(f"CuPy fails to load ({_gist(error)}). Reinstall it with: {_INSTALL}", "extra")
    try:
        gpus = [Gpu(cupy.cuda, index) for index in range(cupy.cuda.runtime.getDeviceCount())]
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if error.status in _DRIVER_STATUSES:
            cure = "Install an NVIDIA driver for CUDA 13 (580 or later), or give the container access to it."
            return NoGpuError(f"The NVIDIA driver is missing or too old ({_gist(error)}). {cure}", "driver")
        cure = "Check nvidia-smi and CUDA_VISIBLE_DEVICES. A forked process cannot use its parent's GPU: spawn it."
        return NoGpuError(f"The NVIDIA driver offers no GPU ({_gist(error)}). {cure}", "device")
    return _compilable(cupy.cuda, gpus)


def _compilable(cuda: Any, gpus: list[Gpu]) -> tuple[Gpu, ...] | NoGpuError:
    try:
        supported = cuda.nvrtc.getSupportedArchs()
    except (ImportError, OSError, RuntimeError) as error:
        return NoGpuError(f"NVRTC fails to load ({_gist(error)}). Install it with: {_INSTALL}", "compiler")
    if usable := tuple(gpu for gpu in gpus if int(gpu.compute_capability) in supported):
        return usable
    found = ", ".join(f"{gpu.name} (sm_{gpu.compute_capability})" for gpu in gpus) or "none"
    reason = f"NVRTC compiles for sm_{min(supported)} to sm_{max(supported)}, and the GPUs here are: {found}."
    return NoGpuError(f"{reason} Use another GPU, or for a newer one upgrade nvidia-cuda-nvrtc.", "device")


def _gist(error: Exception) -> str:
    lines = (line for line in str(error).splitlines() if any(map(str.isalpha, line)))
    return next(lines, type(error).__name__)
