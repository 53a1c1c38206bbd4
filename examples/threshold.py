"""Draws the threshold of the rotated surface code. sinter runs the campaign, qlockstep samples, PyMatching decodes.

Far below the threshold, where a campaign would see no errors, shots with a fixed number of faults give the rate.
"""

import argparse
import time

import matplotlib.pyplot as plt
import numpy as np
import sinter
import stim

import qlockstep as ql
from qlockstep.interop.sinter import Sampler

DISTANCES = (3, 5, 7, 9)
RATES = (0.001, 0.002, 0.003, 0.005, 0.007, 0.01)
RARE_DISTANCE, RARE_RATE = 5, 1.5e-5
BATCH_SHOTS = 1 << 18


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


def campaign(decoder, shots):
    tasks = [sinter.Task(circuit=memory(d, p), json_metadata={"d": d, "p": p}) for d in DISTANCES for p in RATES]
    start = time.perf_counter()
    stats = sinter.collect(
        num_workers=2,
        tasks=tasks,
        decoders=[decoder],
        custom_decoders={"qlockstep": Sampler("pymatching")},
        max_shots=shots,
        max_errors=300,
    )
    print(f"{decoder}: {sum(stat.shots for stat in stats):,} shots in {time.perf_counter() - start:.1f} s")
    return stats


def rare_rate(circuit, shots, most_faults=6):
    """The logical error rate, and its standard error. It is the sum over k of P(k faults) P(error | k faults)."""
    sampler = ql.frames.compile_detector_sampler(circuit, seed=1)
    decoder = Sampler("pymatching").compile_decoder_for_dem(dem=circuit.detector_error_model(decompose_errors=True))
    weights = sampler.fault_probabilities()
    rate = variance = unseen = 0.0
    # Without a fault there is no event and no flip.
    for faults in range(1, most_faults + 1):
        # More faults are less likely, so their share of errors can be known more roughly.
        taken, errors = max(1, shots >> 2 * max(0, faults - 3)), 0
        for first in range(0, taken, BATCH_SHOTS):
            events, flips = sampler.sample(
                min(BATCH_SHOTS, taken - first), faults=faults, separate_observables=True, bit_packed=True
            )
            errors += np.count_nonzero(decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events) != flips)
        print(f"  {faults} faults, with probability {weights[faults]:.2e}: {errors:,} errors in {taken:,} shots")
        share = errors / taken
        rate += weights[faults] * share
        variance += weights[faults] ** 2 * share * (1 - share) / taken
        if not errors and not always_corrected(circuit, decoder, faults):
            unseen += weights[faults] * min(1, 3 / taken)
    print(f"Logical error rate: {rate:.2e} +- {variance**0.5:.1e}")
    print(f"More than {most_faults} faults add at most {weights[most_faults + 1 :].sum():.1e}.")
    if unseen:
        print(f"Those numbers of faults that showed no error add at most {unseen:.1e}, with 95% confidence each.")
    return rate, variance**0.5


def always_corrected(circuit, decoder, faults):
    """Tries every set of one or two faults. They are so likely that seeing no error among them would bound nothing."""
    if faults > 2:
        return False
    model = circuit.detector_error_model()
    singles = np.eye(model.num_errors, dtype=bool)
    events, flips, _ = ql.frames.compile_dem_sampler(model).sample(
        len(singles), recorded_errors_to_replay=singles, bit_packed=True
    )
    # A fault may also flip nothing, which leaves the other alone.
    others = [(0, 0), *zip(events, flips, strict=True)] if faults == 2 else [(0, 0)]
    return all(
        np.array_equal(decoder.decode_shots_bit_packed(bit_packed_detection_event_data=events ^ event), flips ^ flip)
        for event, flip in others
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    parser.add_argument("--shots", type=int, default=5_000_000, help="the most for each point")
    parser.add_argument("--compare", action="store_true", help="also time the campaign with sinter's own sampler")
    options = parser.parse_args()

    stats = campaign("qlockstep", options.shots)
    if options.compare:
        campaign("pymatching", options.shots)
    print(f"Distance {RARE_DISTANCE} at p = {RARE_RATE}:")
    start = time.perf_counter()
    rate, error = rare_rate(memory(RARE_DISTANCE, RARE_RATE), options.shots // 4)
    print(f"That took {time.perf_counter() - start:.1f} s.")

    figure, axes = plt.subplots(figsize=(6.4, 4.2), layout="constrained")
    sinter.plot_error_rate(
        ax=axes,
        stats=stats,
        x_func=lambda stat: stat.json_metadata["p"],
        group_func=lambda stat: f"distance {stat.json_metadata['d']}",
    )
    if rate:
        axes.errorbar(RARE_RATE, rate, error, fmt="k*", label=f"distance {RARE_DISTANCE}, from fixed faults")
    axes.set(xlabel="Error rate of each operation", ylabel="Logical errors per shot", xscale="log", yscale="log")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
