"""The interface of an adapter, with its defaults, and what several adapters share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from qlockstep.bench import gpu
from qlockstep.bench.errors import BenchError, checked_choice
from qlockstep.bench.job import KINDS, Job
from qlockstep.bench.records import DEVICES, QuantumResult


class Adapter:
    """Only `run` is timed as the backend's execution. `ImportError` and `NotImplementedError` mean "unavailable"."""

    provider = "custom"
    device = "CPU"
    python: str | None = None  # Another interpreter for the worker.
    sdk: str | None = None  # The name in `environments.SDKS`.
    kinds: tuple[str, ...] = ("gates",)
    precisions: tuple[str, ...] = ("double",)  # The first is the backend's own.
    basis: tuple[str, ...] | None = None  # Asks for `job.gates`, made of these and of "u" and "cx".
    max_width: int | None = None
    is_dense = False  # Whether it holds every amplitude, whatever the circuit.
    synthetic = False
    simulation = False

    def load(self) -> None:
        """Imports the SDK, once for each worker."""

    def settings(self, job: Job) -> list[dict[str, Any]]:
        """The settings worth trying. The warm-up keeps the fastest, which `convert` finds in `job.settings`."""
        return [{}]

    def convert(self, job: Job) -> Any:
        """Gives the argument of `run`."""
        return job

    def run(self, program: Any) -> Any:
        """Executes from the start, however often it is called. By default, the program is a function to call."""
        return program()

    def read(self, output: Any, job: Job) -> QuantumResult:
        """Puts what `run` gave in Qiskit's bit order."""
        if not isinstance(output, QuantumResult):
            raise TypeError(f"The adapter must return a QuantumResult, not a {type(output).__name__}.")
        return output

    def find_gpu(self) -> gpu.Gpu:
        return gpu.find_cuda()


def as_adapter(plain: object) -> Adapter:
    """Gives a user's plain object the defaults for whatever it leaves out."""
    if isinstance(plain, Adapter):
        return plain
    if isinstance(plain, type) or not callable(getattr(plain, "run", None)):
        raise BenchError(f"{plain!r} is no adapter. Give a BackendSpec, or an instance of a class with a run method.")
    adapter = Adapter()
    for name in vars(Adapter):
        if not name.startswith("_") and hasattr(plain, name):
            setattr(adapter, name, getattr(plain, name))
    checked_choice("An adapter's device", adapter.device, DEVICES)
    for name, choices in (("kinds", tuple(KINDS)), ("precisions", ("single", "double"))):
        values = getattr(adapter, name)
        if not isinstance(values, tuple | list) or not values or not all(value in choices for value in values):
            raise BenchError(f"An adapter's {name} must be a tuple of some of {choices}, not {values!r}.")
    return adapter


def complex_type(job: Job) -> Any:
    return np.complex64 if job.precision == "single" else np.complex128


def qiskit_observable(job: Job) -> Any:
    from qiskit.quantum_info import SparsePauliOp

    return SparsePauliOp.from_sparse_list(job.energy.terms, job.width)


def by_parameter(job: Job, slopes: Any) -> list[float]:
    """Adds up the derivatives by the rotations that share a parameter."""
    places = [place for *_, place in job.energy.steps if place is not None]
    return list(np.bincount(places, np.asarray(slopes, float)))


def reversed_keys(counts: Mapping[str, int]) -> dict[str, int]:
    return {str(key)[::-1]: int(count) for key, count in counts.items()}


def counts_of_indices(indices: Iterable[int], width: int) -> dict[str, int]:
    values, counts = np.unique(np.asarray(indices), return_counts=True)
    return {f"{value:0{width}b}": count for value, count in zip(values.tolist(), counts.tolist(), strict=True)}


def counts_of_bits(rows: Any) -> dict[str, int]:
    """Column 0 is qubit 0."""
    bits = np.asarray(rows, dtype=np.int64)
    return counts_of_indices((bits << np.arange(bits.shape[1])).sum(axis=1), bits.shape[1])
