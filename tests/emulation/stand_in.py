"""Stands in for the few calls of `cupy.cuda` that qlockstep makes, and enforces CUDA's limits on them.

tests/hardware/test_gpu.py holds these names against the real CuPy.
"""

import ctypes
import hashlib
import os
import subprocess
import threading
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

HERE = Path(__file__).parent
H100_SHARED_BYTES = 227 << 10
CONSUMER_SHARED_BYTES = 99 << 10
# For the real NVRTC. `make cuda12-check` names the oldest, which CUDA 13 has dropped.
ARCHITECTURES = os.environ.get("QLOCKSTEP_TEST_ARCHITECTURES", "75 90 120").split()


class CudaError(RuntimeError):
    def __init__(self, status, text=""):
        super().__init__(f"CUDA error {status}: {text}")
        self.status = status


class Toolchain:
    """Builds the runtime, and the kernels against it."""

    def __init__(self, folder):
        self.folder = folder
        self._library = folder / "runtime.so"
        self._run("-std=c++20", "-O2", "-fPIC", "-shared", HERE / "runtime.cpp", "-o", self._library)
        # PyDLL keeps the GIL, so launches from several threads take turns.
        self.runtime = ctypes.PyDLL(str(self._library))
        address, size, number = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint
        for name, result, arguments in (
            ("emulate_launch", ctypes.c_char_p, (address, number, number, size, ctypes.c_char_p, size)),
            ("emulate_malloc", address, (size,)),
            ("emulate_free", None, (address,)),
            ("emulate_host_access", ctypes.c_bool, (address, size, ctypes.c_bool)),
        ):
            getattr(self.runtime, name).restype = result
            getattr(self.runtime, name).argtypes = arguments
        self.compile = cache(self._compile)

    def _compile(self, source, options):
        """The path of a library, in place of machine code. Like NVRTC, it fuses a * b + c unless told not to."""
        stem = self.folder / hashlib.sha256(repr((source, options)).encode()).hexdigest()
        stem.with_suffix(".cpp").write_text(source)
        flags = [option.replace("--include-path=", "-I") for option in options if option.startswith(("-D", "--inc"))]
        flags.append("-ffp-contract=off" if "--fmad=false" in options else "-ffp-contract=fast")
        flags += ["-std=c++17", "-O2", "-march=native", "-fno-strict-aliasing", "-fPIC", "-fsanitize=thread"]
        self._run(*flags, "-include", HERE / "cuda_on_host.h", "-c", f"{stem}.cpp", "-o", f"{stem}.o")
        self._run("-shared", f"{stem}.o", self._library, "-o", f"{stem}.so")
        return f"{stem}.so".encode()

    @staticmethod
    def _run(*arguments):
        subprocess.run(["c++", *arguments], check=True)


