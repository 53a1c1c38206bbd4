"""The states of a walk on a GPU. Its draws read them on the host, in the order of the CPU's own sums."""

import numpy as np

from qlockstep.engines.interface import Amplitudes
from qlockstep.engines.tiles.cuda.device import DeviceAmplitudes
from qlockstep.hardware import find_gpu
from qlockstep.kernels import _native


class DeviceState:
    """`HeldState` in kernels/trajectories/walk.h describes it. All states of a walk share `host`."""

    def __init__(self, host: Amplitudes) -> None:
        self._host, self._gpu = host, find_gpu()
        self._device = DeviceAmplitudes(self._gpu, host.size.bit_length() - 1, host.dtype == np.complex64)

    def clear(self) -> None:
        self._gpu.clear(self._device.memory)
        self._gpu.upload(self._device.memory.address, np.ones(1, self._host.dtype))

    def copy(self, other: "DeviceState") -> None:
        self._gpu.copy(self._device.memory, other._device.memory)
        self._gpu.synchronize()

    def run(self, program: _native.Program) -> None:
        self._device.run(_native.GpuLowering(program, self._gpu.shared_bytes))

    def on_host(self) -> Amplitudes:
        self._gpu.download(self._host, self._device.memory.address)
        return self._host
