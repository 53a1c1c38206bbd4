"""Times a sinter worker's sampling and decoding beside sinter's own Stim and PyMatching, on one core.

A campaign's clock stops between its first report and its last, which leaves out the start of the worker.
"""

import argparse
import statistics
import time

import sinter
from frame_circuits import memory

from qlockstep.interop.sinter import Sampler

ROTATED, UNROTATED = "surface_code:rotated_memory_z", "surface_code:unrotated_memory_z"
REPETITION = "repetition_code:memory"
CASES = {
    "rotated_5_p0.001": (ROTATED, 5, 1e-3),
    "rotated_5_p0.0001": (ROTATED, 5, 1e-4),
    "rotated_11_p0.001": (ROTATED, 11, 1e-3),
    "rotated_11_p0.0001": (ROTATED, 11, 1e-4),
    "unrotated_5_p0.001": (UNROTATED, 5, 1e-3),
    "unrotated_9_p0.001": (UNROTATED, 9, 1e-3),
    "repetition_9_p0.01": (REPETITION, 9, 1e-2),
    "repetition_25_p0.001": (REPETITION, 25, 1e-3),
    "rotated_5_p0.007": (ROTATED, 5, 7e-3),
    "rotated_9_p0.007": (ROTATED, 9, 7e-3),
    "repetition_11_p0.03": (REPETITION, 11, 3e-2),
}


def seconds_per_shot(circuit, decoder, duration):
    reports = sinter.iter_collect(
        num_workers=1,
        tasks=[sinter.Task(circuit=circuit)],
        decoders=[decoder],
        custom_decoders={"qlockstep": Sampler("pymatching")},
        max_shots=10**12,
    )
    start, shots = None, 0
    for report in reports:
        if start is not None:
            shots += sum(stats.shots for stats in report.new_stats)
        elif report.new_stats:
            start = time.perf_counter()
        if report.new_stats and (elapsed := time.perf_counter() - start) > duration:
            break
    reports.close()
    return elapsed / shots


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, nargs="+", default=list(CASES))
    parser.add_argument("--seconds", type=float, default=2, help="for each campaign")
    options = parser.parse_args()
    ratios = []
    for name in options.only:
        circuit = memory(*CASES[name])
        ours, theirs = (seconds_per_shot(circuit, it, options.seconds) for it in ("qlockstep", "pymatching"))
        ratios.append(theirs / ours)
        print(f"| `{name}` | {1e9 * ours:,.0f} | {1e9 * theirs:,.0f} | {ratios[-1]:.1f}x |", flush=True)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
