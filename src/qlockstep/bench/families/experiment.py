"""What a family gives when a circuit alone does not say what to do."""

from dataclasses import dataclass
from typing import Any

from qlockstep.bench.job import NO_ENERGY, Energy


@dataclass(frozen=True)
class Experiment:
    """`noise` is a Qiskit backend. `twin` is a Stim circuit whose samples have, by theory, the same distribution."""

    kind: str
    circuit: Any
    energy: Energy = NO_ENERGY
    noise: Any = None
    twin: Any = None
