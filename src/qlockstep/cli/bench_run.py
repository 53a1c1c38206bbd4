"""`qlockstep bench run`."""

import re
import shlex
import sys
from collections import Counter
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Annotated

import typer

from qlockstep.cli.bench_output import print_table, printable, sweep_progress
from qlockstep.cli.bench_records import DEFAULT_STORE, StoreFile
from qlockstep.cli.options import MemoryLimit, Precision

if TYPE_CHECKING:
    from qlockstep.bench import BenchmarkRecord

# With no circuit named, these serve options that would not suit every family.
_FAMILIES_FOR_OPTIONS = ("random_grid", "fourier")


def run(
    circuits: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files, families, or the groups standard, others, dynamic, wide, noise, energies, gradients, codes, "
            "campaigns, near_clifford, photonic and atoms. The default is all: every family, at small sizes. With "
            "--sizes, --shots or --backend, it is random_grid and fourier."
        ),
    ] = None,
    backends: Annotated[
        list[str] | None,
        typer.Option("--backend", "-b", metavar="NAME,...", help="By default, all that are installed."),
    ] = None,
    sizes: Annotated[
        str | None, typer.Option("--sizes", "--qubits", metavar="LIST", help="Of families: 12,16 or 8-24 or 8-24:4.")
    ] = None,
    shots: Annotated[int, typer.Option(metavar="N", help="With 0, the backends return the state.")] = 0,
    precisions: Annotated[
        list[Precision] | None, typer.Option("--precision", help="Repeatable. By default, each backend's own.")
    ] = None,
    threads: Annotated[str | None, typer.Option(metavar="LIST", help="By default, all usable cores.")] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="Timed runs, after the warm-up.")] = 3,
    seed: Annotated[int | None, typer.Option(metavar="S", help="For sampling. By default one is drawn.")] = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit on each run.")] = 300,
    memory_limit: MemoryLimit = None,
    check: Annotated[bool, typer.Option(help="Compare answers with a reference. Only then are they ranked.")] = True,
    store: StoreFile = DEFAULT_STORE,
    run_id: Annotated[str | None, typer.Option(metavar="ID", help="Names the run. By default one is made up.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Run only what the run ID lacks.")] = False,
    tags: Annotated[list[str] | None, typer.Option("--tag", metavar="TEXT", help="Repeatable.")] = None,
    notes: Annotated[str, typer.Option(metavar="TEXT", help="Kept with every record.")] = "",
) -> None:
    """Time circuits on backends, check the answers and keep the records."""
    from qlockstep.bench import ExecutionOptions
    from qlockstep.bench.agenda import checked_labels, hold_rounds
    from qlockstep.bench.lineup import default_rounds, named_rounds
    from qlockstep.bench.sources import read_workload
    from qlockstep.bench.store import Store

    if resume and run_id is None:
        raise typer.BadParameter("It needs the --run-id of the run to go on with.", param_hint="--resume")
    common = ExecutionOptions(
        shots=shots, seed=seed, repeats=repeats, timeout_s=timeout, memory_limit=memory_limit, check=check
    )
    requests = [replace(common, threads=count) for count in _numbers(threads, "--threads")] or [common]
    requests = [replace(own, precision=kind.value) for own, kind in product(requests, precisions or ())] or requests
    circuits = circuits or (list(_FAMILIES_FOR_OPTIONS) if sizes or shots or backends else ["all"])
    workloads = list(map(read_workload, _sources(circuits, _numbers(sizes, "--sizes"))))
    if backends:
        rounds = named_rounds(workloads, requests, [name.strip() for names in backends for name in names.split(",")])
    else:
        rounds = default_rounds(workloads, requests, is_tour="all" in circuits)
    labels, kept = checked_labels(run_id or None, tags, notes), Store(store)
    try:
        with sweep_progress() as progress:
            records = [own for held in hold_rounds(rounds, kept, labels, resume, progress) for own in held]
    except KeyboardInterrupt:
        flags = shlex.join(["--run-id", labels.run_id, "--resume"])
        print(f"\nStopped. To go on, repeat the command with: {flags}", file=sys.stderr)
        raise
    _print_results(records)
    print(f"\nThe records are in {store} as run {printable(labels.run_id)}. `qlockstep bench report` plots them.")
    if any(record.status == "wrong" for record in records) or not any(record.result.times_s for record in records):
        raise typer.Exit(1)


def _numbers(text: str | None, option: str) -> list[int]:
    numbers: list[int] = []
    for part in [] if text is None else text.split(","):
        match = re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4})(?::([1-9][0-9]{0,3}))?)?", part.strip())
        span = match and range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
        if not span:
            raise typer.BadParameter(f"{part!r} is not like 12, 8-24 or 8-24:4.", param_hint=option)
        numbers += span
    return list(dict.fromkeys(numbers))


def _sources(circuits: list[str], sizes: list[int]) -> list[str]:
    from qlockstep.bench.families import FAMILIES, GROUPS, TOUR

    if sizes and "all" in circuits:
        raise typer.BadParameter("No sizes suit all families. Name a group or a family.", param_hint="--sizes")
    names = [name for given in circuits for name in (TOUR if given == "all" else GROUPS.get(given, [given]))]
    if sizes and not FAMILIES.keys() & names:
        raise typer.BadParameter(f"Only families have sizes: {', '.join(FAMILIES)}.", param_hint="--sizes")
    sources = []
    for name in dict.fromkeys(names):
        sources += [f"{name}:{size}" for size in sizes or FAMILIES[name].default_sizes] if name in FAMILIES else [name]
    return list(dict.fromkeys(sources))


def _print_results(records: "list[BenchmarkRecord]") -> None:
    from qlockstep.bench.report import summary, tables

    comparisons = summary.compare(records)
    for comparison in comparisons:
        print(f"\n{printable(comparison.title)}\n")
        print_table(tables.TIMING_COLUMNS, tables.timing_rows(comparison, metrics=1))
    if ratios := tables.mean_ratios(comparisons):
        print("\nAll circuits\n")
        print_table(tables.RATIO_COLUMNS, ratios)
    if unlike := tables.unlike_runs(comparisons):
        print("\nNo ratio, since the runs are unlike\n")
        print_table(tables.UNLIKE_COLUMNS, unlike)
    if patterns := tables.pattern_rows(records, comparisons):
        print("\nAs measurement-based patterns\n")
        print_table(tables.PATTERN_COLUMNS, patterns)
    unranked = Counter(
        (own.backend.name, own.status, tables.seconds(own.result.qpu_time_s), tables.why_unranked(own))
        + ((f"{own.circuit.name}:{own.circuit.width}",) if own.status != "unavailable" else ("",))
        for own in records
        if not own.ranked
    )
    if unranked:
        print("\nNot ranked\n")
        rows = [[row[0], row[4] or f"{count} of them", *row[1:4]] for row, count in unranked.items()]
        print_table(["Backend", "Circuit", "Status", "Median", "Reason"], rows)
