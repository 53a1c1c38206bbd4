"""The probabilities of a photonic program, with NumPy and SciPy alone."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import expm_multiply
from scipy.special import comb, factorial

from qlockstep.bench.errors import RunError
from qlockstep.bench.physics.programs import (
    ACTIVE,
    KERR,
    KnownAnswer,
    PhotonicProgram,
    Step,
    interferometer,
    pattern_key,
    photon_tolerance,
)

# In multiplications, of which this many take some tens of seconds.
_MOST_WORK = 2e9
_MOST_FOCK_ENTRIES = 5_000_000
_LEAST_CHANCE = 1e-9


def photon_answer(program: PhotonicProgram) -> KnownAnswer:
    method: Callable[[PhotonicProgram], Any]
    if not program.has(*KERR, *ACTIVE):
        method, label = by_permanents, "Glynn's formula"
    elif not program.has(*KERR) and not any(program.inputs):
        method, label = by_moments, "Gaussian moments"
    else:
        method, label = by_evolution, "evolution in Fock space"
    try:
        with np.errstate(over="raise", invalid="raise"):
            chances = method(program).clip(0)
    except (FloatingPointError, np.linalg.LinAlgError):
        raise RunError("unchecked", "The light is too bright for the reference.") from None
    if chances.max() < _LEAST_CHANCE:
        raise RunError("unchecked", f"No pattern that was asked for has a probability over {_LEAST_CHANCE:g}.")
    keys = map(pattern_key, program.patterns)
    return KnownAnswer(dict(zip(keys, chances.tolist(), strict=True)), label, photon_tolerance(chances))


def by_permanents(program: PhotonicProgram) -> Any:
    """For photons in number states and linear optics."""
    paths = np.eye(len(program.inputs), dtype=complex)
    for step in program.steps:
        paths[list(step.modes)] = _transmission(step) @ paths[list(step.modes)]
    paths, entries = paths[list(program.measured)], np.repeat(np.arange(len(paths)), program.inputs)
    sizes = [sum(pattern) + len(entries) * program.hides_photons for pattern in program.patterns]
    _check_work(sum(2**size * size for size in sizes))
    missed, chances = (np.eye(len(program.inputs)) - paths.conj().T @ paths)[np.ix_(entries, entries)], []
    for pattern in program.patterns:
        seen = np.repeat(paths[:, entries], pattern, axis=0)
        if program.hides_photons:
            # Each photon of the ket meets one of the bra, or else a detector.
            weight = _permanent(np.block([[missed, seen.conj().T], [seen, np.zeros((len(seen),) * 2)]])).real
        else:
            weight = abs(_permanent(seen)) ** 2
        chances.append(weight / factorial(pattern + program.inputs).prod())
    return np.array(chances)


def _permanent(matrix: Any) -> complex:
    """Glynn's formula. The signs of the later rows are looped over, which bounds the memory."""

    def signed_sums(rows: Any) -> tuple[Any, Any]:
        signs = 1 - 2 * (np.arange(1 << len(rows))[:, None] >> np.arange(len(rows)) & 1)
        return signs @ rows, signs.prod(axis=1)

    sums, signs = signed_sums(matrix[:10])
    terms = (sign * (sums + rest).prod(axis=1) @ signs for rest, sign in zip(*signed_sums(matrix[10:]), strict=True))
    return complex(sum(terms) / 2 ** len(matrix))


def by_moments(program: PhotonicProgram) -> Any:
    """For Gaussian states. It follows the mean and the symmetric covariance of the vector (a, a*)."""
    width = len(program.inputs)
    mean, spread = np.zeros(2 * width, complex), np.eye(2 * width, dtype=complex) / 2
    for step in program.steps:
        both = [*step.modes, *(width + mode for mode in step.modes)]
        if step.name == "Dgate":
            mean[both] += step.parameters[0] * np.exp(np.array([1j, -1j]) * step.parameters[1])
            continue
        if step.name in ACTIVE:
            squeezing, phase = step.parameters
            pairs = np.exp(1j * phase) * np.sinh(squeezing) * (-np.eye(1) if step.name == "Sgate" else 1 - np.eye(2))
            kept = np.cosh(squeezing) * np.eye(len(pairs))
        else:
            kept = _transmission(step)
            pairs = np.zeros_like(kept)
        matrix = np.block([[kept, pairs], [pairs.conj(), kept.conj()]])
        mean[both], spread[both] = matrix @ mean[both], matrix @ spread[both]
        spread[:, both] = spread[:, both] @ matrix.conj().T
        if step.name == "LossChannel":
            spread[both, both] += (1 - step.parameters[0]) / 2
    both, count = [*program.measured, *(width + mode for mode in program.measured)], len(program.measured)
    inverse = np.linalg.inv(spread[np.ix_(both, both)] + np.eye(2 * count) / 2)
    # The Husimi function gives the generating function of the density matrix: vacuum exp(z pairs z / 2 + loops z).
    pairs, loops = np.roll(np.eye(2 * count) - inverse, count, axis=0), mean[both].conj() @ inverse
    vacuum = np.exp(-loops @ mean[both] / 2) * np.sqrt(np.linalg.det(inverse))
    moments = [_moment(pairs, loops, np.array(own * 2)) / factorial(own).prod() for own in program.patterns]
    return (vacuum * np.array(moments)).real


