"""The keys of some counts: their layout, and bounds on their number and their memory."""

from collections import Counter

from qlockstep.circuit.footprint import Footprint
from qlockstep.hardware.ranks import Ranks

SPACE = -1
# Beside its characters: a string's header, a tally, a slot while the dictionary grows, and the sampler's arrays.
_BYTES_PER_KEY = 200


def key_columns(key_groups: tuple[tuple[int, ...], ...]) -> list[int]:
    """The clbit of each character of a key, or `SPACE`."""
    return [clbit for group in key_groups for clbit in (SPACE, *group)][1:]


def most_keys(used: Footprint, shots: int) -> int:
    if not shots:
        return 0
    varying = used.stored | {measure.clbit for measure in used.measurements if measure.qubit in used.driven}
    return min(shots, 1 << len(varying))


def all_counts(own: dict[str, int], ranks: Ranks | None) -> dict[str, int]:
    """From the sorted counts of each rank."""
    if not ranks:
        return own
    total: Counter[str] = Counter()
    for rank in range(ranks.size):
        total.update(ranks.from_rank(rank, own))
    return dict(sorted(total.items()))


def keys_bytes(key_groups: tuple[tuple[int, ...], ...], keys: int) -> int:
    return keys * (_BYTES_PER_KEY + sum(map(len, key_groups)) + len(key_groups))
