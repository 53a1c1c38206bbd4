"""The local engines of Strawberry Fields."""

from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.physics.programs import pattern_key
from qlockstep.bench.records import QuantumResult


class StrawberryFieldsAdapter(Adapter):
    provider = "strawberry_fields"
    kinds = ("photonic",)

    def __init__(self, backend: str, cutoff_dim: int | None, device: str, python: str | None = None) -> None:
        self.backend, self.cutoff_dim, self.device, self.python = backend, cutoff_dim, device, python
        self.sdk = "strawberry_fields" + "_tf" * (backend == "tf") + "_gpu" * (device == "GPU")
        self.precisions = ("single", "double") if backend == "tf" else ("double",)

    def load(self) -> None:
        from scipy import integrate

        # It imports a name that SciPy 1.14 dropped, and earlier releases of SciPy have no wheels for Python 3.13.
        integrate.simps = integrate.simpson
        import strawberryfields  # noqa: F401

        if self.backend != "tf":
            return
        import tensorflow as tf

        if self.device == "CPU":
            tf.config.set_visible_devices([], "GPU")
        elif not tf.config.list_physical_devices("GPU"):
            raise NotImplementedError("No GPU: TensorFlow finds none.")
        # Otherwise TensorFlow moves work to the CPU without a word.
        tf.config.set_soft_device_placement(False)

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{} if self.backend == "gaussian" else {"cutoff_dim": self.cutoff_dim or job.circuit.cutoff}]

    def convert(self, job: Job) -> Any:
        import strawberryfields as sf

        optics, program, options = job.circuit, sf.Program(job.width), dict(job.settings)
        if self.backend == "gaussian" and any(optics.photons):
            raise NotImplementedError("The gaussian backend cannot prepare photons in number states.")
        with program.context as modes:
            if any(optics.photons):
                # One ket for all modes keeps the state pure. Fock on each mode would square its size.
                sf.ops.Ket(_number_state(optics.photons, options["cutoff_dim"])) | tuple(modes)
            for squeezing, first, second in optics.squeezers:
                sf.ops.S2gate(squeezing) | (modes[first], modes[second])
            for theta, phi, first, second in optics.splitters:
                sf.ops.BSgate(theta, phi) | (modes[first], modes[second])

        def execute() -> list[float]:
            state = sf.Engine(self.backend, backend_options=options).run(program).state
            return [float(state.fock_prob(list(pattern))) for pattern in optics.patterns]

        if self.backend != "tf":
            return execute
        import tensorflow as tf

        options["dtype"] = tf.complex64 if job.precision == "single" else tf.complex128

        def execute_on_device() -> list[float]:
            with tf.device(f"/{self.device}:0"):
                return execute()

        return execute_on_device

    def read(self, output: Any, job: Job) -> QuantumResult:
        return QuantumResult(probabilities=dict(zip(map(pattern_key, job.circuit.patterns), output, strict=True)))


def _number_state(photons: tuple[int, ...], cutoff: int) -> Any:
    if max(photons) >= cutoff:
        raise ValueError(f"A cutoff_dim of {cutoff} cannot hold {max(photons)} photons in a mode. Raise it.")
    ket = np.zeros((cutoff,) * len(photons), dtype=complex)
    ket[photons] = 1
    return ket
