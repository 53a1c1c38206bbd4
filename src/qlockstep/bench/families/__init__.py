"""The built-in workloads. Each family is a function of a size and a random generator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.random import Generator

from qlockstep.bench.errors import BenchError, checked_choice
from qlockstep.bench.families import chains, codes, gates, noisy, variational
from qlockstep.bench.physics import families as physics


@dataclass(frozen=True)
class Family:
    """`tour_sizes` are for the group "all", which must end in minutes even with the slowest rivals."""

    make: Callable[[int, Generator], Any]
    sizes: range
    default_sizes: tuple[int, ...]
    tour_sizes: tuple[int, ...] = ()


_GROUPED = {
    "standard": {name: Family(make, range(6, 65), (8, 12, 16), (8, 14)) for name, make in gates.STANDARD.items()},
    "others": {name: Family(make, range(6, 65), (8, 12, 16), (12,)) for name, make in gates.OTHERS.items()},
    "dynamic": {"feedback": Family(gates.feedback, range(2, 31), (4, 8, 12), (4, 8))},
    "wide": {name: Family(make, range(6, 10_001), (50, 60), (50,)) for name, make in chains.WIDE.items()},
    "noise": {
        "noisy_energy": Family(noisy.noisy_energy, range(3, 17), (6, 8, 10)),
        "noisy_echo": Family(noisy.noisy_echo, range(3, 31), (6, 10)),
        "noisy_clifford": Family(noisy.noisy_clifford, range(3, 1001), (24, 48)),
    },
    "energies": {
        "energy": Family(variational.energy, range(3, 35), (4, 8, 12)),
        "energy_sweep": Family(variational.energy_sweep, range(3, 35), (4, 8, 12)),
    },
    "gradients": {
        "gradient_ladder": Family(variational.gradient_ladder, range(4, 35), (6, 12, 16)),
        "gradient_qaoa": Family(variational.gradient_qaoa, range(4, 35), (6, 12, 16)),
    },
    "codes": {
        "surface_code": Family(codes.sampled(1e-3), range(3, 52), (3, 5, 7)),
        "surface_code_rare": Family(codes.sampled(1e-4), range(3, 52), (3, 5, 7)),
        "color_code": Family(codes.sampled(1e-3, "color_code:memory_xyz"), range(3, 52, 2), (3, 5, 7)),
    },
    "campaigns": {
        "campaign": Family(codes.decoded(1e-3), range(3, 52), (3, 5, 7)),
        "campaign_rare": Family(codes.decoded(1e-4), range(3, 52), (3, 5, 7)),
        "campaign_threshold": Family(codes.decoded(7e-3), range(3, 52), (3, 5)),
    },
    "near_clifford": {
        "distillation": Family(codes.distillation, range(1, 201), (1, 4, 16)),
        "coherent_code": Family(codes.coherent_code, range(3, 8), (3, 4)),
    },
    "photonic": {
        "hong_ou_mandel": Family(physics.hong_ou_mandel, range(2, 3), (2,)),
        "two_mode_squeezing": Family(physics.two_mode_squeezing, range(2, 3), (2,)),
        "boson_sampling": Family(physics.boson_sampling, range(3, 11), (3, 4)),
    },
    "atoms": {
        "rabi": Family(physics.rabi, range(1, 17), (2, 4)),
        "blockade": Family(physics.blockade, range(2, 17), (3, 5)),
    },
}
FAMILIES = {name: family for group in _GROUPED.values() for name, family in group.items()}
GROUPS = {name: tuple(group) for name, group in _GROUPED.items()}
TOUR = [f"{name}:{size}" for name, own in FAMILIES.items() for size in own.tour_sizes or own.default_sizes]


def checked_size(name: str, size: int) -> None:
    sizes = FAMILIES[checked_choice("A family", name, FAMILIES)].sizes
    if size not in sizes:
        steps = f" in steps of {sizes.step}" * (sizes.step > 1)
        raise BenchError(f"The family {name} has sizes from {sizes[0]} to {sizes[-1]}{steps}, not {size}.")
