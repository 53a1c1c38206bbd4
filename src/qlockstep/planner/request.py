"""The options of a run, checked."""

import hashlib
import reprlib
import secrets
from dataclasses import dataclass
from math import inf

import numpy as np

from qlockstep.errors import RequestError
from qlockstep.hardware import usable_cores

MAX_SHOTS = 2**53
MAX_THREADS = 1024
MAX_RANKS = 2**30
# A drawn seed survives JSON readers that keep numbers as doubles.
_DRAWN_SEED_BITS = 53


@dataclass(frozen=True, slots=True)
class Request:
    shots: int
    statevector: bool
    seed: int
    precision: str
    engine: str
    backend: str
    threads: int
    memory_limit: int | None

    @property
    def single(self) -> bool:
        return self.precision == "single"

    @property
    def generator_key(self) -> int:
        return generator_key(self.seed)


def generator_key(seed: int) -> int:
    """The seed in 64 bits. A longer one is hashed, so that all its bits count."""
    if seed < 2**64:
        return seed
    digits = seed.to_bytes((seed.bit_length() + 7) // 8, "little")
    return int.from_bytes(hashlib.sha256(digits).digest()[:8], "little")


def checked_request(
    *,
    shots: object,
    statevector: object,
    seed: object,
    precision: object,
    engine: object,
    backend: object,
    threads: object,
    memory_limit: object,
) -> Request:
    if not isinstance(statevector, bool | np.bool_):
        raise _invalid("statevector", "True or False", statevector)
    return Request(
        shots=checked_shots(shots),
        statevector=bool(statevector),
        seed=checked_seed(seed),
        precision=_choice("precision", precision, ("double", "single")),
        engine=_choice("engine", engine, ("auto", "dense", "frames")),
        backend=checked_backend(backend),
        threads=checked_threads(threads),
        memory_limit=None if memory_limit is None else _bytes("memory_limit", memory_limit),
    )


def checked_shots(shots: object) -> int:
    return _integer("shots", shots, 0, MAX_SHOTS)


def checked_seed(seed: object) -> int:
    return secrets.randbits(_DRAWN_SEED_BITS) if seed is None else _integer("seed", seed, 0)


def checked_ranks(ranks: object) -> int:
    count = _integer("ranks", ranks, 1, MAX_RANKS)
    if count.bit_count() != 1:
        fewer = 1 << count.bit_length() - 1
        raise RequestError(
            f"The number of ranks must be a power of two, not {count:,}. Use {fewer:,} or {2 * fewer:,}."
        )
    return count


def checked_backend(backend: object) -> str:
    return _choice("backend", backend, ("auto", "cpu", "cuda"))


def checked_threads(threads: object) -> int:
    return min(usable_cores(), MAX_THREADS) if threads is None else _integer("threads", threads, 1, MAX_THREADS)


def _integer(name: str, value: object, least: int, most: int | None = None) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    raise _invalid(name, f"an integer from {least} " + ("up" if most is None else f"to {most:,}"), value)


def _bytes(name: str, value: object) -> int:
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool) and 1 <= value < inf:
        return int(value)
    raise _invalid(name, "a positive number of bytes", value)


def _choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    if isinstance(value, str) and value in choices:
        return choices[choices.index(value)]
    raise _invalid(name, " or ".join(map(repr, choices)), value)


def _invalid(name: str, expected: str, value: object) -> RequestError:
    return RequestError(f"{name} must be {expected}, not {reprlib.repr(value)}.")
