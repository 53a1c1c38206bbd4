"""Remembers the placed jobs of a compiled circuit's small calls, so that a loop pays for checking and planning once."""

from collections.abc import Hashable, Mapping
from typing import Any

from qlockstep._options import checked, seed_or_drawn
from qlockstep._pipeline import Swept
from qlockstep.planner.plan import Plan
from qlockstep.readers.observables import content_of
from qlockstep.runtime.execution import Outputs, execute
from qlockstep.runtime.kept_plans import MAX_KINDS, Ready
from qlockstep.runtime.machine import circumstances

_OF_ONE_CALL = frozenset({"parameters", "seed", "progress"})
# What these stand for may change between calls, or lies outside this process.
_NEVER_KEPT = frozenset({"noise", "initial_state", "save_state", "comm"})


def kind_of(keywords: Mapping[str, Any]) -> Hashable | None:
    """All that decides how a call runs, apart from its parameters. None if it cannot be told quickly."""
    kind: list[Hashable] = []
    for name, value in keywords.items():
        if name in _OF_ONE_CALL:
            continue
        if name == "observables" and value is not None:
            if (content := content_of(value)) is None:
                return None
            kind += name, content
        elif name in _NEVER_KEPT and value is not None:
            return None
        else:
            kind += name, checked(name, value)
    return *kind, circumstances()


class Repeats:
    """Threads that race for a kind only plan it twice."""

    def __init__(self) -> None:
        self._ready: dict[Hashable, Ready] = {}

    def run(self, kind: Hashable, keywords: Mapping[str, Any]) -> tuple[int, Plan, Outputs] | None:
        if (ready := self._ready.get(kind)) is None:
            return None
        seed = seed_or_drawn(checked("seed", keywords["seed"]) if "seed" in keywords else None)
        if (progress := keywords.get("progress")) is not None:
            checked("progress", progress)
        if (angles := ready.angles(keywords["parameters"])) is None:
            return None
        outputs = execute(ready.placed, angles, seed, progress)
        if progress is not None:
            progress(1.0)
        return seed, ready.placed.plan, outputs

    def remember(self, kind: Hashable, done: Swept) -> None:
        if done.sweep and done.sweep.first and (ready := done.sweep.planning.ready(done.sweep.first)):
            self._ready[kind] = ready
            for oldest in list(self._ready)[:-MAX_KINDS]:
                self._ready.pop(oldest, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return Repeats, ()
