"""Applies wrong corrections to counts. They only flip bits, so they need no further simulation."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from qlockstep._sizes import SMALL_BYTES, format_bytes
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.hardware import free_memory
from qlockstep.mbqc._arrays import Bits
from qlockstep.mbqc._checks import Progress

# A key's headers, tally and slots in dictionaries, and the copies of its characters that are alive at once.
_BYTES_PER_KEY = 400
_COPIES_OF_KEY = 3


def with_flips(
    counts: Mapping[str, int], flips: Sequence[int], generator: np.random.Generator, progress: Progress
) -> dict[str, int]:
    """XORs each flip into each shot on a fair coin. The highest bit of a flip is 0 in those that follow.

    Time and memory follow the number of keys that come out, not the number of shots.
    """
    width = len(next(iter(counts)))
    size = (width + 7) // 8
    masks = [np.frombuffer(flip.to_bytes(size, "little"), np.uint8) for flip in flips]

    # Keys that flips turn into each other end up alike. Joining them first keeps all later keys distinct.
    keys = _array([int(key, 2).to_bytes(size, "little") for key in counts])
    for flip, mask in zip(flips, masks, strict=True):
        byte, bit = divmod(flip.bit_length() - 1, 8)
        keys[keys[:, byte] >> bit & 1 == 1] ^= mask
    joined: Counter[bytes] = Counter()
    for key, count in zip(keys, counts.values(), strict=True):
        joined[key.tobytes()] += count
    check_room_for_keys(sum(min(count, 1 << len(flips)) for count in joined.values()), width)

    keys, tallies = _array(list(joined)), np.array(list(joined.values()), np.int64)
    for index, mask in enumerate(masks):
        progress(index / len(masks))
        moved = generator.binomial(tallies, 0.5)
        stay, move = moved < tallies, moved > 0
        keys = np.concatenate([keys[stay], keys[move] ^ mask])
        tallies = np.concatenate([(tallies - moved)[stay], moved[move]])
    spelled = (f"{int.from_bytes(key.tobytes(), 'little'):0{width}b}" for key in keys)
    return dict(zip(spelled, tallies.tolist(), strict=True))


def _array(keys: list[bytes]) -> Bits:
    return np.frombuffer(bytearray().join(keys), np.uint8).reshape(len(keys), -1)


def check_room_for_keys(num_keys: int, width: int) -> None:
    needed = num_keys * (_BYTES_PER_KEY + _COPIES_OF_KEY * width)
    if needed > SMALL_BYTES and needed > (available := free_memory()):
        message = (
            f"This pattern's corrections are wrong on some branches, and spread its counts over some {num_keys:,} "
            f"keys. Those need {format_bytes(needed)}, but {format_bytes(available)} is free. Take fewer shots."
        )
        raise NotEnoughMemoryError(message, needed, available)
