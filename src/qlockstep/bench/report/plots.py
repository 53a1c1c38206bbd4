"""Draws a comparison: time, ratio and memory against width."""

import io
import warnings
from collections.abc import Sequence
from typing import Any

from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator

from qlockstep.bench.report.summary import Comparison
from qlockstep.bench.report.tables import seconds

# Names are users' text: a dollar sign in one must not start a formula.
_STYLE: Any = {"svg.fonttype": "none", "text.parse_math": False, "font.size": 9, "svg.hashsalt": "qlockstep"}
_MARKERS = "osD^vP*X<>h"
_MOST_SERIES = 20
_LONGEST_LABEL = 48


def picture(comparisons: Sequence[Comparison], labels: Sequence[str], file_format: str) -> bytes:
    """A row of plots for each comparison. A series keeps the colour of its place in `labels` in all of them."""
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure = Figure(figsize=(12, 3.2 * len(comparisons)))
        rows = figure.subplots(len(comparisons), 3, squeeze=False)
        margin = 1 / len(comparisons)
        figure.subplots_adjust(0.06, 0.15 * margin, 0.79, 1 - 0.1 * margin, wspace=0.3, hspace=0.35)
        for comparison, row in zip(comparisons, rows, strict=True):
            _draw(comparison, labels, row)
        image = io.BytesIO()
        figure.savefig(image, format=file_format, metadata={"Date": None} if file_format == "svg" else None)
    return image.getvalue()


def _draw(comparison: Comparison, labels: Sequence[str], row: Any) -> None:
    times, ratios, memory = row
    shown, lines, baselines = comparison.series[:_MOST_SERIES], [], set[str]()
    for series in shown:
        place = labels.index(series.label)
        style = {
            "color": colormaps["tab10"](place % 10),
            "marker": _MARKERS[place % len(_MARKERS)],
            "markersize": 4,
            "linewidth": 1.3,
            "linestyle": "--" if series.device == "GPU" else "-",
        }
        points = [(case[0], own.median, own.least, own.most) for case, own in series.timings.items()]
        lines.append(_curve(times, points, style))
        if series is shown[0]:
            ratios.axhline(1, color=style["color"], linewidth=1.3)
        followed = {case: own for case in series.timings if (own := comparison.baseline(series, case)) is not series}
        baselines |= {own.label for own in followed.values()}
        _curve(ratios, [(case[0], *comparison.ratio(series, case)) for case in followed], style)
        peaks = [max(own.peak_bytes / 2**20, 1) for own in series.timings.values()]
        memory.plot([width for width, _ in series.timings], peaks, **style)
    names = {label.partition(" (")[0] for label in baselines} if len(baselines) > 1 else baselines
    against = f"Time over that of {_short(min(names))}" if len(names) == 1 else "Time over the baseline's"
    titles = (_short(comparison.title), against + ", like for like" * (len(baselines) > 1), "Peak memory, MiB")
    formats = (lambda value, _: seconds(value), lambda value, _: f"{value:g}x", lambda value, _: f"{value:,.0f}")
    widths = [width for series in shown for width, _ in series.timings]
    room = max(1, (max(widths) - min(widths)) / 20)
    for axes, title, formatter in zip(row, titles, formats, strict=True):
        axes.set(yscale="log", xlabel=comparison.unit, xlim=(min(widths) - room, max(widths) + room))
        axes.set_title(title, fontsize=9.5)
        low, high = axes.get_ylim()
        axes.set_ylim(low / 1.5, high * 1.5)
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(formatter))
        axes.yaxis.minorticks_off()
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 4, 5, 10]))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    legend = [_short(series.label) for series in shown]
    size = 8.5 if len(shown) <= 14 and max(map(len, legend)) <= 32 else 6
    memory.legend(lines, legend, loc="upper left", bbox_to_anchor=(1.03, 1.05), frameon=False, fontsize=size)


def _curve(axes: Any, points: Sequence[tuple[int, float, float, float]], style: dict[str, Any]) -> Any:
    widths, middles, lows, highs = zip(*points, strict=True) if points else [()] * 4
    axes.vlines(widths, lows, highs, color=style["color"], linewidth=1)
    return axes.plot(widths, middles, **style)[0]


def _short(text: str) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."