class EmulatedCuda:
    """Tests may set `devices`, `capacity`, `shared_bytes` and `busy` before the search, and read the tallies after.

    With `is_late`, a launch runs only when a call waits for it. Otherwise it runs at once.
    """

    def __init__(self, toolchain):
        self.devices = 1
        self.capacity = 1 << 30
        self.shared_bytes = H100_SHARED_BYTES
        self.busy = set()
        self.is_late = False
        self.contexts = set()
        self.overlapped_downloads = 0
        self.allocations = {}
        self.launches = []
        self.shared_sizes = []
        self.downloads = []
        self.uploads = []
        self.compilations = 0
        self._toolchain = toolchain
        self._fault = None

        self._thread = threading.local()
        self._queue = []

        self.Module = partial(_Module, self)
        self.Stream = lambda non_blocking: SimpleNamespace(
            synchronize=self._check if non_blocking else self._wait, ptr=int(non_blocking)
        )
        self.Stream.null = self.Stream(False)
        self.runtime = SimpleNamespace(
            CUDARuntimeError=CudaError,
            getDeviceCount=self._count_devices,
            getDevice=lambda: getattr(self._thread, "device", 0),
            setDevice=self._set_device,
            memcpyAsync=self._memcpy_on_stream,
            getDeviceProperties=self._properties,
            memGetInfo=lambda: (self.capacity - sum(self.allocations.values()), self.capacity),
            malloc=self._malloc,
            free=self._free,
            memset=self._memset,
            memcpy=self._memcpy,
            memcpyHostToDevice=1,
            memcpyDeviceToHost=2,
            memcpyDeviceToDevice=3,
            deviceSynchronize=self._wait,
        )
        self.driver = SimpleNamespace(
            CUDADriverError=CudaError,
            ctxGetCurrent=lambda: int(hasattr(self._thread, "device")),
            get_build_version=lambda: 13000,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES=8,
            funcSetAttribute=lambda function, attribute, value: function.attributes.update({attribute: value}),
        )
        self.nvrtc = SimpleNamespace(
            NVRTCError=CudaError,
            getVersion=lambda: (0, 0),
            getSupportedArchs=lambda: (80, 90),
            createProgram=lambda source, name, headers, names: SimpleNamespace(source=source),
            compileProgram=self._compile,
            getCUBIN=lambda program: program.cubin,
            getProgramLog=lambda program: "",
            destroyProgram=lambda program: None,
        )

    def launch(self, function, blocks, threads, shared_bytes, arguments):
        shared_limit = min(self.shared_bytes, function.attributes.get(8, 48 << 10))
        if not (0 < blocks < 2**31 and 0 < threads <= function.max_threads and shared_bytes <= shared_limit):
            raise CudaError(1, f"{function.name} with {blocks} blocks, {threads} threads, {shared_bytes} shared bytes")
        assert len(arguments) == function.argument_bytes <= 4096
        self.launches.append(function.name)
        self.shared_sizes.append(shared_bytes)
        self._queue.append((function, blocks, threads, shared_bytes, arguments))
        if not self.is_late:
            self._run_queue()

    def _run_queue(self):
        while self._queue:
            self._run(*self._queue.pop(0))

    def _run(self, function, blocks, threads, shared_bytes, arguments):
        entry = ctypes.cast(function.entry, ctypes.c_void_p)
        fault = self._toolchain.runtime.emulate_launch(entry, blocks, threads, shared_bytes, arguments, len(arguments))
        if fault and not self._fault:
            self._fault = f"{fault.decode()} of {function.name}"

    def _set_device(self, index):
        """Since CUDA 12, this opens a context."""
        if index in self.busy:
            raise CudaError(46, "the device is busy")
        self.contexts.add(index)
        self._thread.device = index

    def _wait(self):
        self._run_queue()
        self._check()

    def _check(self):
        """As on a GPU, a kernel's fault shows only in later calls, and in all of them."""
        if self._fault:
            raise CudaError(700, self._fault)

    def _count_devices(self):
        if not self.devices:
            raise CudaError(100, "no CUDA-capable device is detected")
        return self.devices

    def _properties(self, index):
        sizes = {"totalGlobalMem": self.capacity, "sharedMemPerBlockOptin": self.shared_bytes}
        return {"name": b"Host emulation", "major": 9, "minor": 0, "multiProcessorCount": 4, **sizes}

    def _compile(self, program, options):
        self.compilations += 1
        program.cubin = self._toolchain.compile(program.source, tuple(options))

    def _malloc(self, size):
        if size > self.runtime.memGetInfo()[0]:
            raise CudaError(2, "out of memory")
        address = self._toolchain.runtime.emulate_malloc(size)
        self.allocations[address] = size
        return address

    def _free(self, address):
        del self.allocations[address]
        self._toolchain.runtime.emulate_free(address)

    def _touch(self, address, size, is_write):
        self._wait()
        if not self._toolchain.runtime.emulate_host_access(address, size, is_write):
            raise CudaError(1, "a copy outside device memory")

    def _memset(self, address, value, size):
        self._touch(address, size, True)
        ctypes.memset(address, value, size)

    def _memcpy_on_stream(self, to, source, size, direction, stream):
        """On a stream that does not wait for the default one."""
        assert (direction, stream) == (self.runtime.memcpyDeviceToHost, 1)
        self._check()
        if not self._toolchain.runtime.emulate_host_access(source, size, False):
            raise CudaError(1, "a copy outside device memory")
        self.overlapped_downloads += bool(self._queue)
        self.downloads.append(size)
        ctypes.memmove(to, source, size)

    def _memcpy(self, to, source, size, direction):
        if direction == self.runtime.memcpyHostToDevice:
            self.uploads.append(size)
        else:
            self._touch(source, size, False)
        if direction == self.runtime.memcpyDeviceToHost:
            self.downloads.append(size)
        else:
            self._touch(to, size, True)
        ctypes.memmove(to, source, size)


class _Module:
    def __init__(self, cuda):
        self._cuda = cuda

    def load(self, cubin):
        self._library = ctypes.CDLL(cubin.decode())

    def get_function(self, name):
        return _Function(self._cuda, self._library, name)


class _Function:
    def __init__(self, cuda, library, name):
        self.name = name
        self.entry = getattr(library, name)
        self.argument_bytes, self.max_threads = (ctypes.c_uint * 2).in_dll(library, f"{name}_limits")
        self.attributes = {}
        self.ptr = self
        self._cuda = cuda

    def __call__(self, grid, block, args, shared_mem=0, stream=None):
        (blocks,), (threads,), (structure,) = grid, block, args
        assert structure.size == 1
        self._cuda.launch(self, blocks, threads, shared_mem, structure.tobytes())
