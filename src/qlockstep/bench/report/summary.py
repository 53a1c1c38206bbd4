"""Groups records into comparisons. Only ranked records count, and only runs of one circuit are set side by side."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from qlockstep.bench.records import BenchmarkRecord

_UNITS = {"photonic": "modes", "atoms": "atoms"}
Case = tuple[int, str]  # A circuit's width and hash.


@dataclass(frozen=True)
class Timing:
    """The median and the extremes of all timed runs."""

    median: float
    least: float
    most: float
    conversion_s: float
    peak_bytes: int

    def over(self, other: "Timing") -> tuple[float, float, float]:
        """The ratio of the medians, and the least and the most that any two runs give."""
        return self.median / other.median, self.least / other.most, self.most / other.least


@dataclass(frozen=True)
class Series:
    """A backend with one precision, number of threads, release and machine."""

    label: str
    provider: str
    device: str
    precision: str | None
    timings: dict[Case, Timing]


@dataclass(frozen=True)
class Comparison:
    """One family or circuit, and one number of shots. The first series is the baseline of the ratios."""

    title: str
    unit: str
    series: list[Series]

    def ratio(self, series: Series, case: Case) -> tuple[float, float, float] | None:
        baseline = self.series[0].timings.get(case)
        return None if baseline is None else series.timings[case].over(baseline)


def compare(records: Sequence[BenchmarkRecord]) -> list[Comparison]:
    ranked = [record for record in records if record.ranked and record.result.times_s]
    groups: dict[tuple[str, str, int], dict[str, list[BenchmarkRecord]]] = defaultdict(lambda: defaultdict(list))
    for record, label in zip(ranked, _labels(ranked), strict=True):
        groups[record.circuit.name, record.circuit.kind, record.options.shots][label].append(record)
    comparisons = []
    for (name, kind, shots), labelled in groups.items():
        series = [_series(label, own) for label, own in labelled.items()]
        series.sort(key=lambda own: (own.provider != "qlockstep", own.device, own.label))
        output = f"{shots:,} shots" if shots else "probabilities" if kind in _UNITS else "statevector"
        comparisons.append(Comparison(f"{name}, {output}", _UNITS.get(kind, "qubits"), series))
    return comparisons


def timing_rows(comparison: Comparison) -> list[list[str]]:
    """A row for each circuit and series, under `TIMING_COLUMNS`, the fastest first."""
    cells = [(case, own.timings[case], own) for own in comparison.series for case in own.timings]
    hashes = Counter(width for width, _ in {case for case, _, _ in cells})
    rows = []
    for case, timing, series in sorted(cells, key=lambda cell: (cell[0], cell[1].median)):
        ratio = comparison.ratio(series, case)
        against = "" if ratio is None else "{}x ({} to {})".format(*map(_factor, ratio))
        rows.append(
            [
                str(case[0]) if hashes[case[0]] == 1 else f"{case[0]} (circuit {case[1][:8]})",
                series.label,
                seconds(timing.median),
                f"{seconds(timing.least)} to {seconds(timing.most)}",
                "baseline" if series is comparison.series[0] else against,
                seconds(timing.conversion_s),
                f"{timing.peak_bytes / 2**20:,.0f} MiB",
            ]
        )
    return rows


TIMING_COLUMNS = ("Width", "Backend", "Median", "Spread", "Time over the baseline's", "Conversion", "Peak memory")


def mean_ratios(comparisons: Sequence[Comparison]) -> list[list[str]]:
    """For each series and baseline: the circuits that both ran, and the geometric mean, least and most ratio."""
    ratios = defaultdict(list)
    for comparison in comparisons:
        for series in comparison.series[1:]:
            for case in series.timings:
                if ratio := comparison.ratio(series, case):
                    ratios[series.label, comparison.series[0].label].append(ratio[0])
    return [
        [*pair, str(len(own)), *(f"{_factor(summed(own))}x" for summed in (statistics.geometric_mean, min, max))]
        for pair, own in ratios.items()
    ]


RATIO_COLUMNS = ("Backend", "Baseline", "Circuits", "Mean time ratio", "Least", "Most")


def crossovers(comparison: Comparison) -> list[list[str]]:
    """For each simulator on both devices at one precision, the width from which its GPU always leads."""
    rows = []
    for cpu, gpu in product(comparison.series, repeat=2):
        alike = (cpu.provider, cpu.precision, cpu.device, gpu.device) == (gpu.provider, gpu.precision, "CPU", "GPU")
        if not alike or not (cases := sorted(cpu.timings.keys() & gpu.timings.keys())):
            continue
        last_loss = max((case[0] for case in cases if gpu.timings[case].median >= cpu.timings[case].median), default=0)
        lead = next((width for width, _ in cases if width > last_loss), None)
        verdict = f"from {lead} {comparison.unit}" if lead else f"not at {last_loss} {comparison.unit}, the widest run"
        rows.append([comparison.title, cpu.label, gpu.label, verdict])
    return rows


def seconds(value: float | None) -> str:
    if value is None:
        return ""
    scale, unit = (1, "s") if value >= 0.9995 else (1e3, "ms") if value >= 0.9995e-3 else (1e6, "us")
    return f"{value * scale:.3g} {unit}" if value < 999 else f"{value:,.0f} s"


def why_unranked(record: BenchmarkRecord) -> str:
    return record.reason or ("It is synthetic." if record.backend.synthetic else "It is a simulation of hardware.")


def _factor(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def _labels(records: Sequence[BenchmarkRecord]) -> list[str]:
    """The name and the precision, and whatever else differs among the records of that name."""
    traits = [
        (
            f"{own.options.threads} threads",
            f"{own.environment.host} {own.environment.cpu}",
            own.environment.gpu or "",
            own.environment.variables.get("QLOCKSTEP_SIMD", "any SIMD") if own.backend.provider == "qlockstep" else "",
            " ".join(f"{name} {version}" for name, version in own.environment.versions.items() if name != "numpy"),
            " ".join(f"{name}={value}" for name, value in own.backend.options.items()),
        )
        for own in records
    ]
    seen: dict[tuple[str, int], set[str]] = defaultdict(set)
    # Threads and machines are told apart across all backends, and the rest within each.
    scopes = [["", "", *[own.backend.name] * 4] for own in records]
    for scope, own in zip(scopes, traits, strict=True):
        for place, trait in enumerate(own):
            seen[scope[place], place].add(trait)
    labels = []
    for record, scope, own in zip(records, scopes, traits, strict=True):
        telling = [trait for place, trait in enumerate(own) if len(seen[scope[place], place]) > 1]
        details = ", ".join(filter(None, [record.options.precision, *telling]))
        labels.append(f"{record.backend.name} ({details})" if details else record.backend.name)
    return labels


def _series(label: str, records: list[BenchmarkRecord]) -> Series:
    results = defaultdict(list)
    for record in records:
        results[record.circuit.width, record.circuit.sha256].append(record.result)
    timings = {}
    for case, own in sorted(results.items()):
        times = [max(time, 1e-9) for result in own for time in result.times_s]
        conversion_s = statistics.median(result.conversion_time_s or 0 for result in own)
        peak = max(result.peak_memory_bytes or 0 for result in own)
        timings[case] = Timing(statistics.median(times), min(times), max(times), conversion_s, peak)
    first = records[0]
    return Series(label, first.backend.provider, first.backend.device, first.options.precision, timings)
