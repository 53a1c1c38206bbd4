"""Where a job runs. This is one process; `cluster` has the site of many."""

import os
import reprlib
from collections.abc import Sequence
from dataclasses import replace

from qlockstep.dense.state import Amplitudes
from qlockstep.errors import RequestError
from qlockstep.hardware.ranks import Ranks
from qlockstep.planner.backends import Placements, place
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.plan import Plan
from qlockstep.planner.regions import RegionRun, region_run
from qlockstep.planner.request import Request
from qlockstep.planner.state_file import Factor
from qlockstep.planner.strategies import Part


class Site:
    ranks: Ranks | None = None

    def settled(self, request: Request, save_state: object, has_seed: bool, has_threads: bool) -> Request:
        """The request as the regions see it. To them, a state that is saved is one that is asked for."""
        if save_state is None:
            return request
        if not isinstance(save_state, str | os.PathLike) or "\0" in str(save_state):
            raise RequestError(f"save_state must be a path, not {reprlib.repr(save_state)}.")
        return replace(request, statevector=True)

    def require_same(self, **inputs: object) -> None:
        """Raises unless all processes have these inputs."""

    def regions(self, parts: Sequence[Part], request: Request, simd: str) -> list[RegionRun]:
        return [region_run(part, request, simd) for part in parts]

    def place(self, regions: Sequence[RegionRun], request: Request, calibration: Calibration) -> Placements:
        return place(regions, request, calibration)

    def described(self, plan: Plan, has_run: bool) -> Plan:
        return plan

    def factors(self, statevector: Amplitudes | None) -> list[Factor]:
        """This process's part of the state after a run."""
        return [] if statevector is None else [Factor(range(statevector.size.bit_length() - 1), statevector)]


ONE_PROCESS = Site()
