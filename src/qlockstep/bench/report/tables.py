"""The rows of text that the page and the command line show."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import product

from qlockstep.bench.records import BenchmarkRecord, FidelityMetric, FidelityResult
from qlockstep.bench.report.summary import Case, Comparison, Series, Timing

TIMING_COLUMNS = (
    *("Width", "Backend", "Median", "Spread", "Time over the baseline's"),
    *("Cores used", "Conversion", "Peak memory", "Fidelity"),
)
RATIO_COLUMNS = (
    *("Job", "Backend", "Baseline", "Circuits", "Time ratio, geometric mean"),
    *("Least", "Most", "Cores used", "The baseline's"),
)
UNLIKE_COLUMNS = ("Backend", "Beside", "What differs", "Circuits")
PATTERN_COLUMNS = ("Circuit", "Width", "Backend", "Status", "Rounds", "Clock cycles", "Fidelity", "Simulators' times")
_METRICS = {
    FidelityMetric.STATE: "state",
    FidelityMetric.HELLINGER: "Hellinger",
    FidelityMetric.FUBINI_STUDY: "Fubini-Study",
    FidelityMetric.UNITARY: "own estimate",
}


def timing_rows(comparison: Comparison, metrics: int = len(_METRICS)) -> list[list[str]]:
    """A row for each circuit and series: those with one baseline together, and the fastest first."""
    cells = [(case, own) for own in comparison.series for case in own.timings]
    hashes = Counter(width for width, _ in {case for case, _ in cells})

    def order(cell: tuple[Case, Series]) -> tuple[Case, int, float]:
        case, series = cell
        return case, comparison.series.index(comparison.baseline(series, case)), series.timings[case].median

    rows = []
    for case, series in sorted(cells, key=order):
        timing = series.timings[case]
        rows.append(
            [
                str(case[0]) if hashes[case[0]] == 1 else f"{case[0]} (circuit {case[1][:8]})",
                series.label,
                seconds(timing.median),
                f"{seconds(timing.least)} to {seconds(timing.most)}",
                _against(comparison, series, case),
                _cores([timing]),
                seconds(timing.conversion_s),
                f"{timing.peak_bytes / 2**20:,.0f} MiB",
                _fidelities(timing.fidelities, metrics),
            ]
        )
    return rows


def mean_ratios(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """For each kind of job, series and baseline, over the circuits that both ran."""
    pairs: dict[str, dict[tuple[str, str], list[tuple[Timing, Timing]]]] = defaultdict(lambda: defaultdict(list))
    for comparison in comparisons:
        for series in comparison.series:
            for case, timing in series.timings.items():
                if (baseline := comparison.baseline(series, case)) is not series:
                    pairs[comparison.job][series.label, baseline.label].append((timing, baseline.timings[case]))
    rows = []
    for job, labelled in pairs.items():
        for labels, timings in labelled.items():
            ratios = [own.over(theirs)[0] for own, theirs in timings]
            summed = (f"{_factor(way(ratios))}x" for way in (statistics.geometric_mean, min, max))
            rows.append([job, *labels, str(len(ratios)), *summed, *map(_cores, zip(*timings, strict=True))])
    return rows


def unlike_runs(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """The series that ran a circuit beside another simulator, but under conditions that no other did."""
    found: Counter[tuple[str, str, str]] = Counter()
    for comparison in comparisons:
        for series in comparison.series:
            for case in series.timings:
                others = [own for own in comparison.peers if own is not series and case in own.timings]
                if others and all(own.conditions != series.conditions for own in others):
                    nearest = min(others, key=lambda own: len(own.conditions.differences(series.conditions)))
                    if comparison.peers.index(nearest) < comparison.peers.index(series):
                        found[series.label, nearest.label, _differences(series, nearest)] += 1
    return [[*row, str(count)] for row, count in found.items()]


def crossovers(comparison: Comparison) -> list[list[str]]:
    """For each simulator on both devices under the same conditions, the width from which its GPU always leads."""
    rows = []
    for cpu, gpu in product(comparison.series, repeat=2):
        alike = (cpu.provider, cpu.conditions, cpu.device, gpu.device) == (gpu.provider, gpu.conditions, "CPU", "GPU")
        if not alike or not (cases := sorted(cpu.timings.keys() & gpu.timings.keys())):
            continue
        last_loss = max((case[0] for case in cases if gpu.timings[case].median >= cpu.timings[case].median), default=0)
        lead = next((width for width, _ in cases if width > last_loss), None)
        verdict = f"from {lead} {comparison.unit}" if lead else f"not at {last_loss} {comparison.unit}, the widest run"
        rows.append([comparison.title, cpu.label, gpu.label, verdict])
    return rows


def pattern_rows(records: Sequence[BenchmarkRecord], comparisons: Sequence[Comparison]) -> list[list[str]]:
    """The cost of each measurement-based run, beside the times of the simulators on that circuit."""
    times = defaultdict(list)
    for series in (series for comparison in comparisons for series in comparison.series):
        for case, timing in series.timings.items():
            times[case, series.conditions.shots].append((timing.median, series.label))
    rows = []
    for own in records:
        figures, circuit = own.result.figures, own.circuit
        if {"rounds", "clock_cycles"} <= figures.keys() and not own.backend.synthetic:
            beside = sorted(times[(circuit.width, circuit.sha256), own.options.shots])
            rows.append(
                (
                    *(circuit.name, str(circuit.width), own.backend.name, own.status),
                    *(f"{figures['rounds']:,}", f"{figures['clock_cycles']:,}", _fidelities(own.result.fidelities, 2)),
                    ",\n".join(f"{label} {seconds(median)}" for median, label in beside),
                )
            )
    return list(map(list, dict.fromkeys(rows)))


def seconds(value: float | None) -> str:
    if value is None:
        return ""
    scale, unit = (1, "s") if value >= 0.9995 else (1e3, "ms") if value >= 0.9995e-3 else (1e6, "us")
    return f"{value * scale:.3g} {unit}" if value < 999 else f"{value:,.0f} s"


def why_unranked(record: BenchmarkRecord) -> str:
    return record.reason or ("It is synthetic." if record.backend.synthetic else "It is a simulation of hardware.")


def _factor(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def _against(comparison: Comparison, series: Series, case: Case) -> str:
    leader = next(own for own in comparison.peers if case in own.timings)
    baseline = comparison.baseline(series, case)
    if series is not baseline:
        ratio = "{}x ({} to {})".format(*map(_factor, comparison.ratio(series, case)))
        return ratio if baseline.label == leader.label else f"{ratio} of {baseline.label}"
    has_followers = any(
        own is not series and case in own.timings and own.conditions == series.conditions for own in comparison.series
    )
    if series is leader or (has_followers and series.provider == leader.provider):
        return "baseline"
    return f"no ratio: differs in {_differences(series, leader)}"


def _differences(series: Series, other: Series) -> str:
    own, theirs = series.conditions, other.conditions
    return " and ".join(
        name if name == "machine" else f"{name} ({getattr(own, name)}, not {getattr(theirs, name)})"
        for name in own.differences(theirs)
    )


def _cores(timings: Sequence[Timing]) -> str:
    cores = [own.cores for own in timings if own.cores is not None]
    used = f"{statistics.median(cores):.1f}" if cores else "not recorded"
    return used + ", machine busy" * any(own.was_busy for own in timings)


def _fidelities(fidelities: Iterable[FidelityResult], metrics: int) -> str:
    """The worst of each metric. Near 1, only the distance from it says anything."""
    worst: dict[FidelityMetric, float] = {}
    for own in fidelities:
        worst[own.metric] = min(own.fidelity, worst.get(own.metric, own.fidelity))
    texts = (
        f"{_METRICS[metric]} " + (f"1 - {1 - value:.0e}" if 0.999 < value < 1 else f"{value:.3g}")
        for metric, value in worst.items()
    )
    return ", ".join(list(texts)[:metrics])
