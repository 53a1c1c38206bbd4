"""The description of how a job runs."""

from dataclasses import asdict, dataclass
from typing import Any

from qlockstep.planner.sizes import format_bytes


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """Qubits that are simulated together.

    `passes` over the state and `work`, in real multiply-adds, count every gate once, however the circuit branches
    or loops.
    """

    qubits: tuple[int, ...]
    engine: str
    backend: str
    passes: int
    work: float

    def __str__(self) -> str:
        return (
            f"engine={self.engine} backend={self.backend} qubits={len(self.qubits)} "
            f"passes={self.passes} work={self.work:.3g} multiply-adds"
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """How a job runs. `memory_bytes` is the least `memory_limit` that lets it."""

    strategy: str
    regions: tuple[Region, ...]
    precision: str
    simd: str
    threads: int
    memory_bytes: int

    def __str__(self) -> str:
        heading = (
            f"strategy={self.strategy} precision={self.precision} simd={self.simd} threads={self.threads} "
            f"memory={format_bytes(self.memory_bytes)}"
        )
        return "\n  ".join([heading, *map(str, self.regions)])

    def to_dict(self) -> dict[str, Any]:
        """The same fields as dictionaries, lists, strings and numbers, ready for `json.dumps`."""
        regions = [asdict(region) | {"qubits": list(region.qubits)} for region in self.regions]
        return asdict(self) | {"regions": regions}
