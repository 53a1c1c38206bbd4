"""Internal. Decides how a request is served, and whether it fits."""

from qlockstep.planner.direct import DirectRun
from qlockstep.planner.plan import Plan, Region
from qlockstep.planner.request import Request, checked_request

__all__ = ["DirectRun", "Plan", "Region", "Request", "checked_request"]
