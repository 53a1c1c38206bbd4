"""One GPU: its memory and its kernels. No other module calls CuPy, apart from finding the GPU and compiling for it.

Work goes to CUDA's default stream, whatever stream or device the caller's own CuPy code has made current. Copies
and launches therefore run in the order in which they are made.
"""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.errors import GpuError
from qlockstep.hardware.nvrtc import cached_cubin

_OUT_OF_MEMORY = 2  # as a status of both the runtime and the driver
# Ctrl-C gets its turn between two pieces of a copy.
_COPY_BYTES = 256 << 20


class Kernel(NamedTuple):
    """A kernel that takes one structure by value. `source` is a path under kernels/."""

    source: str
    options: tuple[str, ...]
    name: str


class DeviceMemory:
    """Goes straight back to the driver when dropped: a pool would hide it from the driver's count of free memory."""

    def __init__(self, gpu: "Gpu", address: int, size: int) -> None:
        self.address = address
        self.size = size
        weakref.finalize(self, gpu.free, address).atexit = False


class Gpu:
    """Calls raise MemoryError if the device is full, and GpuError for any other failure."""

    def __init__(self, cuda: Any, index: int) -> None:
        """`cuda` is the module cupy.cuda."""
        properties = cuda.runtime.getDeviceProperties(index)
        self.name: str = properties["name"].decode()
        self.compute_capability = f"{properties['major']}{properties['minor']}"
        self.multiprocessors: int = properties["multiProcessorCount"]
        self.total_memory: int = properties["totalGlobalMem"]
        self.shared_bytes: int = properties["sharedMemPerBlockOptin"]
        self._cuda = cuda
        self._runtime = cuda.runtime
        self._index = index
        self._modules: dict[tuple[str, tuple[str, ...]], Any] = {}
        self._functions: dict[Kernel, Any] = {}
        self._loading = threading.Lock()
        self._copying: Any = None

    def free_memory(self) -> int:
        """0 if the device is too full even to be opened."""
        with suppress(MemoryError), self._current():
            return int(self._runtime.memGetInfo()[0])
        return 0

    def allocate(self, size: int) -> DeviceMemory:
        with self._current():
            return DeviceMemory(self, self._runtime.malloc(max(size, 1)), size)

    def free(self, address: int) -> None:
        """Waits for the launches that may still use the memory."""
        # After a failure every call repeats the error, which the job has already raised.
        with suppress(GpuError), self._current():
            self._runtime.deviceSynchronize()
            self._runtime.free(address)

    def clear(self, memory: DeviceMemory) -> None:
        with self._current():
            self._runtime.memset(memory.address, 0, memory.size)

    def upload(self, address: int, array: NDArray[Any]) -> None:
        """The array is contiguous, and may change as soon as this returns."""
        self._copy(address, array.ctypes.data, array.nbytes, self._runtime.memcpyHostToDevice)

    def download(self, array: NDArray[Any], address: int) -> None:
        """Fills a contiguous array, once earlier launches have finished."""
        self._copy(array.ctypes.data, address, array.nbytes, self._runtime.memcpyDeviceToHost)

    def download_beside_launches(self, array: NDArray[Any], address: int) -> None:
        """Waits for no launch, so those that wrote the memory must have finished."""
        runtime = self._runtime
        with self._current():
            self._copying = self._copying or self._cuda.Stream(non_blocking=True)
            runtime.memcpyAsync(array.ctypes.data, address, array.nbytes, runtime.memcpyDeviceToHost, self._copying.ptr)
            self._copying.synchronize()

    def copy(self, to: DeviceMemory, source: DeviceMemory) -> None:
        self._copy(to.address, source.address, source.size, self._runtime.memcpyDeviceToDevice)

    def launch(
        self, kernel: Kernel, blocks: int, threads: int, shared_bytes: int, arguments: bytes, stream: Any = None
    ) -> None:
        """Returns at once. A failure inside the kernel is raised by the next call that waits."""
        # CuPy passes a NumPy array of one element by value.
        structure = np.frombuffer(arguments, np.dtype((np.void, len(arguments))))
        with self._current():
            self._function(kernel)((blocks,), (threads,), (structure,), shared_bytes, stream or self._cuda.Stream.null)

    def synchronize(self) -> None:
        with self._current():
            self._cuda.Stream.null.synchronize()

    def new_stream(self) -> Any:
        """For `launch`. Its work is in no order with any other until `synchronize_all`."""
        with self._current():
            return self._cuda.Stream(non_blocking=True)

    def synchronize_all(self) -> None:
        with self._current():
            self._runtime.deviceSynchronize()

    def _copy(self, to: int, source: int, size: int, direction: int) -> None:
        with self._current():
            for start in range(0, size, _COPY_BYTES):
                self._runtime.memcpy(to + start, source + start, min(_COPY_BYTES, size - start), direction)

    def _function(self, kernel: Kernel) -> Any:
        with self._loading:
            if kernel not in self._functions:
                function = self._module(kernel.source, kernel.options).get_function(kernel.name)
                # Without this, a block may have only 48 KiB of shared memory.
                driver = self._cuda.driver
                attribute = driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
                driver.funcSetAttribute(function.ptr, attribute, self.shared_bytes)
                self._functions[kernel] = function
            return self._functions[kernel]

    def _module(self, source: str, options: tuple[str, ...]) -> Any:
        if (source, options) not in self._modules:
            module = self._cuda.Module()
            module.load(cached_cubin(self._cuda.nvrtc, source, self.compute_capability, options))
            self._modules[source, options] = module
        return self._modules[source, options]

    @contextmanager
    def _current(self) -> Iterator[None]:
        """Choosing a device opens a context on it, so a thread goes back only to one that it had opened."""
        runtime = self._runtime
        try:
            before = runtime.getDevice() if self._cuda.driver.ctxGetCurrent() else self._index
            runtime.setDevice(self._index)
            try:
                yield
            finally:
                if before != self._index:
                    runtime.setDevice(before)
        except (self._runtime.CUDARuntimeError, self._cuda.driver.CUDADriverError) as error:
            if error.status == _OUT_OF_MEMORY:
                raise MemoryError(f"{self.name} is full") from None
            raise GpuError(f"{self.name} failed ({error}). Start a new process, or use the cpu backend.") from None
