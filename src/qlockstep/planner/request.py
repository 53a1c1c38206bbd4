"""The options of a run that its plan depends on."""

from typing import NamedTuple


class Request(NamedTuple):
    """A `statevector` that is only saved is still asked for."""

    shots: int
    statevector: bool
    precision: str
    engine: str
    backend: str
    threads: int
    memory_limit: int | None
    trajectories: int = 0
    density_matrix: bool | tuple[int, ...] = False

    @property
    def amplitude_bytes(self) -> int:
        return 8 if self.precision == "single" else 16
