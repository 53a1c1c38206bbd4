"""What an adapter is asked to run. A worker can unpickle all of it with NumPy alone."""

import pickle
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

KINDS = {
    "gates": "gate circuits",
    "dynamic": "dynamic circuits",
    "stim": "Stim circuits",
    "photonic": "photonic workloads",
    "atoms": "neutral-atom workloads",
}


class Gate(NamedTuple):
    """Named as in Qiskit. The first qubit is the lowest bit of the matrix's index."""

    name: str
    qubits: tuple[int, ...]
    parameters: tuple[float, ...]
    matrix: Any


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
    settings: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def circuit(self) -> Any:
        """A Qiskit or Stim circuit, `Optics` or a `Pulse`. It loads on use, as not every worker has Qiskit."""
        return pickle.loads(self.pickled_circuit)
