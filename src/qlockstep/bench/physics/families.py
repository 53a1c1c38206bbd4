"""Workloads for photonic and neutral-atom simulators, each with an answer that needs no simulator."""

import math
from itertools import combinations_with_replacement, permutations, product

from numpy.random import Generator

from qlockstep.bench.physics.programs import KnownAnswer, Optics, Pulse, atom_tolerance, interferometer, pattern_key

_RABI = math.tau
# In micrometres. The interaction is about 200 times the drive at the first, and a millionth of it at the second.
_NEAR, _FAR = 4.0, 100.0


def hong_ou_mandel(modes: int, rng: Generator) -> tuple[Optics, KnownAnswer]:
    """Two photons meet on an even beam splitter, and leave together."""
    chances = {(2, 0): 0.5, (1, 1): 0.0, (0, 2): 0.5}
    optics = Optics(photons=(1, 1), splitters=((math.pi / 4, 0.0, 0, 1),), patterns=tuple(chances), cutoff=3)
    return optics, KnownAnswer({pattern_key(pattern): chance for pattern, chance in chances.items()}, "theory")


def two_mode_squeezing(modes: int, rng: Generator) -> tuple[Optics, KnownAnswer]:
    """Both modes hold the same, thermally distributed number of photons."""
    squeezing, patterns = 0.5, tuple(product(range(4), repeat=2))
    ratio = math.tanh(squeezing) ** 2
    chances = {pattern_key((one, two)): (one == two) * (1 - ratio) * ratio**one for one, two in patterns}
    optics = Optics(photons=(0, 0), squeezers=((squeezing, 0, 1),), patterns=patterns, cutoff=6)
    return optics, KnownAnswer(chances, "theory")


def boson_sampling(modes: int, rng: Generator) -> tuple[Optics, KnownAnswer]:
    """Single photons in the lower half of the modes, through a mesh of random beam splitters."""
    count = (modes + 1) // 2
    splitters = tuple(
        (float(rng.uniform(0.3, 1.2)), float(rng.uniform(0, math.tau)), mode, mode + 1)
        for layer in range(modes)
        for mode in range(layer % 2, modes - 1, 2)
    )
    matrix = interferometer(modes, splitters).tolist()
    chances = {}
    for exits in combinations_with_replacement(range(modes), count):
        pattern = tuple(map(exits.count, range(modes)))
        paths = (math.prod(matrix[end][start] for start, end in enumerate(ends)) for ends in permutations(exits))
        chances[pattern] = abs(sum(paths)) ** 2 / math.prod(map(math.factorial, pattern))
    photons = (1,) * count + (0,) * (modes - count)
    optics = Optics(photons=photons, splitters=splitters, patterns=tuple(chances), cutoff=count + 1)
    return optics, KnownAnswer({pattern_key(key): chance for key, chance in chances.items()}, "the sum over paths")


def rabi(atoms: int, rng: Generator) -> tuple[Pulse, KnownAnswer]:
    """Atoms too far apart to interact, each part of the way through a Rabi flop."""
    pulse = Pulse(places=tuple(_FAR * atom for atom in range(atoms)), rabi=_RABI, microseconds=0.3)
    return pulse, _with_free_atoms({"": 1.0}, atoms, pulse)


def blockade(atoms: int, rng: Generator) -> tuple[Pulse, KnownAnswer]:
    """Atoms 0 and 1 block each other, and share one excitation that flops sqrt(2) times as fast. The rest are free."""
    pulse = Pulse(places=(0.0, _NEAR, *(_FAR * atom for atom in range(2, atoms))), rabi=_RABI, microseconds=0.3)
    shared = math.sin(math.sqrt(2) * pulse.rabi * pulse.microseconds / 2) ** 2
    pair = {"00": 1 - shared, "01": shared / 2, "10": shared / 2, "11": 0.0}
    return pulse, _with_free_atoms(pair, atoms - 2, pulse)


def _with_free_atoms(chances: dict[str, float], atoms: int, pulse: Pulse) -> KnownAnswer:
    excited = math.sin(pulse.rabi * pulse.microseconds / 2) ** 2
    for _ in range(atoms):
        chances = {
            bit + key: chance * own
            for bit, own in (("0", 1 - excited), ("1", excited))
            for key, chance in chances.items()
        }
    return KnownAnswer(chances, "theory", atom_tolerance(list(chances.values())))
