"""Draws the threshold of the rotated surface code. sinter runs the campaign, qlockstep samples, PyMatching decodes."""

import argparse

import matplotlib.pyplot as plt
import sinter
import stim

from qlockstep.interop.sinter import Sampler


def memory_task(distance, p):
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=distance,
        rounds=distance,
        after_clifford_depolarization=p,
        before_round_data_depolarization=p,
        before_measure_flip_probability=p,
        after_reset_flip_probability=p,
    )
    return sinter.Task(circuit=circuit, json_metadata={"distance": distance, "p": p})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    parser.add_argument("--shots", type=int, default=200_000, help="the most for each point")
    options = parser.parse_args()

    stats = sinter.collect(
        num_workers=2,
        tasks=[memory_task(distance, p / 1000) for distance in (3, 5, 7) for p in (2, 3, 5, 7, 10, 14)],
        decoders=["qlockstep"],
        custom_decoders={"qlockstep": Sampler("pymatching")},
        max_shots=options.shots,
        max_errors=2000,
        print_progress=True,
    )

    figure, axes = plt.subplots(figsize=(6.4, 4.2), layout="constrained")
    sinter.plot_error_rate(
        ax=axes,
        stats=stats,
        x_func=lambda stat: 100 * stat.json_metadata["p"],
        group_func=lambda stat: f"distance {stat.json_metadata['distance']}",
    )
    axes.set(xlabel="Error rate of each operation, %", ylabel="Logical errors per shot", yscale="log")
    axes.grid(which="both", alpha=0.3)
    axes.legend()
    figure.savefig(options.picture)


if __name__ == "__main__":
    main()
