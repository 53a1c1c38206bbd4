"""Decides whether an answer agrees with a reference. No sum here goes through BLAS, whose threads would spin on."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qlockstep.bench.physics.programs import KnownAnswer
from qlockstep.bench.records import FidelityMetric, FidelityResult, QuantumResult

# The distance between two states at the best global phase, which rounding over 100,000 gates stays below.
_STATE_TOLERANCE = {"single": 3e-3, "double": 1e-6}
# By Chernoff's bound a right sampler fails one test with chance below 2 exp(-35), and any of 100,000 below 1e-9.
_LARGEST_SURPRISE = 35.0
# Rounding in single precision may give an impossible outcome about this chance.
_LEAST_CHANCE = 1e-7
_CHUNK = 1 << 20


@dataclass(frozen=True)
class Verdict:
    status: str
    reason: str = ""
    fidelities: list[FidelityResult] = field(default_factory=list)


def check_state(state: Any, reference: Any, label: str, precision: str) -> Verdict:
    if state.shape != reference.shape:
        return Verdict("wrong", f"The state has the shape {state.shape}, not {reference.shape}.")
    overlap = complex(sum(np.sum(theirs.conj() * own) for own, theirs in _chunks(state, reference)))
    phase = overlap / abs(overlap) if overlap else 1
    distance = math.sqrt(sum(np.sum(abs(own - phase * theirs) ** 2) for own, theirs in _chunks(state, reference)))
    if not math.isfinite(distance):
        return Verdict("wrong", "The state holds numbers that are not finite.")
    norm = math.sqrt(sum(np.sum(abs(own) ** 2) for own, _ in _chunks(state, reference)))
    cosine = min(1.0, abs(overlap) / norm) if norm else 0.0
    # An arc cosine near 1 would lose half the digits, so a small angle comes from the chord.
    angle = 2 * math.asin(distance / 2) if distance < 1e-6 else math.acos(cosine)
    fidelities = [
        FidelityResult(cosine**2, FidelityMetric.STATE, label),
        FidelityResult(1 - angle, FidelityMetric.FUBINI_STUDY, label),
    ]
    if distance > _STATE_TOLERANCE[precision]:
        reason = f"The state is {distance:.2g} from that of {label}; {_STATE_TOLERANCE[precision]:g} is allowed."
        return Verdict("wrong", reason, fidelities)
    return Verdict("ok", "", fidelities)


def check_counts(counts: Mapping[str, int], reference: Any, label: str) -> Verdict:
    """Tests each outcome, each qubit, each pair of neighbours, and the outcomes grouped by their chance.

    The groups are what catches a wrong sample of a wide random circuit, in which no outcome comes twice.
    """
    chances = np.abs(reference).astype(float) ** 2
    outcomes, hits = np.array([int(key, 2) for key in counts]), np.array(list(counts.values()))
    shots, width = int(hits.sum()), chances.size.bit_length() - 1
    bands = np.minimum(-np.frexp(np.maximum(chances, 1e-30))[1].astype(np.int8) + 1, width + 20).clip(0)
    band_chances = np.bincount(bands, chances)
    tests = {
        "an outcome": (hits, chances[outcomes]),
        "outcomes of like probability": (np.bincount(bands[outcomes], hits, len(band_chances)), band_chances),
    }
    for qubit in range(width):
        values = 2 if qubit == width - 1 else 4
        folded = chances.reshape(-1, values).sum(axis=0)
        seen = np.bincount((outcomes >> qubit) % values, hits, values)
        tests[f"the values of qubit {qubit} and its neighbour"] = seen, folded
        chances = chances[::2] + chances[1::2]
    closeness = float(np.sum(np.sqrt(hits / shots * tests["an outcome"][1])) ** 2)
    fidelities = [FidelityResult(min(1.0, closeness), FidelityMetric.HELLINGER, label)]
    for what, (seen, expected) in tests.items():
        if _is_surprising(seen, shots, expected):
            return Verdict("wrong", f"The frequency of {what} cannot come from the state of {label}.", fidelities)
    return Verdict("ok", "", fidelities)


def check_rates(bits: Any, reference_bits: Any, label: str) -> Verdict:
    """Compares two samples, a row for each shot: how often each row comes, each bit is set and neighbours differ."""
    if bits.shape[1:] != reference_bits.shape[1:] or not len(bits):
        return Verdict(
            "wrong", f"The samples have the shape {bits.shape}, and those of {label} {reference_bits.shape}."
        )
    own, theirs = (
        np.concatenate([rows.sum(axis=0), (rows[:, 1:] ^ rows[:, :-1]).sum(axis=0)]) for rows in (bits, reference_bits)
    )
    share = len(bits) / (len(bits) + len(reference_bits))
    for mine, other in ((own, theirs), (len(bits) - own, len(reference_bits) - theirs)):
        if _is_surprising(mine, mine + other, share):
            return Verdict("wrong", f"The bits are set at other rates than in the samples of {label}.")
    own_rows, their_rows = (Counter(map(bytes, np.packbits(rows, axis=1))) for rows in (bits, reference_bits))
    both = own_rows + their_rows
    if _is_surprising(np.array([own_rows[row] for row in both]), np.array(list(both.values())), share):
        return Verdict("wrong", f"An outcome comes at another rate than in the samples of {label}.")
    return Verdict("ok")


def check_parities(counts: Mapping[str, int], reference: Mapping[str, int], label: str) -> Verdict:
    """The outcomes of a Clifford circuit fill an affine space, which many more samples than qubits are sure to span."""
    origin, basis = int(next(iter(reference)), 2), dict[int, int]()

    def remainder(key: str) -> int:
        row = int(key, 2) ^ origin
        while row.bit_length() in basis:
            row ^= basis[row.bit_length()]
        return row

    for key in reference:
        if row := remainder(key):
            basis[row.bit_length()] = row
    if any(remainder(key) for key, count in counts.items() if count):
        return Verdict("wrong", f"An outcome breaks a parity that all the samples of {label} keep.")
    return Verdict("ok")


def check_probabilities(found: Mapping[str, float], known: KnownAnswer) -> Verdict:
    keys = sorted(found.keys() | known.probabilities.keys())
    own, theirs = (np.array([chances.get(key, 0.0) for key in keys]) for chances in (found, known.probabilities))
    if not np.isfinite(own).all():
        return Verdict("wrong", "The probabilities hold numbers that are not finite.")
    closeness = np.sum(np.sqrt(own.clip(0) * theirs)) ** 2 / max(own.sum() * theirs.sum(), 1e-300)
    fidelities = [FidelityResult(min(1.0, float(closeness)), FidelityMetric.HELLINGER, known.label)]
    worst = int(np.argmax(abs(own - theirs)))
    if abs(own[worst] - theirs[worst]) > known.tolerance:
        reason = f"'{keys[worst]}' has probability {own[worst]:.6g}, and by {known.label} {theirs[worst]:.6g}."
        return Verdict("wrong", reason, fidelities)
    return Verdict("ok", "", fidelities)


def check_energies(answer: QuantumResult, reference: QuantumResult, label: str, tolerance: float) -> Verdict:
    for field_name, what in (("expectations", "An energy"), ("gradients", "A derivative")):
        own, theirs = (np.array(getattr(result, field_name) or []) for result in (answer, reference))
        if own.shape != theirs.shape:
            return Verdict("wrong", f"The answer has {len(own)} {field_name}, not {len(theirs)}.")
        if not (gap := np.max(abs(own - theirs), initial=0)) <= tolerance:
            return Verdict("wrong", f"{what} is {gap:.2g} from that of {label}; {tolerance:.2g} is allowed.")
    return Verdict("ok")


def check_failures(errors: int, reference_errors: int, label: str) -> Verdict:
    """Of two campaigns with as many shots. Few errors show only a gross fault, such as a missing decoder."""
    if errors < 0 or _is_surprising(errors, errors + reference_errors, 0.5):
        return Verdict("wrong", f"{errors:,} logical errors cannot come at the rate of {label}'s {reference_errors:,}.")
    return Verdict("ok")


def _is_surprising(hits: Any, trials: Any, chance: Any) -> bool:
    chance = np.clip(chance, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
    trials = np.maximum(trials, 1e-300)
    surprise = sum(
        seen * np.log(np.maximum(seen, 1e-300) / (trials * expected))
        for seen, expected in ((hits, chance), (trials - hits, 1 - chance))
    )
    return bool(np.any(surprise > _LARGEST_SURPRISE))


def _chunks(state: Any, reference: Any) -> Iterator[tuple[Any, Any]]:
    for start in range(0, len(state), _CHUNK):
        yield np.asarray(state[start : start + _CHUNK], complex), np.asarray(reference[start : start + _CHUNK], complex)