def _moment(covariance: Any, mean: Any, powers: Any) -> Any:
    """The mean of a product of powers of normal variables, by Kan's sum over the powers of single variables."""
    used, total = np.flatnonzero(powers), powers.sum()
    if not total:
        return 1.0
    counts = np.indices(powers[used] + 1).reshape(len(used), -1).T
    weights, mixes = (-1.0) ** counts.sum(axis=1) * comb(powers[used], counts).prod(axis=1), powers[used] / 2 - counts
    halves, shifts = (mixes @ covariance[np.ix_(used, used)] * mixes).sum(axis=1) / 2, mixes @ mean[used]
    orders = [(paired, total - 2 * paired) for paired in range(total // 2 + 1)]
    return weights @ sum(halves**one * shifts**two / (factorial(one) * factorial(two)) for one, two in orders)


def by_evolution(program: PhotonicProgram) -> Any:
    """For any program. The room for photons grows until the probabilities stay as they are."""
    most = max(program.most_counted, sum(program.inputs))
    chances = _evolved(program, most)
    while program.has(*ACTIVE):
        most += max(4, most // 3)
        earlier, chances = chances, _evolved(program, most)
        if abs(chances - earlier).max() <= photon_tolerance(chances) / 10:
            break
    return chances


def _evolved(program: PhotonicProgram, most: int) -> Any:
    """Evolves in the states of at most `most` photons in all. Each loss leads into a mode of its own."""
    spare = len(program.inputs)
    width = spare + sum(step.name == "LossChannel" for step in program.steps)
    if math.comb(most + width, width) * width > _MOST_FOCK_ENTRIES:
        raise RunError(
            "unchecked", f"The reference has no room for {most} photons in {width} modes, one for each loss."
        )
    numbers = np.zeros((1, 0), int)
    for _ in range(width):
        rows, added = np.nonzero(numbers.sum(axis=1)[:, None] + np.arange(most + 1) <= most)
        numbers = np.column_stack([numbers[rows], added])
    # Taking a photon away keeps the states in their order.
    targets, shape = np.flatnonzero(numbers.sum(axis=1) < most), (len(numbers),) * 2
    lower = [sparse.csr_array((np.sqrt(own[own > 0]), (targets, np.flatnonzero(own))), shape) for own in numbers.T]
    state, work = (numbers == np.pad(program.inputs, (0, width - spare))).all(axis=1).astype(complex), 0.0
    for step in program.steps:
        if step.name in KERR:
            state *= np.exp(1j * step.parameters[0] * numbers[:, step.modes[0]] * numbers[:, step.modes[-1]])
            continue
        if step.name == "LossChannel":
            step, spare = Step("BSgate", (*step.modes, spare), (math.acos(step.parameters[0] ** 0.5), 0.0)), spare + 1
        generator = _generator(step, [lower[mode] for mode in step.modes])
        work += (generator.nnz + len(state) + 3000) * (10 + 5 * abs(generator).sum(axis=0).max())
        _check_work(work)
        state = expm_multiply(generator, state)
    seen, places = np.unique(numbers[:, list(program.measured)], axis=0, return_inverse=True)
    chances = dict(zip(map(tuple, seen.tolist()), np.bincount(places.ravel(), abs(state) ** 2), strict=True))
    return np.array([chances[pattern] for pattern in program.patterns])


def _generator(step: Step, lower: list[Any]) -> Any:
    """The logarithm of the gate, from the annihilation operators of its modes."""
    if step.name not in ACTIVE:
        phases, basis = linalg.schur(_transmission(step), output="complex")
        logarithm = basis * (1j * np.angle(phases.diagonal())) @ basis.conj().T
        return sum(own * (lower[row].T @ lower[column]) for (row, column), own in np.ndenumerate(logarithm))
    raising = lower[0].T if step.name == "Dgate" else lower[0].T @ lower[-1].T
    raising = raising * (step.parameters[0] * np.exp(1j * step.parameters[1]) * (-0.5 if step.name == "Sgate" else 1))
    return raising - raising.conj().T


def _transmission(step: Step) -> Any:
    """The amplitude for a photon to go from the mode of a column to the mode of a row."""
    values = step.parameters
    if step.name == "BSgate":
        return interferometer(2, [(values[0], values[1], 0, 1)])
    if step.name == "MZgate":
        even = np.array([[1, 1j], [1j, 1]]) / math.sqrt(2)
        return even @ np.diag([np.exp(1j * values[0]), 1]) @ even @ np.diag([np.exp(1j * values[1]), 1])
    if step.name == "Interferometer":
        return np.array(values)
    return np.array([[np.exp(1j * values[0]) if step.name == "Rgate" else math.sqrt(values[0])]])


def _check_work(work: float) -> None:
    if work > _MOST_WORK:
        raise RunError("unchecked", "The reference would take too long: there are too many photons or gates.")
