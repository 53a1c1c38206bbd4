"""The file that keeps a calibration. Nothing that is wrong with it can fail a run."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from dataclasses import asdict, fields
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from qlockstep._version import __version__
from qlockstep.dense import Effort
from qlockstep.errors import RequestError
from qlockstep.hardware import usable_cores
from qlockstep.pauli_frames.effort import FrameEffort
from qlockstep.planner.calibration.rates import DEFAULT_GPU, Calibration, GpuRates, Rates, default_cpu

FORMAT_VERSION = 1
_FOLDER_VARIABLE = "XDG_CACHE_HOME"
_MAX_FILE_BYTES = 1 << 16
# No rate and no start takes this long. The bound also keeps every estimate finite.
_MAX_SECONDS = 1000


class _StaleError(ValueError):
    """The file is for another release, format or machine."""


def current_calibration(simd: str) -> Calibration:
    """Reads the file once in a process, or again if the cache folder is moved."""
    return _load(simd, os.environ.get(_FOLDER_VARIABLE))


def save(simd: str, cpu: Rates, gpu: GpuRates) -> Path:
    """Replaces the file in one step, so that a reader sees the old calibration or the new one."""
    key = _key(simd)
    file = _file(key)
    device = {"name": gpu.name, "start_seconds": gpu.start_seconds, "rates": _plain(gpu.rates)}
    content = {"format": FORMAT_VERSION, "key": key, "cpu": _plain(cpu), "gpu": device if gpu.is_measured else None}
    partial = file.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        partial.write_text(json.dumps(content, indent=1), encoding="utf-8")
        partial.replace(file)
    except OSError as error:
        reason = f"Cannot save the calibration as {file}: {error.strerror or error}."
        raise RequestError(f"{reason} Set {_FOLDER_VARIABLE} to a folder that you can write to.") from None
    finally:
        with suppress(OSError):
            partial.unlink()
    _load.cache_clear()
    return file


@cache
def _load(simd: str, _folder: str | None) -> Calibration:
    try:
        key = _key(simd)
        file = _file(key)
        # Opening a pipe would wait for ever.
        if file.is_file():
            with file.open("rb") as stream:
                cpu, gpu = _parsed(json.loads(stream.read(_MAX_FILE_BYTES)), key)
            return Calibration(cpu, gpu, usable_cores(), True, f"measured, in {file}")
        problem = "none for this release and hardware"
    except _StaleError:
        problem = "the file is for another release or machine"
    except (OSError, RuntimeError, ValueError, LookupError, TypeError) as error:
        problem = f"the file cannot be read ({type(error).__name__})"
    status = f"{problem}, so built-in figures apply. Run: qlockstep calibrate"
    return Calibration(default_cpu(simd), DEFAULT_GPU, usable_cores(), False, status)


def _key(simd: str) -> dict[str, str]:
    cpu = f"{_cpu_model()} x {os.cpu_count()}"
    return {"release": __version__, "architecture": platform.machine(), "cpu": cpu, "simd": simd}


def _cpu_model() -> str:
    with suppress(OSError), open("/proc/cpuinfo", encoding="utf-8", errors="replace") as lines:
        for line in lines:
            if line.startswith(("model name", "CPU part")):
                return line.partition(":")[2].strip()
    return platform.processor()


def _file(key: dict[str, str]) -> Path:
    """Each key has its own file, since the machines of a cluster share a home folder."""
    digest = hashlib.sha256(json.dumps(key).encode()).hexdigest()[:16]
    return user_cache_path("qlockstep") / f"calibration-{digest}.json"


def _plain(rates: Rates) -> dict[str, dict[str, float]]:
    return {name: asdict(effort) for name, effort in rates._asdict().items()}


def _parsed(content: Any, key: dict[str, str]) -> tuple[Rates, GpuRates]:
    if content["format"] != FORMAT_VERSION or content["key"] != key:
        raise _StaleError
    if (gpu := content["gpu"]) is None:
        return _rates(content["cpu"]), DEFAULT_GPU
    return _rates(content["cpu"]), GpuRates(str(gpu["name"]), _seconds(gpu["start_seconds"]), _rates(gpu["rates"]))


def _rates(content: Any) -> Rates:
    def effort(kind: Any, own: str) -> Any:
        return kind(**{field.name: _seconds(content[own][field.name]) for field in fields(kind)})

    return Rates(effort(Effort, "single"), effort(Effort, "double"), effort(FrameEffort, "frames"))


def _seconds(value: Any) -> float:
    if not 0 <= value <= _MAX_SECONDS:
        raise ValueError(value)
    return float(value)
