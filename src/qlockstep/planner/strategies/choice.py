"""Picks the strategy with the fewest work units, and says why the others lost.

Groups are looked for in the whole circuit, light cones in each group, and cuts in each group and each cone. A search
only starts if it is cheap beside the work that it could save, so small circuits pay for none.
"""

from collections.abc import Callable
from typing import NamedTuple

from qlockstep.circuit.model import Gates, Prepare
from qlockstep.dense import Task
from qlockstep.planner.strategies import cutting, local_terms, work
from qlockstep.planner.strategies.engines import cheaper_engine, on_frames
from qlockstep.planner.strategies.factorized import by_groups
from qlockstep.planner.strategies.groups import separate_bodies
from qlockstep.planner.strategies.strategy import Direct, Strategy

_GROUPS = "separate groups"
_CONES = "light cones"
_CUTS = "cutting"
_TOO_SMALL = "the job is too small to repay the search"
_SMALL_JOB = (f"{_GROUPS}, {_CONES}, {_CUTS}: {_TOO_SMALL}",)
_NOT_ASKED = "only for a request of expectations alone"


class Choice(NamedTuple):
    strategy: Strategy
    reasons: tuple[str, ...]


class _Found(NamedTuple):
    """A strategy, with a verdict on each method: None if it is used, else why not."""

    strategy: Strategy
    verdicts: dict[str, str | None]

    def against(self, method: str, rival: Strategy, parts: list["_Found"]) -> "_Found":
        """`rival` comes from `method`, and `parts` are what was found for its tasks."""
        if rival.work >= self.strategy.work:
            return self.without(method, work.comparison(rival.work, self.strategy.work))
        beaten = work.comparison(self.strategy.work, rival.work)
        verdicts: dict[str, str | None] = {other: verdict or beaten for other, verdict in self.verdicts.items()}
        # The largest part speaks for all, unless some part uses the method.
        if parts:
            verdicts |= max(parts, key=lambda part: part.strategy.work).verdicts
        verdicts |= {other: None for part in parts for other, verdict in part.verdicts.items() if verdict is None}
        return _Found(rival, verdicts | {method: None})

    def without(self, method: str, reason: str) -> "_Found":
        """The strategy's own parts may still use the method."""
        return _Found(self.strategy, {method: reason} | self.verdicts)


def choose_strategy(task: Task, engine: str) -> Choice:
    if engine == "frames":
        return Choice(on_frames(task), ())
    as_one_region = Direct.of if engine == "dense" else cheaper_engine
    direct = as_one_region(task)
    # Two regions pay for as many gates and shots as one, and for one more region.
    if direct.work - work.GATE * task.used.gates - work.SHOT * task.shots < 2 * work.REGION:
        return Choice(direct, _SMALL_JOB)
    strategy, verdicts = _best(direct, as_one_region)
    methods_by_verdict: dict[str, list[str]] = {}
    for method in (_GROUPS, _CONES, _CUTS):
        if method in verdicts:
            methods_by_verdict.setdefault(verdicts[method] or "used", []).append(method)
    reasons = [f"{', '.join(methods)}: {verdict}" for verdict, methods in methods_by_verdict.items()]
    if strategy is not direct:
        whole = f"one {'state' if direct.translation is None else 'frames region'} of {len(task.used.driven):,} qubits"
        reasons.insert(0, f"{whole}: {work.comparison(direct.work, strategy.work)}")
    return Choice(strategy, tuple(reasons))


def _best(direct: Direct, as_one_region: Callable[[Task], Direct]) -> _Found:
    task = direct.task
    bodies = separate_bodies(task)
    if bodies is None:
        return _best_for_group(direct).without(_GROUPS, "the qubits in use are all joined")
    parts: list[_Found] = []

    def serve(group: Task) -> Strategy:
        parts.append(_best_for_group(as_one_region(group), may_search=_wants_expectations_alone(task)))
        return parts[-1].strategy

    return _Found(direct, {}).against(_GROUPS, by_groups(task, bodies, serve), parts)


def _wants_expectations_alone(task: Task) -> bool:
    return bool(task.products) and not task.shots and task.state_width is None


def _best_for_group(direct: Direct, may_search: bool = True) -> _Found:
    task = direct.task
    if not (may_search and _wants_expectations_alone(task)):
        return _Found(direct, {_CONES: _NOT_ASKED, _CUTS: _NOT_ASKED})
    return _with_cuts(task, _with_cones(direct))


def _with_cones(direct: Direct) -> _Found:
    task, found = direct.task, _Found(direct, {})
    if task.used.has_while:
        return found.without(_CONES, "a while loop must run in full, to show that it ends")
    if local_terms.tracing_work(task) > work.SEARCH_SHARE * direct.work:
        return found.without(_CONES, _TOO_SMALL)
    parts: list[_Found] = []

    def serve(cone: Task) -> Strategy:
        parts.append(_with_cuts(cone, _Found(Direct.of(cone), {})))
        return parts[-1].strategy

    cones = local_terms.by_light_cones(task, serve)
    if cones is None:
        return found.without(_CONES, "there are too many gates and observed qubits to trace")
    return found.against(_CONES, cones, parts)


def _with_cuts(task: Task, found: _Found) -> _Found:
    budget = work.SEARCH_SHARE * found.strategy.work
    if cutting.search_work(task) > budget:
        return found.without(_CUTS, _TOO_SMALL)
    body = local_terms.without_final_measurements(task)
    if not all(isinstance(instruction, Gates | Prepare) for instruction in body):
        return found.without(_CUTS, "only for circuits without mid-circuit measurement, reset or control flow")
    cut = cutting.best_cut(task, body, budget)
    if cut is None:
        return found.without(_CUTS, f"found no cut that saves work within {cutting.MAX_CUT_TERMS:,} cut terms")
    return found.against(_CUTS, cut, [])
