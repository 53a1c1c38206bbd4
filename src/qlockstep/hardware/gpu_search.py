"""Finds the GPUs that this process can use, or says why there is none."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import Any

from qlockstep.errors import NoGpuError
from qlockstep.hardware.cuda_versions import OLDEST_ARCHITECTURE, change_to_cuda_12, driver_trouble, install_command
from qlockstep.hardware.gpu import Gpu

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
        return NoGpuError(f"The cuda extra is not installed. Install it with: {install_command()}", "extra")
    try:
        import cupy
    except ImportError as error:
        return NoGpuError(f"CuPy fails to load ({_gist(error)}). Reinstall it with: {install_command()}", "extra")
    try:
        gpus = [Gpu(cupy.cuda, index) for index in range(cupy.cuda.runtime.getDeviceCount())]
    except cupy.cuda.runtime.CUDARuntimeError as error:
        if error.status in _DRIVER_STATUSES:
            return NoGpuError(driver_trouble(cupy.cuda.driver.get_build_version(), _gist(error)), "driver")
        cure = "Check nvidia-smi and CUDA_VISIBLE_DEVICES. A forked process cannot use its parent's GPU: spawn it."
        return NoGpuError(f"The NVIDIA driver offers no GPU ({_gist(error)}). {cure}", "device")
    return _compilable(cupy.cuda, gpus)


def _compilable(cuda: Any, gpus: list[Gpu]) -> tuple[Gpu, ...] | NoGpuError:
    major = 12 if cuda.driver.get_build_version() < 13000 else 13
    try:
        supported = [number for number in cuda.nvrtc.getSupportedArchs() if number >= OLDEST_ARCHITECTURE]
    except (ImportError, OSError, RuntimeError) as error:
        return NoGpuError(
            f"NVRTC fails to load ({_gist(error)}). Install it with: {install_command(major)}", "compiler"
        )
    if usable := tuple(gpu for gpu in gpus if int(gpu.compute_capability) in supported):
        return usable
    found = ", ".join(f"{gpu.name} (sm_{gpu.compute_capability})" for gpu in gpus) or "none"
    reason = f"The kernels compile for sm_{min(supported)} to sm_{max(supported)}, and the GPUs here are: {found}."
    if any(OLDEST_ARCHITECTURE <= int(gpu.compute_capability) < min(supported) for gpu in gpus):
        return NoGpuError(f"{reason} {change_to_cuda_12()}", "device")
    return NoGpuError(f"{reason} Use another GPU, or for a newer one upgrade NVRTC.", "device")


def _gist(error: Exception) -> str:
    lines = (line for line in str(error).splitlines() if any(map(str.isalpha, line)))
    return next(lines, type(error).__name__)
