"""This machine, as the planner asks about it."""

import os
from collections.abc import Hashable
from functools import partial

from qlockstep.hardware import find_gpus, free_memory, gpu_is_started, has_cuda_extra
from qlockstep.hardware.cores import allowed_cores
from qlockstep.hardware.ranks import Ranks
from qlockstep.planner.machine import Machine
from qlockstep.runtime.calibration import current_calibration, saved_files


def this_machine(simd: str, ranks: Ranks | None = None) -> Machine:
    share = None if ranks is None else partial(_share_of_memory, ranks)
    return Machine(current_calibration(simd), free_memory, find_gpus, gpu_is_started, has_cuda_extra, share)


def circumstances() -> Hashable:
    """What can change the plan of a small job while a process runs."""
    return os.environ.get("QLOCKSTEP_SIMD"), len(allowed_cores()), len(saved_files)


def _share_of_memory(ranks: Ranks, needed: int) -> int:
    """A host's free memory goes to its ranks in proportion to what they need."""
    needs = ranks.share(needed + 1)
    return max(free_memory() * needs[ranks.rank] // sum(needs[rank] for rank in ranks.on_host), 1)
