"""Counts as lines of text."""

import heapq
import math

_SHOWN_OUTCOMES = 16
_BAR_COLUMNS = 30


def histogram(counts: dict[str, int], encoding: str) -> list[str]:
    """The most frequent outcomes, and one line for all the others."""
    shots = sum(counts.values())
    top = heapq.nsmallest(_SHOWN_OUTCOMES, counts.items(), key=lambda item: (-item[1], item[0]))
    most = top[0][1]
    block = "█" if "█".encode(encoding, errors="ignore") else "#"
    lines = [
        f"{key}  {count:>{len(str(most))}}  {count / shots:7.2%}  {block * math.ceil(_BAR_COLUMNS * count / most)}"
        for key, count in top
    ]
    if others := len(counts) - len(top):
        rest = shots - sum(count for _, count in top)
        lines.append(f"{others:,} more of {len(counts):,} outcomes hold {rest / shots:.2%}; --json lists them all.")
    return lines
