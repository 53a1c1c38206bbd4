"""Which of the CUDA extras suits this machine's driver."""

import ctypes

# By the major version of CUDA: the extra, the packages that it brings, and the first driver that runs it.
_EXTRAS = {
    13: ("cuda", "cupy-cuda13x nvidia-cuda-nvrtc", 580),
    12: ("cuda12", "cupy-cuda12x nvidia-cuda-nvrtc-cu12", 525),
}
# The kernels take their arguments as __grid_constant__.
OLDEST_ARCHITECTURE = 70


def driver_version() -> int:
    """The latest CUDA that the driver runs, such as 12040 for 12.4, or 0 without a driver. It opens no GPU."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return 0
    return version.value


def install_command(major: int | None = None) -> str:
    """By default, of the extra that fits the driver."""
    major = major or (12 if driver_version() // 1000 == 12 else 13)
    return f'pip install ".[{_EXTRAS[major][0]}]" (in a clone of qlockstep)'


def change_to_cuda_12() -> str:
    """Two builds of CuPy in one environment break each other."""
    return f"Run pip uninstall {_EXTRAS[13][1]}, and then {install_command(12)}."


def driver_trouble(built_for: int, cause: str) -> str:
    """Why CuPy for that version of CUDA cannot use the driver, and the way out."""
    version, major = driver_version(), built_for // 1000
    wanted = f"{_EXTRAS.get(major, _EXTRAS[13])[2]} or later"
    if not version:
        return f"The NVIDIA driver is missing. Install version {wanted}, or give the container access to it."
    if version // 1000 >= major:
        return f"The NVIDIA driver does not work ({cause}). Check nvidia-smi; an updated driver needs a restart."
    old = (
        f"The NVIDIA driver is too old: it runs CUDA {version // 1000}.{version % 1000 // 10}, and CuPy needs {major}."
    )
    if version // 1000 == 12:
        return f"{old} {change_to_cuda_12()} Or install driver {wanted}."
    return (
        f"{old} Install driver {_EXTRAS[12][2]} or later for the extra cuda12, or {_EXTRAS[13][2]} for the extra cuda."
    )
