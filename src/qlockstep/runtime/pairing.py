"""Joins the counts of independent regions, by pairing their shots at random. `Factorized` bounds its memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.model import Circuit

# A shot is a row of words, whose digits number its outcome in each region.
_WORD_VALUES = 1 << 63
_SHOTS_AT_ONCE = 1 << 21


class RegionCounts(NamedTuple):
    """A key has one character for each of `clbits`."""

    clbits: tuple[int, ...]
    counts: dict[str, int]


def paired_counts(circuit: Circuit, regions: Sequence[RegionCounts], shots: int, seed: int) -> dict[str, int]:
    """Clbits that no region writes are 0."""
    columns = [clbit for group in circuit.key_groups for clbit in (None, *group)][1:]
    if not columns:
        return {"": shots}
    column_of = {clbit: column for column, clbit in enumerate(columns)}
    varying = [list(region.counts.values()) for region in regions if len(region.counts) > 1]
    tallies, outcomes = _joint_outcomes(varying, shots, seed)

    # One row for each column of the keys, since regions fill whole columns.
    text = np.empty((len(columns), len(tallies)), np.uint8)
    text[:] = np.array([ord(" " if clbit is None else "0") for clbit in columns], np.uint8)[:, None]
    for clbits, counts in regions:
        table = np.frombuffer("".join(counts).encode(), np.uint8).reshape(len(counts), len(clbits))
        chosen = table.take(next(outcomes), axis=0) if len(counts) > 1 else table
        text[[column_of[clbit] for clbit in clbits]] = chosen.T
    keys, width = text.T.tobytes().decode(), len(columns)
    return {keys[row * width : (row + 1) * width]: tally for row, tally in enumerate(tallies)}


def _joint_outcomes(regions: list[list[int]], shots: int, seed: int) -> tuple[list[int], Iterator[NDArray[np.int64]]]:
    """Takes each region's tallies. Gives the joint tallies and, region by region, the outcome in each of them."""
    if len(regions) < 2:
        tallies = regions[0] if regions else [shots]
        return tallies, iter([np.arange(len(tallies))])

    # NumPy promises that neither this generator's bits nor RandomState's shuffle will change. `Generator`'s may.
    generator = np.random.RandomState(np.random.Philox(key=seed))
    words: list[NDArray[np.int64]] = []
    digits: list[tuple[int, int, int]] = []
    weight = _WORD_VALUES
    for tallies in regions:
        if weight * len(tallies) >= _WORD_VALUES:
            words.append(np.zeros(shots, np.int64))
            weight = 1
        own = np.repeat(np.arange(len(tallies), dtype=np.int64) * weight, tallies)
        if digits:
            _shuffle(own, generator)
        words[-1] += own
        digits.append((len(words) - 1, weight, len(tallies)))
        weight *= len(tallies)

    # Rows compare as bytes, so their byte order is fixed, and with it the order of the keys.
    rows = words[0] if len(words) == 1 else np.stack(words, axis=1).astype(">i8").view(f"V{8 * len(words)}")
    distinct, joint = np.unique(rows, return_counts=True)
    table = distinct[None] if len(words) == 1 else distinct.view(">i8").reshape(-1, len(words)).T.astype(np.int64)
    return joint.tolist(), (table[word] // weight % base for word, weight, base in digits)


def _shuffle(values: NDArray[np.int64], generator: np.random.RandomState) -> None:
    """Deals the values into random piles and shuffles each. That is uniform too, and gives Ctrl-C its turns."""
    count = -(-len(values) // _SHOTS_AT_ONCE)
    if count == 1:
        generator.shuffle(values)
        return
    piles: list[list[NDArray[np.int64]]] = [[] for _ in range(count)]
    for part in np.array_split(values, count):
        choices = generator.randint(count, size=len(part), dtype=np.uint32)
        ends = np.bincount(choices, minlength=count).cumsum()
        for pile, dealt in zip(piles, np.split(part[choices.argsort(kind="stable")], ends[:-1]), strict=True):
            pile.append(dealt)
    start = 0
    for pile in piles:
        joined = np.concatenate(pile)
        generator.shuffle(joined)
        values[start : start + len(joined)] = joined
        start += len(joined)
