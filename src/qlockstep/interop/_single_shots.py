"""The single shots that the front ends make from counts: their order, and the room for them."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.hardware.memory import free_memory

# Less than this is not worth the time that it takes to ask what is free.
_SMALL_BYTES = 1 << 24
# Ctrl-C waits for a call of NumPy.
SHOTS_AT_ONCE = 1 << 22


def lack_of_room(shots: int, bytes_per_shot: int, keywords: Mapping[str, Any], held_bytes: int = 0) -> str | None:
    """A sentence, if they and their order cannot be kept. `held_bytes` are earlier results of the same call."""
    needed, limit = shots * (bytes_per_shot + np.intp().itemsize), keywords.get("memory_limit")
    if needed + held_bytes <= _SMALL_BYTES:
        return None
    room = max(float(limit) - held_bytes, 0) if isinstance(limit, Real) else free_memory()
    if needed <= room:
        return None
    return f"{shots:,} single shots need {needed >> 20:,} MiB, but there is room for {room / 2**20:,.0f} MiB."


def shuffled_shots(tallies: Collection[int], generator: np.random.Generator) -> NDArray[np.intp]:
    """For each shot, the position of its tally. Shots are independent, so every order of them is equally likely."""
    repeats = np.fromiter(tallies, np.intp, len(tallies))
    if (shots := int(repeats.sum())) <= SHOTS_AT_ONCE:
        return generator.permutation(np.repeat(np.arange(len(repeats)), repeats))
    # Each shot goes to a random pile, and then each pile is shuffled.
    ends, firsts = repeats.cumsum(), range(0, shots, SHOTS_AT_ONCE)
    sizes = [min(SHOTS_AT_ONCE, shots - first) for first in firsts]
    dealt = generator.multinomial(sizes, np.full(len(sizes), 1 / len(sizes)))
    positions, bounds = np.empty(shots, np.intp), dealt.sum(axis=0).cumsum()
    filled = bounds - dealt.sum(axis=0)
    for first, size, shares in zip(firsts, sizes, dealt, strict=True):
        hand = generator.permutation(ends.searchsorted(np.arange(first, first + size), side="right"))
        for start, share in zip(filled, np.split(hand, shares.cumsum()[:-1]), strict=True):
            positions[start : start + len(share)] = share
        filled += shares
    for pile in np.split(positions, bounds[:-1]):
        generator.shuffle(pile)
    return positions
