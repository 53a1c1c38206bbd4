"""The built-in workloads. Each family is a function of a size and a random generator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import stim
from numpy.random import Generator

from qlockstep.bench.errors import BenchError, checked_choice
from qlockstep.bench.families import chains, gates
from qlockstep.bench.physics import families as physics


@dataclass(frozen=True)
class Family:
    make: Callable[[int, Generator], Any]
    sizes: range
    default_sizes: tuple[int, ...]


def surface_code(distance: int, rng: Generator) -> stim.Circuit:
    """A memory experiment of as many rounds as its distance, with noise of 0.001 on every operation."""
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=1e-3,
        before_round_data_depolarization=1e-3,
        before_measure_flip_probability=1e-3,
        after_reset_flip_probability=1e-3,
    )


FAMILIES = {name: Family(make, range(6, 65), (8, 12, 16)) for name, make in (gates.STANDARD | gates.OTHERS).items()} | {
    "surface_code": Family(surface_code, range(3, 52), (3, 5, 7)),
    "hong_ou_mandel": Family(physics.hong_ou_mandel, range(2, 3), (2,)),
    "two_mode_squeezing": Family(physics.two_mode_squeezing, range(2, 3), (2,)),
    "boson_sampling": Family(physics.boson_sampling, range(3, 11), (3, 4)),
    "rabi": Family(physics.rabi, range(1, 17), (2, 4)),
    "blockade": Family(physics.blockade, range(2, 17), (3, 5)),
}
FAMILIES |= {name: Family(make, range(6, 10_001), (40, 60)) for name, make in chains.WIDE.items()}
GROUPS = {"standard": tuple(gates.STANDARD), "others": tuple(gates.OTHERS), "wide": tuple(chains.WIDE)}


def checked_size(name: str, size: int) -> None:
    sizes = FAMILIES[checked_choice("A family", name, FAMILIES)].sizes
    if size not in sizes:
        raise BenchError(f"The family {name} has sizes from {sizes[0]} to {sizes[-1]}, not {size}.")
