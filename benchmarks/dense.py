"""Times the statevector beside a rival, and checks that both give the same state.

qlockstep's clock covers the whole call: reading, compiling, allocating and running. Each repeat has new angles.
"""

import argparse
import statistics
import time

import numpy as np
from families import OTHERS, STANDARD
from rivals import RIVALS

import qlockstep as ql

FAMILIES = STANDARD | OTHERS


def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def compare(name, options):
    """The best seconds of qlockstep and of the rival, and qlockstep's best multiply-adds a second."""
    ours, theirs, rates = [], [], []
    for repeat in range(options.repeats):
        circuit = FAMILIES[name](options.qubits, np.random.default_rng([options.seed, repeat]))
        circuit.global_phase = 0  # qsim has none.
        seconds, result = timed(ql.run, circuit, statevector=True, precision=options.precision, backend="cpu")
        ours.append(seconds)
        rates.append(sum(region.work for region in result.plan.regions) / seconds)
        for call in RIVALS[options.rival](circuit, options.precision, result.plan.threads):
            seconds, state = timed(call)
            theirs.append(seconds)
            # Not np.linalg.norm, whose BLAS threads would still spin during the next timing.
            if np.sum(np.abs(state - result.statevector) ** 2) > 1e-6:
                raise SystemExit(f"{name}: the state differs from {options.rival}'s")
    return min(ours), min(theirs), max(rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--qubits", type=int, default=24)
    parser.add_argument("--precision", choices=("single", "double"), default="single")
    parser.add_argument("--rival", choices=RIVALS, default="qsim")
    parser.add_argument("--only", choices=FAMILIES, nargs="+", default=list(STANDARD))
    parser.add_argument("--others", dest="only", action="store_const", const=list(OTHERS), help="the other families")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    print(f"| Family | qlockstep, ms | {options.rival}, ms | Ratio | G multiply-adds/s |\n|---|---|---|---|---|")
    ratios = []
    for name in options.only:
        ours, theirs, rate = compare(name, options)
        ratios.append(theirs / ours)
        print(f"| {name} | {ours * 1e3:.4g} | {theirs * 1e3:.4g} | {ratios[-1]:.1f} | {rate / 1e9:.0f} |", flush=True)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
