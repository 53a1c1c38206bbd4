"""What an engine offers the planner for one region, and the choice of that engine."""

from collections.abc import Callable
from typing import Protocol

from qlockstep.dense import Answers
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.dense_region import DenseRegion
from qlockstep.planner.request import Request
from qlockstep.planner.strategies import Part


class RegionRun(Protocol):
    """Sizes are cheap for a region of any width. `cost` and `seconds` compile it, so they come once it fits."""

    @property
    def engine(self) -> str: ...
    @property
    def qubits(self) -> tuple[int, ...]: ...
    @property
    def is_fragment(self) -> bool: ...
    @property
    def data_bytes(self) -> int:
        """The part of the CPU's `host_bytes` that is not workspace."""

    def host_bytes(self, backend: str) -> int: ...
    def device_bytes(self) -> int: ...
    def refusal(self, backend: str, available: int) -> NotEnoughMemoryError:
        """The error for a host that has too little."""

    def cost(self) -> tuple[int, float]:
        """The `passes` and `work` of the plan's region."""

    def seconds(self, backend: str, calibration: Calibration) -> float: ...
    def execute(self, backend: str, seed: int, progress: Callable[[float], None] | None) -> Answers: ...


def region_run(part: Part, request: Request, simd: str) -> RegionRun:
    if part.translation is None:
        return DenseRegion(part, request, simd)

    from qlockstep.planner.frames_region import FramesRegion

    return FramesRegion.of_task(part.task, part.translation, request, part.held_bytes)
