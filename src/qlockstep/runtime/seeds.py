"""From the seed of a call to those of its sets and its regions."""

import hashlib

from qlockstep.kernels import _native


def generator_key(seed: int) -> int:
    """The seed in 64 bits. A longer one is hashed, so that all its bits count."""
    if seed < 2**64:
        return seed
    digits = seed.to_bytes((seed.bit_length() + 7) // 8, "little")
    return int.from_bytes(hashlib.sha256(digits).digest()[:8], "little")


def own_seeds(seed: int, count: int) -> list[int]:
    """Seeds of 53 bits for the sets of a sweep. The first ones do not depend on how many follow."""
    seeds: list[int] = (_native.chain_of_places(generator_key(seed), count) >> 11).tolist()
    return seeds


def region_key(key: int, index: int) -> int:
    """The first region takes the run's own key, which leaves its derived one for the pairing of shots."""
    return _native.branch_place(key, index) if index else key


def pairing_key(key: int) -> int:
    return _native.branch_place(key, 0)
