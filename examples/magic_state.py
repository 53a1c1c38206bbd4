"""Distils a magic state from 15 faulty T rotations, and draws its error against the share that is discarded."""

import argparse

import matplotlib.pyplot as plt
import numpy as np

import qlockstep as ql

CHECKS = 4


def distillation(fault_rate):
    """Qubit 0 becomes the magic state. Each set of the others is in one rotation, whose fault flips that set."""
    checks = range(1, CHECKS + 1)
    lines = [f"RX 0 {' '.join(map(str, checks))}"]
    for chosen in range(1, 2**CHECKS):
        product = ["Z0", *(f"Z{qubit}" for qubit in checks if chosen >> qubit - 1 & 1)]
        lines += [f"TPP {'*'.join(product)}", f"E({fault_rate}) {' '.join(product)}"]
    for qubit in checks:
        lines += [f"MX {qubit}", "DETECTOR rec[-1]"]
    # A perfect T undoes the state, so that its error can be measured.
    return "\n".join([*lines, "T 0", "MX 0", "OBSERVABLE_INCLUDE(0) rec[-1]"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="where to save the plot")
    parser.add_argument("--shots", type=int, default=20_000_000, help="for each point")
    arguments = parser.parse_args()

    rates = [0.005, 0.01, 0.02, 0.04, 0.08]
    samplers = [ql.frames.compile_detector_sampler(distillation(rate), seed=7) for rate in rates]
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for used in range(2, CHECKS + 1):
        tallies = [sampler.count(arguments.shots, postselect=np.arange(CHECKS) < used) for sampler in samplers]
        kept, errors = np.array([(tally.kept, tally.errors) for tally in tallies]).T
        discarded = 1 - kept / arguments.shots
        axes.errorbar(discarded, errors / kept, np.sqrt(errors) / kept, marker="o", label=f"{used} checks")
    for rate, share, error in zip(rates, discarded, errors / kept, strict=True):
        print(f"faults {rate}: discarded {share:.3f}, error {error:.2e}")
    axes.set(xlabel="Share discarded", ylabel="Error of a kept state", yscale="log", xlim=0)
    axes.legend()
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
