"""The real NVRTC, which needs no GPU."""

import re
import sys
from types import SimpleNamespace

import pytest
from emulation.stand_in import ARCHITECTURES
from platformdirs import user_cache_path

from qlockstep.errors import GpuError
from qlockstep.hardware.nvrtc import SOURCES, cached_cubin, compile_cubin

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CUDA needs Linux")


@pytest.fixture
def nvrtc():
    from cupy.cuda import nvrtc

    return nvrtc


@pytest.mark.parametrize("real", ["float", "double"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_dense_kernels_compile_and_spill_nothing(nvrtc, architecture, real):
    options = [f"-DQLOCKSTEP_REAL={real}", "--ptxas-options=-v", "--no-cache"]
    cubin, log = compile_cubin(nvrtc, "dense/cuda/dense.cu", architecture, options)
    assert cubin.startswith(b"\x7fELF")
    assert not re.search("warning(?!: Architectures prior)", log)
    sources = "".join(path.read_text() for path in (SOURCES / "dense" / "cuda").glob("*_kernel*.h"))
    kernels = re.findall(r"^QLOCKSTEP_KERNEL\((\w+)", sources, re.MULTILINE)
    assert sorted(re.findall(r"Compiling entry function '(\w+)'", log)) == sorted(kernels)
    stacks = dict(re.findall(r"properties for (\w+)\n.*?(\d+) bytes stack frame", log))
    # With half a tile in registers, the oldest GPUs run short of a few.
    assert int(stacks.pop("apply_to_halves")) <= (64 if int(architecture) < 80 else 0)
    assert list(stacks.values()) == ["0"] * (len(kernels) - 1)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_the_kernels_of_flat_programs_compile(nvrtc, architecture):
    cubin, log = compile_cubin(nvrtc, "lanes/cuda/lanes.cu", architecture, ["--ptxas-options=-v", "--no-cache"])
    assert cubin.startswith(b"\x7fELF")
    assert not re.search("warning(?!: Architectures prior)", log)
    assert sorted(re.findall(r"Compiling entry function '(\w+)'", log)) == ["lane_shots", "lane_state"]
    assert set(re.findall(r"(\d+) bytes spill", log)) == {"0"}


def test_nothing_is_fused_or_flushed(nvrtc, tmp_path):
    source = tmp_path / "kernel.cu"
    source.write_text('extern "C" __global__ void kernel(float* x) { x[0] = x[1] * x[2] + x[3]; }')
    assembling = SimpleNamespace(**vars(nvrtc) | {"getCUBIN": nvrtc.getPTX})
    assembly = compile_cubin(assembling, str(source), "90", [])[0].decode()
    # An explicit rounding mode also stops the assembler from fusing.
    assert re.findall(r"\b(?:fma|mul|add)\S*\.f32", assembly) == ["mul.rn.f32", "add.rn.f32"]


def test_a_failure_carries_the_log(nvrtc):
    with pytest.raises(GpuError, match="QLOCKSTEP_REAL"):
        compile_cubin(nvrtc, "dense/cuda/dense.cu", "90", [])


def test_the_disk_cache_is_used_unless_it_is_damaged(emulated_gpu):
    def load(real="float"):
        return cached_cubin(emulated_gpu.nvrtc, "dense/cuda/dense.cu", "90", [f"-DQLOCKSTEP_REAL={real}"])

    cubin = load()
    assert (load(), emulated_gpu.compilations) == (cubin, 1)
    (stored,) = (user_cache_path("qlockstep") / "kernels").iterdir()
    stored.write_bytes(stored.read_bytes()[:-1])
    assert (load(), emulated_gpu.compilations) == (cubin, 2)
    assert load("double") != cubin


def test_an_unwritable_cache_does_no_harm(emulated_gpu, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert cached_cubin(emulated_gpu.nvrtc, "dense/cuda/dense.cu", "90", ["-DQLOCKSTEP_REAL=float"])
