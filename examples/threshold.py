"""Draws the threshold of the rotated surface code. sinter runs the campaign, qlockstep samples, PyMatching decodes.

Where a campaign would see no errors, shots with a fixed number of faults extend one curve, and `count` gives another,
for a code that drops every shot with an event.
"""

import argparse
import time

import sinter
from rare_errors import estimate, memory

import qlockstep as ql
from qlockstep.interop.sinter import Sampler

DISTANCES = (3, 5, 7, 9)
RATES = (0.001, 0.002, 0.003, 0.005, 0.007, 0.01)
RARE_DISTANCE, RARE_RATES = 5, (1e-5, 5e-5, 2.5e-4)
POSTSELECTED_DISTANCE, POSTSELECTED_RATES = 3, (0.002, 0.005, 0.01)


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


def postselected(circuit, shots):
    """The logical error rate among the shots with no event, and its standard error."""
    tally = ql.frames.compile_detector_sampler(circuit).count(shots, postselect=True)
    return tally.errors / tally.kept, tally.errors**0.5 / tally.kept


def draw(picture, stats, curves):
    # sinter's workers import this file, and need no plots.
    import matplotlib.pyplot as plt

    figure, (near, far) = plt.subplots(1, 2, figsize=(9.6, 4.2), layout="constrained")
    for axes in (near, far):
        sinter.plot_error_rate(
            ax=axes,
            stats=stats,
            x_func=lambda stat: stat.json_metadata["p"],
            group_func=lambda stat: f"distance {stat.json_metadata['d']}",
        )
        axes.set(xlabel="Error rate of each operation", xscale="log", yscale="log")
        axes.grid(alpha=0.3)
    near.set(ylabel="Logical errors per shot")
    near.legend()
    lines = [
        far.errorbar(rates, *zip(*points, strict=True), fmt=style, label=label)
        for label, style, rates, points in curves
    ]
    far.legend(handles=lines)
    figure.savefig(picture)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    parser.add_argument("--shots", type=int, default=5_000_000, help="the most for each point of the campaign")
    parser.add_argument("--compare", action="store_true", help="also time the campaign with sinter's own sampler")
    options = parser.parse_args()

    stats = campaign("qlockstep", options.shots)
    if options.compare:
        campaign("pymatching", options.shots)
    start = time.perf_counter()
    rare = [estimate(memory(RARE_DISTANCE, p), options.shots // 10)[:2] for p in RARE_RATES]
    kept = [postselected(memory(POSTSELECTED_DISTANCE, p), 20 * options.shots) for p in POSTSELECTED_RATES]
    print(f"Fixed faults and postselection: {time.perf_counter() - start:.1f} s")
    curves = [
        (f"distance {RARE_DISTANCE}, from fixed faults", "C1*--", RARE_RATES, rare),
        (f"distance {POSTSELECTED_DISTANCE}, postselected", "C0x:", POSTSELECTED_RATES, kept),
    ]
    draw(options.picture, stats, curves)


if __name__ == "__main__":
    main()
