"""Picks the strategy with the fewest work units, and says why the others lost.

Groups are looked for in the whole circuit, light cones in each group, and cuts in each group and each cone. A search
only starts if it is cheap beside the work that it could save, so small circuits pay for none.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

from qlockstep.circuit.model import Gates, Prepare
from qlockstep.engines import work
from qlockstep.engines.interface import Engine, Task
from qlockstep.engines.registry import ENGINES
from qlockstep.planner.strategies import cutting, local_terms
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.strategies.factorized import Strategy, by_groups
from qlockstep.planner.strategies.groups import separate_bodies

_AsOneRegion: TypeAlias = Callable[[Task], Direct]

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


def choose_strategy(task: Task, engine: str, for_any_values: bool = False) -> Choice:
    """`for_any_values` raises ValueNeededError if those of the open angles could change a region that is weighed."""
    engines = ENGINES if engine == "auto" else [it for it in ENGINES if it.name == engine]
    as_one_region = partial(Direct.of, engines=engines, for_any_values=for_any_values)
    choice = _choice(task, engine, engines, partial(as_one_region, is_first_look=engine == "auto"))
    if engine == "auto" and any(0 < it.least_work < choice.strategy.work for it in engines):
        return _choice(task, engine, engines, as_one_region)
    return choice


def _choice(task: Task, engine: str, engines: list[Engine], as_one_region: _AsOneRegion) -> Choice:
    direct = as_one_region(task)
    # The record joins all that writes to it, and all that reads it. So does any reading of the state.
    if (
        task.circuit.counts_record
        or task.wants_marginals
        or task.amplitude_indices
        or task.used.saves
        or not (engine == "auto" or engines[0].gains_from_regions)
    ):
        return Choice(direct, ())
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
        lost = work.comparison(direct.work, strategy.work) if direct.engine else "it is refused"
        reasons.insert(0, f"one region of {len(task.used.driven):,} qubits: {lost}")
    return Choice(strategy, tuple(reasons))


def _best(direct: Direct, as_one_region: _AsOneRegion) -> _Found:
    task, may_cut = direct.task, not direct.task.gradient_rows
    bodies = separate_bodies(task)
    if bodies is None:
        return _best_for_group(direct, as_one_region, may_cut).without(_GROUPS, "the qubits in use are all joined")
    parts: list[_Found] = []

    def serve(group: Task) -> Strategy:
        parts.append(_best_for_group(as_one_region(group), as_one_region, may_cut, _wants_expectations_alone(task)))
        return parts[-1].strategy

    return _Found(direct, {}).against(_GROUPS, by_groups(task, bodies, serve), parts)


def _wants_expectations_alone(task: Task) -> bool:
    return bool(task.products) and not task.shots and not task.statevector


def _best_for_group(direct: Direct, as_one_region: _AsOneRegion, may_cut: bool, may_search: bool = True) -> _Found:
    task = direct.task
    if not (may_search and _wants_expectations_alone(task)):
        return _Found(direct, {_CONES: _NOT_ASKED, _CUTS: _NOT_ASKED})
    return _with_cuts(task, _with_cones(direct, as_one_region, may_cut), as_one_region, may_cut)


def _with_cones(direct: Direct, as_one_region: _AsOneRegion, may_cut: bool) -> _Found:
    task, found = direct.task, _Found(direct, {})
    if task.used.has_while:
        return found.without(_CONES, "a while loop must run in full, to show that it ends")
    if local_terms.tracing_work(task) > work.SEARCH_SHARE * direct.work:
        return found.without(_CONES, _TOO_SMALL)
    parts: list[_Found] = []

    def serve(cone: Task) -> Strategy:
        parts.append(_with_cuts(cone, _Found(as_one_region(cone), {}), as_one_region, may_cut))
        return parts[-1].strategy

    cones = local_terms.by_light_cones(task, serve)
    if cones is None:
        return found.without(_CONES, "there are too many gates and observed qubits to trace")
    return found.against(_CONES, cones, parts)


def _with_cuts(task: Task, found: _Found, as_one_region: _AsOneRegion, may_cut: bool) -> _Found:
    if not may_cut:
        return found.without(_CUTS, "not for gradients")
    budget = work.SEARCH_SHARE * found.strategy.work
    if cutting.search_work(task) > budget:
        return found.without(_CUTS, _TOO_SMALL)
    if task.used.is_noisy:
        return found.without(_CUTS, "only for circuits without noise")
    body = task.before_final_measurements()
    if not all(isinstance(instruction, Gates | Prepare) for instruction in body):
        return found.without(_CUTS, "only for circuits without mid-circuit measurement, reset or control flow")
    cut = cutting.best_cut(task, body, budget, as_one_region)
    if cut is None:
        return found.without(_CUTS, f"found no cut that saves work within {cutting.MAX_CUT_TERMS:,} cut terms")
    return found.against(_CUTS, cut, [])
