"""Keeps the ranks of a job in agreement. Its strategy and regions are those of one process, and so are its bits."""

from dataclasses import replace

from qlockstep.circuit.digest import digest
from qlockstep.hardware.ranks import Ranks
from qlockstep.planner.placing import Placed, with_traffic
from qlockstep.planner.plan import Plan


def require_same(ranks: Ranks | None, **inputs: object) -> None:
    """Raises unless all ranks have these inputs."""
    if ranks is not None:
        ranks.require_same({name: digest(value) for name, value in inputs.items()})


def reported_plan(placed: Placed, has_run: bool) -> Plan:
    """After a run, the traffic is what was counted. All ranks report rank 0's plan."""
    crew = placed.outline.crew
    if crew is None:
        return placed.plan
    plan = with_traffic(placed, [crew.traffic] if has_run else [job.forecast() for job in placed.jobs])
    if crew.ranks is None:
        return plan
    return replace(crew.ranks.from_rank(0, plan), sent_bytes=max(crew.ranks.share(plan.sent_bytes)))
