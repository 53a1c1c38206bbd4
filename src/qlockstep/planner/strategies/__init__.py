"""The ways to serve a task with one state or many. Nothing here knows of the machine, its memory or a backend."""

from qlockstep.planner.strategies.choice import choose_strategy
from qlockstep.planner.strategies.strategy import Part, Strategy
from qlockstep.planner.strategies.tensor import spread_state

__all__ = ["Part", "Strategy", "choose_strategy", "spread_state"]
