"""Estimates a logical error rate near 1e-10, which plain sampling would take 10**13 shots to find as closely.

The rate is the sum over k of P(k faults) P(error | k faults). The sampler knows the first factor exactly, and shots
with exactly k faults measure the second.
"""

import argparse
from typing import NamedTuple

import numpy as np
import stim

import qlockstep as ql
from qlockstep.interop.sinter import Sampler

BATCH_SHOTS = 1 << 18


class Estimate(NamedTuple):
    rate: float
    standard_error: float
    left_out: float  # the most that larger numbers of faults add
    unseen: float  # the most that those with no error among their shots add, each with 95% confidence


def memory(distance, p):
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=p,
        before_round_data_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    )


def estimate(circuit, shots, most_faults=6, report=lambda line: None):
    sampler = ql.frames.compile_detector_sampler(circuit, seed=1)
    decoder = Sampler("pymatching").compile_decoder_for_dem(dem=circuit.detector_error_model(decompose_errors=True))

    def mistakes(events, flips):
        predictions = decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events)
        return np.count_nonzero((predictions != flips).any(axis=1))

    weights = sampler.fault_probabilities()
    corrected = always_corrected(circuit, mistakes)
    report(f"Every set of up to {corrected} faults is corrected.")
    rate = variance = unseen = 0.0
    for faults in range(corrected + 1, most_faults + 1):
        # More faults are less likely, so their share of errors can be known more roughly.
        taken, errors = max(1, shots >> 2 * (faults - corrected - 1)), 0
        for first in range(0, taken, BATCH_SHOTS):
            batch = min(BATCH_SHOTS, taken - first)
            errors += mistakes(*sampler.sample(batch, faults=faults, separate_observables=True, bit_packed=True))
        report(f"{faults} faults, with probability {weights[faults]:.2e}: {errors:,} errors in {taken:,} shots")
        share = errors / taken
        rate += weights[faults] * share
        variance += weights[faults] ** 2 * share * (1 - share) / taken
        unseen += 0 if errors else weights[faults] * min(1, 3 / taken)
    return Estimate(rate, variance**0.5, weights[most_faults + 1 :].sum(), unseen)


def always_corrected(circuit, mistakes):
    """Tries every fault, and every pair. They are so likely that shots without an error would bound nothing."""
    model = circuit.detector_error_model()
    singles = np.eye(model.num_errors, dtype=bool)
    events, flips, _ = ql.frames.compile_dem_sampler(model).sample(
        len(singles), recorded_errors_to_replay=singles, bit_packed=True
    )
    if mistakes(events, flips):
        return 0
    return 1 if any(mistakes(events[:i] ^ events[i], flips[:i] ^ flips[i]) for i in range(1, len(events))) else 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distance", type=int, choices=(3, 5, 7), default=5)
    parser.add_argument("--p", type=float, default=1e-5, help="the error rate of each operation")
    parser.add_argument("--shots", type=int, default=2_000_000, help="for the fewest faults that can cause an error")
    options = parser.parse_args()

    found = estimate(memory(options.distance, options.p), options.shots, report=print)
    print(f"Logical error rate: {found.rate:.2e} +- {found.standard_error:.1e}")
    print(f"More faults add at most {found.left_out:.1e}.")
    if found.unseen:
        print(f"The numbers of faults that showed no error add at most {found.unseen:.1e}, with 95% confidence each.")


if __name__ == "__main__":
    main()
