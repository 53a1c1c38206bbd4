"""What an adapter is asked to run. A worker can unpickle all of it with NumPy alone."""

import pickle
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """`answer` is the field of `QuantumResult` that is checked. Gate circuits with no shots give a statevector."""

    title: str
    answer: str
    shots: int = 0  # The default. The kinds with none, but for gates, take none.
    unit: str = "qubits"
    has_precision: bool = True


KINDS = {
    "gates": Kind("gate circuits", "counts"),
    "dynamic": Kind("dynamic circuits", "counts", 1024),
    "noisy": Kind("shots under a noise model", "counts", 1000),
    "noisy_energy": Kind("exact energies under a noise model", "expectations"),
    "energy": Kind("sweeps of an energy", "expectations"),
    "gradient": Kind("gradients", "gradients"),
    "stim": Kind("Stim circuits", "samples", 100_000, has_precision=False),
    "near_clifford": Kind("Stim circuits with non-Clifford gates", "samples", 100_000, has_precision=False),
    "campaign": Kind("decoding campaigns", "logical_errors", 300_000, has_precision=False),
    "photonic": Kind("photonic workloads", "probabilities", unit="modes"),
    "atoms": Kind("neutral-atom workloads", "probabilities", unit="atoms"),
}


class Gate(NamedTuple):
    """Named as in Qiskit. The first qubit is the lowest bit of the matrix's index."""

    name: str
    qubits: tuple[int, ...]
    parameters: tuple[float, ...]
    matrix: Any


@dataclass(frozen=True)
class Energy:
    """A sum of terms `(letters, qubits, weight)`, at each set of `angles`.

    `steps` are the gates h, cx, rx, ry, rz and rzz of a circuit with parameters, as `(name, qubits, place)`. A rotation
    takes the angle at that place of a set.
    """

    terms: tuple[tuple[str, tuple[int, ...], float], ...]
    angles: tuple[tuple[float, ...], ...] = ()
    steps: tuple[tuple[str, tuple[int, ...], int | None], ...] = ()


NO_ENERGY = Energy(())


@dataclass(frozen=True)
class NearClifford:
    """It prints as its text and has these sizes, as a `stim.Circuit` does."""

    text: str
    num_qubits: int
    num_measurements: int
    num_detectors: int

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, kw_only=True)
class Job:
    """`gates` is filled in only for an adapter that names a `basis`."""

    kind: str
    width: int
    shots: int
    seed: int
    precision: str
    threads: int
    pickled_circuit: bytes
    gates: tuple[Gate, ...] = ()
    energy: Energy = NO_ENERGY
    pickled_noise: bytes = pickle.dumps(None)
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def circuit(self) -> Any:
        """A Qiskit or Stim circuit, or a description. It loads on use, as not every worker has Qiskit."""
        return pickle.loads(self.pickled_circuit)

    @cached_property
    def noise(self) -> Any:
        """The Qiskit backend whose calibration is the noise model, or None."""
        return pickle.loads(self.pickled_noise)
