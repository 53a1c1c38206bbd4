"""The file that keeps a calibration. Nothing that is wrong with it can fail a run."""

import hashlib
import json
import os
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from qlockstep._version import __version__
from qlockstep._whole_file import partial_file
from qlockstep.engines.rates import Calibration, GpuRates, Rates
from qlockstep.engines.registry import ENGINES
from qlockstep.errors import RequestError
from qlockstep.hardware import usable_cores

FORMAT_VERSION = 1
_FOLDER_VARIABLE = "XDG_CACHE_HOME"
_MAX_FILE_BYTES = 1 << 16
# No rate and no start takes this long. The bound also keeps every estimate finite.
_MAX_SECONDS = 1000
_BUILT_IN_START_SECONDS = 1.5

# By this process. Each outdates the estimates in plans that are kept.
saved_files: list[Path] = []


class _StaleError(ValueError):
    """The file is for another release, format or machine."""


def current_calibration(simd: str) -> Calibration:
    """Reads the file once in a process, or again if the cache folder is moved."""
    return _load(simd, os.environ.get(_FOLDER_VARIABLE))


def built_in_rates(backend: str, simd: str) -> Rates:
    return {name: table for engine in ENGINES for name, table in engine.built_in_rates(backend, simd).items()}


def save(simd: str, cpu: Rates, gpu: GpuRates | None) -> Path:
    """Replaces the file in one step, so that a reader sees the old calibration or the new one."""
    key = _key(simd)
    file = _file(key)
    content = {"format": FORMAT_VERSION, "key": key, "cpu": cpu, "gpu": gpu._asdict() if gpu else None}
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with partial_file(file) as partial:
            partial.write_text(json.dumps(content, indent=1), encoding="utf-8")
    except OSError as error:
        reason = f"Cannot save the calibration as {file}: {error.strerror or error}."
        raise RequestError(f"{reason} Set {_FOLDER_VARIABLE} to a folder that you can write to.") from None
    _load.cache_clear()
    saved_files.append(file)
    return file


@cache
def _load(simd: str, _folder: str | None) -> Calibration:
    built_in_cpu = built_in_rates("cpu", simd)
    built_in_gpu = GpuRates(None, _BUILT_IN_START_SECONDS, built_in_rates("cuda", simd))
    try:
        key = _key(simd)
        file = _file(key)
        # Opening a pipe would wait for ever.
        if file.is_file():
            with file.open("rb") as stream:
                cpu, gpu = _parsed(json.loads(stream.read(_MAX_FILE_BYTES)), key, built_in_cpu, built_in_gpu)
            return Calibration(cpu, gpu, built_in_gpu, usable_cores(), True, f"measured, in {file}")
        problem = "none for this release and hardware"
    except _StaleError:
        problem = "the file is for another release or machine"
    except (OSError, RuntimeError, ValueError, LookupError, TypeError) as error:
        problem = f"the file cannot be read ({type(error).__name__})"
    status = f"{problem}, so built-in figures apply. Run: qlockstep calibrate"
    return Calibration(built_in_cpu, built_in_gpu, built_in_gpu, usable_cores(), False, status)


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


def _parsed(content: Any, key: dict[str, str], cpu: Rates, gpu: GpuRates) -> tuple[Rates, GpuRates]:
    """The file's figures in place of the given ones."""
    if content["format"] != FORMAT_VERSION or content["key"] != key:
        raise _StaleError
    if (device := content["gpu"]) is not None:
        gpu = GpuRates(str(device["name"]), _seconds(device["start_seconds"]), _rates(device["rates"], gpu.rates))
    return _rates(content["cpu"], cpu), gpu


def _rates(content: Any, wanted: Rates) -> Rates:
    return {name: {quantity: _seconds(content[name][quantity]) for quantity in table} for name, table in wanted.items()}


def _seconds(value: Any) -> float:
    if not 0 <= value <= _MAX_SECONDS:
        raise ValueError(value)
    return float(value)
