"""What is asked, what ran and what came out.

These classes are the store's format: a later release may add a field with a default, and may change none.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import StrEnum
from numbers import Real
from typing import Any

from qlockstep.bench.errors import BenchError, checked_choice, checked_integer

STATUSES = ("ok", "wrong", "unchecked", "unavailable", "timeout", "out_of_memory", "failed")
DEVICES = ("CPU", "GPU")
CUDAQ_TARGETS = ("qpp-cpu", "nvidia", "tensornet")
# The narrowest seed among the SDKs is a signed 32-bit integer.
LARGEST_SEED = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class ExecutionOptions:
    """How to run a circuit.

    Attributes:
        shots: Samples to draw. With 0, the backend returns the final state.
        seed: By default one is drawn, and the record holds it.
        precision: "single" or "double". By default each backend uses its own.
        threads: By default, as many as this process has cores.
        repeats: Timed runs, after the warm-up.
        timeout_s: The limit on each single run.
        memory_limit: Bytes that a worker may hold. By default, nine tenths of what is free.
        check: Whether to compare the answer with a reference.
    """

    shots: int = 0
    seed: int | None = None
    precision: str | None = None
    threads: int | None = None
    repeats: int = 3
    timeout_s: float = 300.0
    memory_limit: int | None = None
    check: bool = True

    def __post_init__(self) -> None:
        ranges = {"shots": (0, 2**40), "repeats": (1, 10**6)}
        optional = {"seed": (0, LARGEST_SEED), "threads": (1, 4096), "memory_limit": (1, 2**62)}
        ranges |= {name: limits for name, limits in optional.items() if getattr(self, name) is not None}
        for name, limits in ranges.items():
            object.__setattr__(self, name, checked_integer(name, getattr(self, name), *limits))
        if self.precision is not None:
            checked_choice("precision", self.precision, ("single", "double"))
        seconds: object = self.timeout_s
        if not isinstance(seconds, Real) or not 0 < float(seconds) < math.inf:
            raise BenchError(f"timeout_s must be a positive number of seconds, not {seconds!r}.")
        object.__setattr__(self, "timeout_s", float(seconds))
        if not isinstance(self.check, bool):
            raise BenchError(f"check must be True or False, not {self.check!r}.")


@dataclass(frozen=True)
class BackendSpec:
    """A simulator on a device.

    `synthetic` marks made-up results. `simulation` marks a model of hardware, whose times are not the hardware's.
    Neither is ranked.
    """

    name: str
    provider: str
    device: str = "CPU"
    options: dict[str, Any] = field(default_factory=dict)
    synthetic: bool = False
    simulation: bool = False

    @classmethod
    def cudaq(cls, target: str = "qpp-cpu", *, python: str | None = None) -> BackendSpec:
        """CUDA-Q, with the target "qpp-cpu", "nvidia" or "tensornet"."""
        device = "CPU" if checked_choice("target", target, CUDAQ_TARGETS) == "qpp-cpu" else "GPU"
        return cls(f"cudaq_{target.removeprefix('qpp-')}", "cudaq", device, {"target": target, "python": python})

    @classmethod
    def strawberry_fields(
        cls, backend: str = "fock", *, cutoff_dim: int | None = None, device: str = "CPU", python: str | None = None
    ) -> BackendSpec:
        """Strawberry Fields, with the backend "fock", "gaussian" or "tf". By default the workload sets the cutoff."""
        checked_choice("backend", backend, ("fock", "gaussian", "tf"))
        checked_choice(f"The device of the {backend} backend", device, DEVICES if backend == "tf" else DEVICES[:1])
        if cutoff_dim is not None:
            cutoff_dim = checked_integer("cutoff_dim", cutoff_dim, 1, 1000)
        options = {"backend": backend, "cutoff_dim": cutoff_dim, "device": device, "python": python}
        return cls(f"sf_{backend}{'_gpu' * (device == 'GPU')}", "strawberry_fields", device, options)

    @classmethod
    def photochipsim(cls, *, python: str | None = None) -> BackendSpec:
        """Linear optics by The Walrus: permanents for photons in number states, hafnians for squeezed light."""
        return cls("thewalrus", "thewalrus", options={"python": python})

    @classmethod
    def bloqade_emulator(cls, *, python: str | None = None) -> BackendSpec:
        """Bloqade's Python emulator of pulses on neutral atoms."""
        return cls("bloqade", "bloqade", options={"python": python})


