"""Internal. Decides how a request is served, and whether it fits.

`strategies` splits the job into regions by work units, `regions` gives each an engine, and `backends` places each on
the CPU or the GPU by calibrated seconds. Only the last of these knows the machine, and it changes no answer.
"""

from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.planned_run import PlannedRun
from qlockstep.planner.request import Request, checked_request

__all__ = ["Plan", "PlannedRun", "Region", "Request", "checked_request"]
