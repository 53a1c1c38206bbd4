"""Groups records into comparisons. Only ranked records count, and only like runs of one circuit get a ratio."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from qlockstep.bench.job import KINDS, Kind
from qlockstep.bench.records import BenchmarkRecord, FidelityResult

Case = tuple[int, str]  # A circuit's width and hash.


class Conditions(NamedTuple):
    """What two runs must share for a ratio."""

    machine: str
    precision: str | None
    threads: int | None
    shots: int

    def differences(self, other: "Conditions") -> list[str]:
        return [name for name, own, theirs in zip(self._fields, self, other, strict=True) if own != theirs]


@dataclass(frozen=True)
class Timing:
    """The median and the extremes of all timed runs. The first releases recorded no cores."""

    median: float
    least: float
    most: float
    conversion_s: float
    peak_bytes: int
    cores: float | None
    was_busy: bool
    fidelities: list[FidelityResult]

    def over(self, other: "Timing") -> tuple[float, float, float]:
        """The ratio of the medians, and the least and the most that any two runs give."""
        return self.median / other.median, self.least / other.most, self.most / other.least


@dataclass(frozen=True, eq=False)
class Series:
    """A backend of one release, under one set of conditions."""

    label: str
    provider: str
    device: str
    conditions: Conditions
    timings: dict[Case, Timing]


@dataclass(frozen=True)
class Comparison:
    """One family or circuit, and one number of shots. `peers` are its series at any number, the preferred first."""

    title: str
    job: str
    unit: str
    series: list[Series]
    peers: list[Series]

    def baseline(self, series: Series, case: Case) -> Series:
        return next(own for own in self.series if case in own.timings and own.conditions == series.conditions)

    def ratio(self, series: Series, case: Case) -> tuple[float, float, float]:
        return series.timings[case].over(self.baseline(series, case).timings[case])


def compare(records: Sequence[BenchmarkRecord]) -> list[Comparison]:
    ranked = [record for record in records if record.ranked and record.result.times_s]
    groups: dict[tuple[str, str], dict[tuple[str, Conditions], list[BenchmarkRecord]]] = {}
    for record, label in zip(ranked, _labels(ranked), strict=True):
        group = groups.setdefault((record.circuit.name, record.circuit.kind), {})
        group.setdefault((label, _conditions(record)), []).append(record)
    comparisons = []
    for (name, kind_name), group in groups.items():
        # A store of a later release may hold other kinds.
        kind = KINDS.get(kind_name, Kind(kind_name, "answers"))
        peers = [_series(label, own) for (label, _), own in group.items()]
        peers.sort(key=lambda own: (own.provider != "qlockstep", own.device, own.label))
        for shots in dict.fromkeys(conditions.shots for _, conditions in group):
            is_state = kind_name == "gates" and not shots
            output = f"{shots:,} shots" if shots else "statevector" if is_state else kind.answer
            series = [own for own in peers if own.conditions.shots == shots]
            job = "statevectors" if is_state else f"shots of {kind.title}" if kind_name == "gates" else kind.title
            comparisons.append(Comparison(f"{name}, {output}", job, kind.unit, series, peers))
    return comparisons


def _machine(record: BenchmarkRecord) -> str:
    place = record.environment
    return f"{place.host} {place.cpu}, {place.cores} cores"


def _conditions(record: BenchmarkRecord) -> Conditions:
    return Conditions(_machine(record), record.options.precision, record.options.threads, record.options.shots)


def _labels(records: Sequence[BenchmarkRecord]) -> list[str]:
    """The name and the precision, and whatever else differs among the records of that name."""
    traits = [
        (
            f"{own.options.threads} threads",
            _machine(own),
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
        cores = [result.cores_used for result in own if result.cores_used is not None]
        timings[case] = Timing(
            median=statistics.median(times),
            least=min(times),
            most=max(times),
            conversion_s=statistics.median(result.conversion_time_s or 0 for result in own),
            peak_bytes=max(result.peak_memory_bytes or 0 for result in own),
            cores=statistics.median(cores) if cores else None,
            was_busy=any(result.machine_was_busy for result in own),
            fidelities=[fidelity for result in own for fidelity in result.fidelities],
        )
    first = records[0]
    return Series(label, first.backend.provider, first.backend.device, _conditions(first), timings)
