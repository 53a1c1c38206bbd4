"""The one way from a call's keywords to its plan and its outputs.

Most calls are one pass. What is saved in mid-circuit, the unitary and the gradients each take a pass of their own.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from math import isqrt
from typing import Any, NamedTuple, TypeAlias, cast

from qlockstep._options import PlanOptions, checked_options, default_threads, seed_or_drawn
from qlockstep._sizes import format_bytes
from qlockstep.engines.crew import Crew
from qlockstep.engines.interface import Cuts, part_of
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware.ranks import Ranks, together
from qlockstep.planner.placing import Placed
from qlockstep.planner.plan import Plan
from qlockstep.planner.request import Request
from qlockstep.readers import unread
from qlockstep.readers.noise import read_noise
from qlockstep.readers.reading import Reading
from qlockstep.readers.states import read_initial_state, starting_from
from qlockstep.runtime.cluster import reported_plan, require_same
from qlockstep.runtime.kept_plans import KeptPlans, Planning
from qlockstep.runtime.returned import Returned, SweepTooLargeError
from qlockstep.runtime.seeds import own_seeds
from qlockstep.runtime.sweep import Sweep, Table

PlansUnder: TypeAlias = Callable[[Reading], KeptPlans]

# All ranks must agree on these, beside the circuit and the observables.
_OUTPUTS = ("statevector", "density_matrix", "probabilities", "amplitudes", "unitary", "saved", "gradients")


class _Pass(NamedTuple):
    request: Request
    planning: Planning
    save_state: Any = None


class _Call(NamedTuple):
    options: PlanOptions
    seed: int
    passes: list[_Pass]


class Swept(NamedTuple):
    """`sweep` is there if the call took one pass."""

    table: Table
    seeds: Sequence[int]
    sweep: Sweep | None


def for_one_call(circuit: Any) -> PlansUnder:
    return lambda reading: KeptPlans(unread(circuit, reading))


def planned(under: PlansUnder, keywords: Mapping[str, Any]) -> Plan:
    with _ranks_of(keywords) as ranks:
        options, _, passes = _settled(under, keywords, ranks, needs_output=False)
        placed = [own for _, own in _in_turn(passes, options["parameters"])]
        return _joined_plan([reported_plan(own, has_run=False) for own in placed])


def swept(under: PlansUnder, keywords: Mapping[str, Any], parameter_sets: Sequence[Any] | None = None) -> Swept:
    """Without sets, the one run that the keywords describe."""
    with _ranks_of(keywords) as ranks:
        options, seed, passes = _settled(under, keywords, ranks, needs_output=True)
        is_sweep, progress, sweep = parameter_sets is not None, options["progress"], None
        sets = [options["parameters"]] if parameter_sets is None else parameter_sets
        seeds = own_seeds(seed, len(sets)) if is_sweep else [seed]
        returned = Returned(len(sets), passes[0].request.memory_limit) if len(sets) > 1 else None
        if len(passes) == 1 and not options["unitary"]:
            request, planning, save_state = passes[0]
            sweep = Sweep(planning, request, sets, seeds, progress, is_sweep, save_state, returned)
            table = sweep.run()
        else:
            table = _in_passes(passes, sets, seeds, progress, is_sweep, returned)
    if progress is not None:
        progress(1.0)
    if options["save_state"] is not None and not options["statevector"]:
        table.outputs.pop("statevector", None)
    return Swept(table, seeds, sweep)


def _in_passes(
    passes: list[_Pass],
    sets: Sequence[Any],
    seeds: Sequence[int],
    progress: Any,
    is_sweep: bool,
    returned: Returned | None,
) -> Table:
    if not len(sets):
        return Table({}, [])
    # A later pass must not be refused after an earlier one has taken its time, or has written its file.
    if len(sets) == 1 and len(passes) > 1:
        passes = [own for own, _ in _in_turn(passes, sets[0])]
    outputs, plans = dict[str, list[Any]](), []
    for index, (request, planning, save_state) in enumerate(passes):
        report = part_of(progress, index / len(passes), (index + 1) / len(passes))
        with _naming_the_unitary(request):
            table = Sweep(planning, request, sets, seeds, report, is_sweep, save_state, returned).run()
        if request.is_unitary and (states := table.outputs.pop("statevector", None)):
            table.outputs["unitary"] = [it if it is None else it.reshape(isqrt(it.size), -1) for it in states]
        outputs = {name: column for name, column in table.outputs.items() if column[0] is not None} | outputs
        outputs["discarded_weight"] = list(map(max, outputs["discarded_weight"], table.outputs["discarded_weight"]))
        plans.append(table.plans)
    return Table(outputs, [_joined_plan(own) for own in zip(*plans, strict=True)])


def _in_turn(passes: list[_Pass], parameters: Any) -> Iterator[tuple[_Pass, Placed]]:
    """Each pass leaves room for the outputs of those before it."""
    held_bytes = 0
    for own in passes:
        request = own.request._replace(held_bytes=held_bytes)
        with _naming_the_unitary(request):
            placed = own.planning.planned(parameters, request).placed
        yield own._replace(request=request), placed
        held_bytes += placed.output_bytes()


@contextmanager
def _naming_the_unitary(request: Request) -> Iterator[None]:
    try:
        yield
    except NotEnoughMemoryError as error:
        if not request.is_unitary or error.available is None or isinstance(error, SweepTooLargeError):
            raise
        message = (
            f"The unitary needs {format_bytes(error.needed)}, as a state of twice the qubits does, but may use "
            f"{format_bytes(error.available)}. Use fewer qubits or more memory, or ask for one column of it: the "
            "statevector."
        )
        raise NotEnoughMemoryError(message, error.needed, error.available) from None


def _joined_plan(plans: Sequence[Plan]) -> Plan:
    first, *others = plans
    if not others:
        return first
    return replace(
        first,
        regions=tuple(region for plan in plans for region in plan.regions),
        memory_bytes=max(plan.memory_bytes for plan in plans),
        seconds=sum(plan.seconds for plan in plans),
        exchanges=sum(plan.exchanges for plan in plans),
        sent_bytes=sum(plan.sent_bytes for plan in plans),
    )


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
            outputs=(options["save_state"] is None, *map(options.get, _OUTPUTS)),
            trajectories=options["trajectories"],
            cuts=(options["max_bond"], options["cutoff"]),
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
        cast(bool | tuple[int, ...], options["probabilities"]),
        tuple(options["amplitudes"] or ()),
        saves=options["saved"] and False,
        cuts=Cuts(options["max_bond"], options["cutoff"]),
    )
    noise = None if options["noise"] is None else read_noise(options["noise"])
    reading = Reading(noise, options["evolution"] == "formula", options["initial_state"] is None)
    observables, gradients = options["observables"], options["gradients"]
    if gradients and observables is None:
        raise RequestError("Gradients are those of expectations. Give observables too.")
    first = under(reading._replace(differentiates=True) if gradients else reading)
    notice = None if "evolution" in keywords else first.warn_once
    start = None if reading.starts_at_zero else read_initial_state(options["initial_state"])

    def started(own: KeptPlans) -> KeptPlans:
        return own if start is None else KeptPlans(starting_from(start, own.circuit))

    if not (options["saved"] or options["unitary"] or gradients):
        planning = Planning(started(first), observables, crew, needs_output, notice)
        return _Call(options, seed, [_Pass(request, planning, options["save_state"])])

    def further(own: KeptPlans, observables: Any = None, **outputs: Any) -> _Pass:
        bare = Request(0, False, *request[2:7], saves=request.saves)._replace(**outputs)
        own_crew = crew and Crew(crew.size, ranks, bare.statevector)
        return _Pass(bare, Planning(own, observables, own_crew, True, notice))

    passes = [further(started(first), observables, gradients=True)] if gradients else []
    observables = None if gradients else observables
    if options["saved"]:
        passes.append(further(started(under(reading)), shots=request.shots, saves=True, cuts=request.cuts))
        request = request._replace(shots=0)
    if request.shots or request.reads_state or observables is not None:
        planning = Planning(started(under(reading)), observables, crew, needs_output, notice)
        passes.append(_Pass(request, planning, options["save_state"]))
    if options["unitary"]:
        passes.append(further(under(reading._replace(starts_at_zero=False)), statevector=True, is_unitary=True))
    return _Call(options, seed, passes)


def _crew(options: PlanOptions, ranks: Ranks | None) -> Crew | None:
    if ranks is not None and options["ranks"] is not None:
        raise RequestError("Give comm or ranks, not both.")
    size = ranks.size if ranks else options["ranks"] or 1
    if size.bit_count() != 1:
        fewer = 1 << size.bit_length() - 1
        raise RequestError(f"The number of ranks must be a power of two, not {size:,}. Use {fewer:,} or {2 * fewer:,}.")
    return Crew(size, ranks, gathers=options["statevector"]) if size > 1 else None
