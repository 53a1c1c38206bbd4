"""Qrack."""

import ctypes
import os
from typing import Any

import numpy as np

from qlockstep.bench import gpu
from qlockstep.bench.adapters.base import Adapter, counts_of_indices
from qlockstep.bench.errors import checked_choice
from qlockstep.bench.job import Job
from qlockstep.bench.records import DEVICES, FidelityMetric, FidelityResult, QuantumResult

_CONTROLLED = ("cx", "cy", "cz", "ch", "cp", "crx", "cry", "crz", "ccx", "ccz")
# A wider state fits few machines, while the layers may well hold the circuit.
_WIDEST_DENSE = 30


class QrackAdapter(Adapter):
    """On the device "CPU", or on the "GPU" through the api "opencl" or "cuda". `python` names another interpreter.

    The wheels are single precision, and a seed does not make their samples repeat.
    """

    provider = "qrack"
    precisions = ("single",)
    # In release 2.31, measure_shots loses the qubits beyond these.
    max_width = 32
    basis = ("x", "y", "z", "h", "s", "t", "sx", "p", "rx", "ry", "rz", "swap", *_CONTROLLED)

    def __init__(self, device: str = "CPU", *, api: str = "opencl", python: str | None = None) -> None:
        self.device = checked_choice("device", device, DEVICES)
        checked_choice("api", api, ("opencl", "cuda"))
        self.sdk = "qrack" if device == "CPU" else f"qrack_{api}"
        self.name = "qrack_cpu" if device == "CPU" else self.sdk
        self.python = python

    def find_gpu(self) -> gpu.Gpu:
        return gpu.find_cuda() if self.sdk == "qrack_cuda" else gpu.find_opencl()

    def load(self) -> None:
        # Set for another precision than the wheel's, it gives garbage and no error.
        os.environ.pop("QRACK_FPPOW", None)
        try:
            from pyqrack import Qrack
        except OSError as error:
            raise ImportError(f"Qrack's library cannot load: {error}") from None
        # Every build takes is_gpu=True. A symbol is found in the library only if it is linked against OpenCL.
        if self.sdk == "qrack_opencl" and not hasattr(Qrack.qrack_lib, "clGetPlatformIDs"):
            raise NotImplementedError("This build of Qrack has no OpenCL. Run: qlockstep bench install qrack_opencl")

    def settings(self, job: Job) -> list[dict[str, Any]]:
        # The default layers keep separable qubits on the CPU, whatever the device.
        if self.device == "GPU":
            return [{"layers": "none"}]
        return [{"layers": layers} for layers in ("none", "default") if layers != "none" or job.width <= _WIDEST_DENSE]

    def convert(self, job: Job) -> Any:
        calls: list[tuple[str, tuple[Any, ...]]] = []
        for name, qubits, _, matrix in job.gates:
            if name == "swap":
                calls.append(("swap", qubits))
                continue
            half = len(matrix) // 2
            block = matrix[half - 1 :: half, half - 1 :: half].ravel().tolist()
            controls, target = list(qubits[:-1]), qubits[-1]
            calls.append(("mcmtrx", (controls, block, target)) if controls else ("mtrx", (block, target)))

        def execute() -> Any:
            simulator = self._simulator(job)
            simulator.seed(job.seed)
            simulator.set_concurrency(job.threads)
            for method, arguments in calls:
                getattr(simulator, method)(*arguments)
            output = simulator.measure_shots(list(range(job.width)), job.shots) if job.shots else _state(simulator)
            return output, simulator.get_unitary_fidelity()

        return execute

    def read(self, output: Any, job: Job) -> QuantumResult:
        values, estimate = output
        own = [FidelityResult(estimate, FidelityMetric.UNITARY, "Qrack's own estimate")]
        if job.shots:
            return QuantumResult(counts=counts_of_indices(values, job.width), fidelities=own)
        return QuantumResult(statevector=values, fidelities=own)

    def _simulator(self, job: Job) -> Any:
        from pyqrack import Qrack, QrackSimulator

        if job.settings["layers"] == "default":
            return QrackSimulator(job.width, is_gpu=False)
        # The constructor always adds layers, and one of them moves small states to the CPU. The C interface's flags:
        # tensor network, two of Schmidt, stabilizer, tree, paged, noisy, hybrid, GPU, host pointer, sparse.
        flags = (False, False, False, False, False, True, False, False, self.device == "GPU", False, False)
        simulator = QrackSimulator.__new__(QrackSimulator)
        simulator.sid = Qrack.qrack_lib.init_count_type(job.width, *flags)
        simulator._throw_if_error()
        return simulator


def _state(simulator: Any) -> Any:
    """`out_ket` builds Python lists, which takes longer than many a circuit."""
    from pyqrack import Qrack

    state = np.empty(1 << simulator.num_qubits(), np.complex64)
    Qrack.qrack_lib.OutKet(simulator.sid, state.ctypes.data_as(ctypes.POINTER(ctypes.c_float)))
    simulator._throw_if_error()
    return state
