"""A cluster as text and as SVG, with row 0 at the bottom and time running to the right."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qlockstep.mbqc import MBQCPattern, MBQCRound

_LEGEND = "Angles are in radians; * marks one whose sign the controller sets. Program words are below them."
_LABEL_COLUMNS = 9
_CELL_COLUMNS = 11

_PITCH_X, _PITCH_Y, _RADIUS, _MARGIN = 74, 90, 29, 100
_LEGEND_WIDTH = 700
_UNKNOWN_FILL = "#e6e6e6"
_FILLS = {"X": "#ffffff", "Y": "#cfe5f7", "other angle": "#ffe2ad", "output": "#d5ecd0"}


def as_text(pattern: MBQCPattern, rounds: range, width: int) -> str:
    """Wraps into bands that fit the width."""
    columns, edges = _columns(pattern, rounds), set(pattern.edges)
    per_band = max((width - _LABEL_COLUMNS) // _CELL_COLUMNS, 1)
    bands = []
    for start in range(0, len(columns), per_band):
        band = columns[start : start + per_band]
        lines = [_line("round", [str(column) if column in rounds else "end" for column in band])]
        for row in reversed(range(pattern.num_logical_qubits)):
            nodes = _line(f"row {row}", [f"({_label(pattern, column, row, 'pi')})" for column in band], "-")
            lines.append(nodes if band[-1] in rounds else nodes.rstrip("-"))
            lines.append(_line("", [_word(pattern, column, row) for column in band]))
            if row:
                lines.append(_line("", ["|" if (column, row - 1) in edges else "" for column in band]))
        bands.append("\n".join(lines))
    return "\n\n".join([*bands, _LEGEND])


def as_svg(pattern: MBQCPattern, rounds: range) -> str:
    columns, num_rows = _columns(pattern, rounds), pattern.num_logical_qubits
    xs = {column: _MARGIN + _PITCH_X * place for place, column in enumerate(columns)}
    ys = [_MARGIN - _RADIUS + _PITCH_Y * place for place in reversed(range(num_rows))]
    width, height = max(xs[columns[-1]] + 2 * _RADIUS, _LEGEND_WIDTH), ys[0] + 128
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{width}" height="{height}" fill="#ffffff"/>',
        _text(34, 24, "round"),
        *(_text(xs[column], 24, str(column)) for column in rounds),
    ]
    for column, row in pattern.edges:
        if column in rounds:
            parts.append(f'<path d="M{xs[column]} {ys[row]}V{ys[row + 1]}" stroke="#b3261e" stroke-width="3"/>')
    for row, y in enumerate(ys):
        parts += [_text(34, y + 4, f"row {row}"), f'<path d="M{_MARGIN} {y}H{xs[columns[-1]]}" stroke="#444444"/>']
        for column, x in xs.items():
            cell = pattern.rounds[column][row] if column in rounds else None
            parts.append(_circle(x, y, _RADIUS, _basis(cell)))
            parts.append(_text(x, y if cell else y + 4, _label(pattern, column, row, "\u03c0")))
            parts.append(_text(x, y + 14, _word(pattern, column, row), ' font-size="10" fill="#555555"'))
    for place, basis in enumerate(_FILLS):
        x = 24 + 120 * place
        parts += [_circle(x, height - 56, 8, basis), _text(x + 14, height - 52, basis, ' text-anchor="start"')]
    return "\n".join([*parts, _text(16, height - 20, _LEGEND, ' text-anchor="start"'), "</svg>\n"])


def _columns(pattern: MBQCPattern, rounds: range) -> range:
    """The rounds, and the output column if they reach it."""
    return range(rounds.start, rounds.stop + (rounds.stop == len(pattern.rounds)))


def _line(label: str, cells: list[str], filler: str = " ") -> str:
    return (label.ljust(_LABEL_COLUMNS) + "".join(cell.center(_CELL_COLUMNS, filler) for cell in cells)).rstrip()


def _label(pattern: MBQCPattern, column: int, row: int, pi: str) -> str:
    if column == len(pattern.rounds):
        return "out"
    # The setting for a round comes from the word before it.
    is_adaptive = column > 0 and pattern.rounds[column - 1][row].program_word.to_int() >> 6 & 0b11111
    return _angle(pattern.rounds[column][row].theta, pi) + ("*" if is_adaptive else "")


def _angle(theta: float | None, pi: str) -> str:
    if theta is None:
        return "?"
    quarters = _quarter_turns(theta)
    if quarters is None or abs(quarters) > 8:
        # At most seven characters, which is what a cell has room for.
        return format(theta, ".0e" if not 0.001 <= abs(theta) < 1000 else ".3f" if abs(theta) < 10 else ".1f")
    if not quarters:
        return "0"
    common = math.gcd(quarters, 4)
    numerator = {1: "", -1: "-"}.get(quarters // common, str(quarters // common))
    return numerator + pi + ("" if common == 4 else f"/{4 // common}")


def _quarter_turns(theta: float) -> int | None:
    """The angle in units of pi/4, if it is a whole number of them."""
    quarters = round(theta / (math.pi / 4))
    return quarters if abs(theta - quarters * math.pi / 4) < 1e-14 else None


def _basis(cell: MBQCRound | None) -> str:
    if cell is None:
        return "output"
    if cell.theta is None:
        return "unknown"
    quarters = _quarter_turns(cell.theta)
    return "other angle" if quarters is None or quarters % 2 else "Y" if quarters % 4 else "X"


def _word(pattern: MBQCPattern, column: int, row: int) -> str:
    return f"{pattern.rounds[column][row].program_word.to_int():04x}" if column < len(pattern.rounds) else ""


def _circle(x: int, y: int, radius: int, basis: str) -> str:
    return f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{_FILLS.get(basis, _UNKNOWN_FILL)}" stroke="#444444"/>'


def _text(x: int, y: int, content: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}"{style}>{content}</text>'
