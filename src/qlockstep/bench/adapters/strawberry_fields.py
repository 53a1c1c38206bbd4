"""The local engines of Strawberry Fields."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.adapters.walrus import gaussian_methods
from qlockstep.bench.job import Job
from qlockstep.bench.physics.programs import (
    KERR,
    Optics,
    PhotonicProgram,
    pattern_key,
    photon_tolerance,
    photonic_program,
)
from qlockstep.bench.records import QuantumResult

# 2 GiB in double precision, and a gate holds several copies.
_MOST_ENTRIES = 1 << 27
_LARGEST_SEARCHED_CUTOFF = 100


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
        optics = photonic_program(job.circuit)
        if self.backend != "gaussian":
            exact = job.circuit.cutoff if isinstance(job.circuit, Optics) else optics.exact_cutoff()
            return [{"cutoff_dim": self.cutoff_dim or optics.cutoff_dim or exact or self._settled_cutoff(job)}]
        if any(optics.inputs):
            raise NotImplementedError("The gaussian backend cannot prepare photons in number states.")
        if optics.has(*KERR):
            raise NotImplementedError("The gaussian backend has no Kerr gates.")
        return gaussian_methods(self, job, "fock_prob", "all_fock_probs")

    def convert(self, job: Job) -> Any:
        import strawberryfields as sf

        optics = photonic_program(job.circuit)
        options = {} if self.backend == "gaussian" else dict(job.settings)
        program = _compiled(optics, options.get("cutoff_dim"))
        cutoff = optics.most_counted + 1

        def execute() -> Any:
            engine = sf.Engine(self.backend, backend_options=options)
            if job.settings.get("method") == "fock_prob":
                state = engine.run(program, modes=list(optics.measured)).state
                return [state.fock_prob(list(pattern), cutoff=cutoff) for pattern in optics.patterns]
            return np.asarray(engine.run(program).state.all_fock_probs(cutoff=cutoff)).real

        if self.backend != "tf":
            return execute
        import tensorflow as tf

        options["dtype"] = tf.complex64 if job.precision == "single" else tf.complex128

        def execute_on_device() -> Any:
            with tf.device(f"/{self.device}:0"):
                return execute()

        return execute_on_device

    def read(self, output: Any, job: Job) -> QuantumResult:
        optics, figures = photonic_program(job.circuit), {}
        chances = output if isinstance(output, list) else _chances(output, optics)
        asked = None if self.backend == "gaussian" else self.cutoff_dim or optics.cutoff_dim
        if asked and asked < (optics.exact_cutoff() or math.inf):
            figures["lost_to_cutoff"] = max(0.0, 1 - float(output.sum()))
        keys = map(pattern_key, optics.patterns)
        return QuantumResult(probabilities=dict(zip(keys, map(float, chances), strict=True)), figures=figures)

    def _settled_cutoff(self, job: Job) -> int:
        """The smallest cutoff that a larger one confirms. It goes up by two, since squeezers make pairs."""
        optics = photonic_program(job.circuit)
        earlier = None
        for cutoff in range(max(sum(optics.inputs) + 1, 3), _LARGEST_SEARCHED_CUTOFF, 2):
            tensor = self.convert(replace(job, precision="double", settings={"cutoff_dim": cutoff}))()
            chances = _chances(tensor, optics)
            if earlier is not None and abs(chances - earlier).max() <= photon_tolerance(chances) / 10:
                return cutoff - 2
            # Two cutoffs that both lose the state would agree too.
            earlier = chances if tensor.sum() > 0.9 else None
        raise NotImplementedError(f"No cutoff under {_LARGEST_SEARCHED_CUTOFF} is enough. Give a cutoff_dim.")


def _compiled(optics: PhotonicProgram, cutoff: int | None) -> Any:
    """Without measurements, which would collapse the state. Decomposing an interferometer is conversion too."""
    import strawberryfields as sf

    if cutoff:
        _check_room(optics, cutoff)
    program = sf.Program(len(optics.inputs))
    with program.context as modes:
        if cutoff and any(optics.inputs):
            # One ket for all modes keeps the state pure. Fock on each mode would square its size.
            ket = np.zeros((cutoff,) * len(modes), dtype=complex)
            ket[optics.inputs] = 1
            sf.ops.Ket(ket) | tuple(modes)
        for name, targets, values in optics.steps:
            arguments = [np.array(values)] if name == "Interferometer" else values
            getattr(sf.ops, name)(*arguments) | tuple(modes[target] for target in targets)
    return program.compile(compiler="fock" if cutoff else "gaussian", warn_connected=False)


def _check_room(optics: PhotonicProgram, cutoff: int) -> None:
    if (photons := max(optics.inputs)) >= cutoff:
        raise NotImplementedError(f"A cutoff_dim of {cutoff} cannot hold {photons} photons in a mode. Raise it.")
    width = len(optics.inputs)
    # A loss holds a density matrix for each number of photons lost, and a gate on two modes has four indices.
    if cutoff ** max(2 * width + 1 if optics.has("LossChannel") else width, 2 * min(width, 2)) > _MOST_ENTRIES:
        raise MemoryError(
            f"{width} modes at a cutoff of {cutoff} take over {_MOST_ENTRIES:,} numbers, the limit. "
            "Give a lower cutoff_dim, or try thewalrus."
        )


def _chances(tensor: Any, optics: PhotonicProgram) -> Any:
    """From the probabilities of all modes. A pattern past the cutoff has none."""
    seen = tensor.sum(axis=tuple(set(range(tensor.ndim)) - set(optics.measured)), dtype=float)
    return np.array([seen[pattern] if max(pattern) < len(seen) else 0.0 for pattern in optics.patterns])
