"""What the planner may ask of a machine. Each answer takes time, so each is a function."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from qlockstep.engines.rates import Calibration


class Gpu(Protocol):
    @property
    def name(self) -> str: ...
    def free_memory(self) -> int: ...


class Machine(NamedTuple):
    """`find_gpus` starts them, or raises NoGpuError.

    Ranks have a `share_of_memory`, which takes the bytes that this one needs and which all of them must call.
    """

    calibration: Calibration
    free_memory: Callable[[], int]
    find_gpus: Callable[[], Sequence[Gpu]]
    gpu_is_started: Callable[[], bool]
    has_cuda_extra: Callable[[], bool]
    share_of_memory: Callable[[int], int] | None = None
