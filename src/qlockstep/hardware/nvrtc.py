"""Compiles the GPU kernels, and keeps the machine code on disk.

CuPy's own RawModule is of no use here: it appends -ftz=true, and flushing small numbers to zero changes the bits.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import qlockstep.kernels
from qlockstep._whole_file import partial_file
from qlockstep.errors import GpuError

SOURCES = Path(qlockstep.kernels.__file__).parent
_OPTIONS = ("--std=c++17", "--fmad=false", "--ftz=false")
# The first bytes of a cached file, before a digest of the machine code. Any other file is compiled again.
_FORMAT = b"qlockstep cubin 1\n"


def compile_cubin(nvrtc: Any, source: str, architecture: str, options: Sequence[str]) -> tuple[bytes, str]:
    """The machine code and the compiler's log. `source` is a path under kernels/."""
    path = SOURCES / source
    program = nvrtc.createProgram(path.read_text(encoding="utf-8"), path.name, (), ())
    try:
        folders = (f"--include-path={folder}" for folder in (path.parent, SOURCES))
        nvrtc.compileProgram(program, (*_OPTIONS, f"--gpu-architecture=sm_{architecture}", *folders, *options))
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program)
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program)
        raise GpuError(f"NVRTC cannot compile {source} ({error}). Use the cpu backend. Its log:\n{log}") from None
    finally:
        nvrtc.destroyProgram(program)


def cached_cubin(nvrtc: Any, source: str, architecture: str, options: Sequence[str]) -> bytes:
    from platformdirs import user_cache_path

    key = hashlib.sha256(repr((nvrtc.getVersion(), source, architecture, _OPTIONS, tuple(options))).encode())
    for path in sorted([*SOURCES.rglob("*.h"), *SOURCES.rglob("*.cu")]):
        key.update(path.read_bytes())
    cached = user_cache_path("qlockstep") / "kernels" / key.hexdigest()
    with suppress(OSError):
        stored = cached.read_bytes()
        cubin = stored[len(_sealed(b"")) :]
        if stored == _sealed(cubin):
            return cubin
    cubin, _ = compile_cubin(nvrtc, source, architecture, options)
    with suppress(OSError):  # Without a cache, the next process only compiles again.
        cached.parent.mkdir(parents=True, exist_ok=True)
        with partial_file(cached) as partial:
            partial.write_bytes(_sealed(cubin))
    return cubin


def _sealed(cubin: bytes) -> bytes:
    return _FORMAT + hashlib.sha256(cubin).digest() + cubin