class FidelityMetric(StrEnum):
    STATE = "state"
    HELLINGER = "hellinger"
    FUBINI_STUDY = "fubini_study"
    UNITARY = "unitary"


@dataclass(frozen=True)
class FidelityResult:
    """How close an answer is to what `reference_label` names. 1 is the same."""

    fidelity: float
    metric: FidelityMetric
    reference_label: str


@dataclass(frozen=True, kw_only=True)
class QuantumResult:
    """An answer and its cost. An adapter fills in the answer, and the bench the rest.

    Attributes:
        counts: Keyed as Qiskit's `get_counts()`.
        probabilities: The answer to a photonic or neutral-atom workload.
        statevector: Qubit 0 is the lowest bit of the index. It is checked and then dropped.
        samples: Rows of bits of a Stim circuit, packed little-endian. They are checked and then dropped.
        expectations: An energy for each set of angles.
        gradients: The derivative of the first energy by each parameter.
        logical_errors: The shots of a campaign in which the decoder failed.
        fidelities: The bench's comparisons first, then the backend's own estimates.
        figures: The backend's own numbers, such as rounds or clock cycles.
        qpu_time_s: The backend's own execution, from the converted circuit to its own result: the median of `times_s`.
        conversion_time_s: Turning the circuit into the backend's form, once.
        total_time_s: The wall clock of one whole job: converting, executing and reading out the answer.
        peak_memory_bytes: The most that the worker process held, its libraries included.
        cores_used: The worker's CPU time over the wall time of the timed runs. Threads that spin count too.
        other_cores: The cores that other work kept busy meanwhile.
        machine_was_busy: Whether that was enough to slow the runs down.
    """

    counts: dict[str, int] | None = None
    probabilities: dict[str, float] | None = None
    statevector: Any = None
    samples: Any = None
    fidelities: list[FidelityResult] = field(default_factory=list)
    figures: dict[str, int | float] = field(default_factory=dict)
    qpu_time_s: float | None = None
    conversion_time_s: float | None = None
    total_time_s: float | None = None
    times_s: list[float] = field(default_factory=list)
    peak_memory_bytes: int | None = None
    expectations: list[float] | None = None
    gradients: list[float] | None = None
    logical_errors: int | None = None
    cores_used: float | None = None
    other_cores: float | None = None
    machine_was_busy: bool = False


@dataclass(frozen=True, kw_only=True)
class CircuitInfo:
    """`width` counts qubits, modes or atoms. Circuits of one `name` and several widths make one curve."""

    name: str
    kind: str
    width: int
    sha256: str


@dataclass(frozen=True, kw_only=True)
class Environment:
    """Where a run took place. `variables` are those that set threads and BLAS; `versions` are of the SDK's packages."""

    host: str = ""
    system: str = ""
    cpu: str = ""
    cores: int = 0
    gpu: str | None = None
    driver: str | None = None
    python: str | None = None
    blas: str | None = None
    variables: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class BenchmarkRecord:
    """One backend on one circuit.

    `options` are those in force, with the defaults filled in. `settings` are the backend's own, as the warm-up chose
    them. `reason` explains every status but "ok". `task` is a hash of the request, by which a sweep resumes.
    """

    id: str
    run_id: str
    task: str
    created: str
    status: str
    reason: str = ""
    backend: BackendSpec
    circuit: CircuitInfo
    options: ExecutionOptions
    settings: dict[str, Any] = field(default_factory=dict)
    environment: Environment = field(default_factory=Environment)
    result: QuantumResult = field(default_factory=QuantumResult)
    tags: list[str] = field(default_factory=list)
    notes: str = ""

    @property
    def ranked(self) -> bool:
        """Whether its time may be compared with others."""
        return self.status == "ok" and not (self.backend.synthetic or self.backend.simulation)
