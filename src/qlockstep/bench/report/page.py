"""The report: one HTML file with no script and no link, or its plots alone as a picture."""

import base64
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path

from qlockstep._whole_file import whole_file
from qlockstep.bench.errors import BenchError
from qlockstep.bench.records import BenchmarkRecord
from qlockstep.bench.report import plots, summary, tables
from qlockstep.bench.report.summary import Comparison

# A row of plots takes a fifth of a second to draw. Further comparisons have their tables only.
_MOST_PLOTTED = 50
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Simulator benchmarks</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1150px; margin: 2em auto;
  padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d5dae1 } h3 { margin-bottom: 0.2em; overflow-wrap: anywhere }
div { overflow-x: auto } img { width: 100%; min-width: 760px } summary { cursor: pointer; color: #1f5fa8 }
#busy { padding: 0.4em 0.8em; background: #fff3d6; border-left: 4px solid #d98e04 }
table { border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 12px; text-align: left; vertical-align: top; white-space: pre-wrap }
#ratios td, #patterns td, details td { white-space: pre }
th { border-bottom: 2px solid #d5dae1 } tbody tr:nth-child(even) { background: #f4f6f9 }
</style>
<h1>Simulator benchmarks</h1>
<p>Times are each backend's own execution after a warm-up, without converting the circuit. A point is the median of all
runs, and its bar goes from the fastest to the slowest. A ratio above 1 is slower than the baseline, and there is one
only between runs with the same machine, precision, threads and shots. Cores used are CPU time over wall time. Memory is
that of the whole worker process. Only answers that agree with a reference are ranked.</p>
"""


def write_report(records: Sequence[BenchmarkRecord], file: Path) -> None:
    comparisons, file_format = summary.compare(records), file.suffix.lower()[1:]
    labels = list(dict.fromkeys(series.label for own in comparisons for series in own.series))
    if file_format in ("html", "htm"):
        content = "\n".join(_page(records, comparisons, labels)).encode()
    elif file_format not in ("svg", "png"):
        raise BenchError(f"The name {file} does not say which format to write. End it in .html, .svg or .png.")
    elif not 0 < len(comparisons) <= _MOST_PLOTTED:
        raise BenchError(
            f"A picture holds 1 to {_MOST_PLOTTED} comparisons, and these records make {len(comparisons)}. "
            "Choose other records, or write an .html report."
        )
    else:
        content = plots.picture(comparisons, labels, file_format)
    try:
        with whole_file(file) as stream:
            stream.write(content)
    except OSError as error:
        raise BenchError(f"{file} cannot be written: {error.strerror or error}.") from None


def _page(records: Sequence[BenchmarkRecord], comparisons: list[Comparison], labels: list[str]) -> Iterator[str]:
    statuses = Counter(record.status for record in records).most_common()
    yield _HEAD
    tally = escape(", ".join(f"{count:,} {name}" for name, count in statuses))
    yield f"<p><b>{len(records):,} records, measured {escape(_dates(records))}:</b> {tally}.</p>"
    if busy := sum(record.result.machine_was_busy for record in records):
        yield f'<p id="busy">The machine was busy during {busy:,} of the timings. The tables mark them.</p>'
    ratios = tables.mean_ratios(comparisons)
    yield _section("ratios", "Ratios", tables.RATIO_COLUMNS, ratios, "No two ranked backends made like runs.")
    if unlike := tables.unlike_runs(comparisons):
        yield _section("unlike", "Runs with no ratio", tables.UNLIKE_COLUMNS, unlike, "")
    if patterns := tables.pattern_rows(records, comparisons):
        yield _section("patterns", "As measurement-based patterns", tables.PATTERN_COLUMNS, patterns, "")
    yield '<section id="times"><h2>Time and memory</h2>'
    for index, comparison in enumerate(comparisons):
        title = escape(comparison.title)
        yield f"<h3>{title}</h3>"
        if index < _MOST_PLOTTED:
            image = base64.b64encode(plots.picture([comparison], labels, "svg")).decode()
            yield f'<div><img alt="Time, ratio and memory: {title}" src="data:image/svg+xml;base64,{image}"></div>'
        table = _table(tables.TIMING_COLUMNS, tables.timing_rows(comparison))
        yield f"<details><summary>The figures</summary>{table}</details>"
    yield "</section>" if comparisons else "<p>No record is ranked.</p></section>"
    yield _section(
        "crossover",
        "CPU and GPU",
        ["Circuit", "CPU", "GPU", "The GPU leads"],
        [row for comparison in comparisons for row in tables.crossovers(comparison)],
        "No simulator ran the same circuit on both a CPU and a GPU.",
    )
    failures = _counted(
        (own.status, own.backend.name, own.circuit.name, tables.why_unranked(own), own.circuit.width)
        for own in records
        if not own.ranked
    )
    columns = ["Status", "Backend", "Circuit", "Reason", "Widths"]
    yield _section("failures", "Failed or not ranked", columns, failures, "None.")
    columns = ["Backend", "Machine", "Threads", "Versions", "Settings chosen"]
    yield _section("setups", "What ran", columns, _setups(records), "Nothing.")
    runs: dict[tuple[str, str, str], list[BenchmarkRecord]] = {}
    for own in records:
        runs.setdefault((own.run_id, ", ".join(own.tags), own.notes), []).append(own)
    rows = [[*run, _dates(own), f"{len(own):,}"] for run, own in runs.items()]
    yield _section("runs", "Runs", ["Run", "Tags", "Notes", "Date", "Records"], rows, "None.")


def _dates(records: Sequence[BenchmarkRecord]) -> str:
    days = sorted({own.created.partition("T")[0] for own in records})
    return " to ".join(dict.fromkeys(days[:1] + days[-1:]))


def _counted(rows: Iterable[tuple[str, str, str, str, int]]) -> list[list[str]]:
    widths: dict[tuple[str, ...], set[int]] = {}
    for row in rows:
        widths.setdefault(row[:-1], set()).add(row[-1])
    return [[*row, ", ".join(map(str, sorted(own)))] for row, own in sorted(widths.items(), reverse=True)]


def _setups(records: Sequence[BenchmarkRecord]) -> list[list[str]]:
    chosen: dict[tuple[str, ...], set[str]] = {}
    for record in records:
        if (place := record.environment).versions:
            setup = (
                record.backend.name,
                ", ".join(filter(None, [place.host, place.cpu, f"{place.cores} cores", place.gpu, place.driver])),
                str(record.options.threads),
                ", ".join(f"{name} {version}" for name, version in place.versions.items()),
            )
            chosen.setdefault(setup, set()).add(", ".join(f"{name}={own}" for name, own in record.settings.items()))
    return [[*setup, "\n".join(sorted(own - {""}))] for setup, own in sorted(chosen.items())]


def _section(name: str, title: str, columns: Sequence[str], rows: Sequence[Sequence[str]], if_empty: str) -> str:
    return f'<section id="{name}"><h2>{title}</h2>{_table(columns, rows) if rows else f"<p>{if_empty}</p>"}</section>'


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    head = "".join(f"<th>{escape(column)}</th>" for column in columns)
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in rows)
    return f"<div><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
