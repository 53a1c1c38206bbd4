"""The one way from a call's keywords to its plan and its outputs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple, TypeAlias, cast

from qlockstep._options import PlanOptions, checked_options, default_threads, seed_or_drawn
from qlockstep.engines.crew import Crew
from qlockstep.errors import RequestError
from qlockstep.hardware.ranks import Ranks, together
from qlockstep.planner.plan import Plan
from qlockstep.planner.request import Request
from qlockstep.readers import unread
from qlockstep.readers.noise import read_noise
from qlockstep.readers.noise.model import Noise
from qlockstep.runtime.cluster import reported_plan, require_same
from qlockstep.runtime.execution import Outputs
from qlockstep.runtime.kept_plans import KeptPlans, Planning
from qlockstep.runtime.seeds import own_seeds
from qlockstep.runtime.sweep import Sweep

PlansUnder: TypeAlias = Callable[[Noise | None], KeptPlans]


class _Call(NamedTuple):
    options: PlanOptions
    request: Request
    seed: int
    planning: Planning


def for_one_call(circuit: Any) -> PlansUnder:
    return lambda noise: KeptPlans(unread(circuit, noise))


def planned(under: PlansUnder, keywords: Mapping[str, Any]) -> Plan:
    with _ranks_of(keywords) as ranks:
        options, request, _, planning = _settled(under, keywords, ranks, needs_output=False)
        return reported_plan(planning.planned(options["parameters"], request).placed, has_run=False)


def swept(
    under: PlansUnder, keywords: Mapping[str, Any], parameter_sets: Sequence[Any] | None = None
) -> list[tuple[Outputs, int, Plan]]:
    """The outputs, the seed and the plan of each set. Without sets, the one run that the keywords describe."""
    with _ranks_of(keywords) as ranks:
        options, request, seed, planning = _settled(under, keywords, ranks, needs_output=True)
        is_sweep, progress = parameter_sets is not None, options["progress"]
        sets = [options["parameters"]] if parameter_sets is None else parameter_sets
        seeds = own_seeds(seed, len(sets)) if is_sweep else [seed]
        done = Sweep(planning, request, sets, seeds, progress, is_sweep, options["save_state"]).run()
    if progress is not None:
        progress(1.0)
    if request.statevector and not options["statevector"]:
        done = [(outputs._replace(statevector=None), plan) for outputs, plan in done]
    return [(outputs, own, plan) for (outputs, plan), own in zip(done, seeds, strict=True)]


def _ranks_of(keywords: Mapping[str, Any]) -> AbstractContextManager[Ranks | None]:
    """All else happens within it, so that bad input on one rank ends the job on all."""
    return nullcontext() if keywords.get("comm") is None else together(keywords["comm"])


def _settled(under: PlansUnder, keywords: Mapping[str, Any], ranks: Ranks | None, needs_output: bool) -> _Call:
    options = checked_options(keywords)
    crew = None if ranks is None and options["ranks"] is None else _crew(options, ranks)
    seed, share = seed_or_drawn(options["seed"]), None
    if crew and ranks:
        require_same(
            ranks,
            seeds=options["seed"],
            shots=options["shots"],
            outputs=(options["statevector"], options["save_state"] is None, options["density_matrix"]),
            trajectories=options["trajectories"],
            precisions=options["precision"],
            engines=options["engine"],
        )
        seed, share = ranks.from_rank(0, seed), ranks.cores
    request = Request(
        options["shots"],
        options["statevector"] or options["save_state"] is not None,
        options["precision"],
        options["engine"],
        options["backend"],
        options["threads"] or default_threads(share),
        None if options["memory_limit"] is None else int(options["memory_limit"]),
        options["trajectories"] or 0,
        cast(bool | tuple[int, ...], options["density_matrix"]),
    )
    kept = under(None if options["noise"] is None else read_noise(options["noise"]))
    return _Call(options, request, seed, Planning(kept, options["observables"], crew, needs_output))


def _crew(options: PlanOptions, ranks: Ranks | None) -> Crew | None:
    if ranks is not None and options["ranks"] is not None:
        raise RequestError("Give comm or ranks, not both.")
    size = ranks.size if ranks else options["ranks"] or 1
    if size.bit_count() != 1:
        fewer = 1 << size.bit_length() - 1
        raise RequestError(f"The number of ranks must be a power of two, not {size:,}. Use {fewer:,} or {2 * fewer:,}.")
    return Crew(size, ranks, gathers=options["statevector"]) if size > 1 else None
