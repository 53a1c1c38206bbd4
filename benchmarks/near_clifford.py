"""Checks the rates of circuits with non-Clifford gates against clifft's, and times both on one thread.

Each circuit is sampled as packed detection events, and as a count of the shots in which no detector fires. clifft runs
in another interpreter, since it needs Python 3.12. The same check must fail once S stands for T.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

CHECKED_SHOTS = 200_000
SIGMAS = 5


def timed(sample, least_seconds):
    """The seconds for a shot, with the shots and the answer of the first call that takes long enough."""
    shots = 4096
    while True:
        start = time.perf_counter()
        answer = sample(shots)
        if (seconds := time.perf_counter() - start) > least_seconds or shots >= 1 << 24:
            return seconds / shots, shots, answer
        shots *= 4


def figures(sample, count, least_seconds):
    """For events and for survivors: the seconds for a shot, the shots, and how often each thing happened in them."""
    seconds, _, tables = timed(sample, least_seconds)
    rows = np.hstack([np.unpackbits(table[:CHECKED_SHOTS], axis=1, bitorder="little") for table in tables])
    return [(seconds, len(rows), rows.sum(axis=0).tolist()), timed(count, least_seconds)]


def of_clifft(text, least_seconds):
    import clifft

    plain = clifft.compile(text)
    selecting = clifft.compile(text, postselection_mask=[1] * plain.num_detectors)

    def sample(shots):
        result = clifft.sample(plain, shots, seed=1, keep_records="syndromes", bit_packed=True)
        return result.detectors, result.observables

    def count(shots):
        result = clifft.sample_survivors(selecting, shots, seed=1)
        return [int(result.passed_shots), *map(int, result.observable_ones)]

    return figures(sample, count, least_seconds)


def of_qlockstep(text, least_seconds):
    import qlockstep as ql

    sampler = ql.frames.compile_detector_sampler(text, seed=1, backend="cpu", threads=1)

    def count(shots):
        tally = sampler.count(shots, postselect=True)
        return [tally.kept, *tally.flips]

    return figures(
        lambda shots: sampler.sample(shots, separate_observables=True, bit_packed=True), count, least_seconds
    )


def sigmas(ours, theirs):
    """The largest difference of two rates, in standard errors."""
    largest = 0
    for (_, shots, hits), (_, other_shots, other_hits) in zip(ours, theirs, strict=True):
        pooled = np.add(hits, other_hits) / (shots + other_shots)
        error = np.sqrt(pooled * (1 - pooled) * (1 / shots + 1 / other_shots)) + 0.5 / min(shots, other_shots)
        largest = max(largest, *abs(np.divide(hits, shots) - np.divide(other_hits, other_shots)) / error)
    return largest


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("circuits", type=Path, nargs="+")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has clifft")
    parser.add_argument("--seconds", type=float, default=0.25, help="the least time of a call that counts")
    parser.add_argument("--as-clifft", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_clifft:
        print(json.dumps(of_clifft(arguments.circuits[0].read_text(), arguments.seconds)))
        return

    ratios, is_right = [], True
    print("circuit: millions of shots a second, ours and clifft's, for events and for survivors; standard errors")
    for path in arguments.circuits:
        command = [arguments.python, __file__, path, "--as-clifft", "--seconds", str(arguments.seconds)]
        theirs, text = json.loads(subprocess.check_output(command)), path.read_text()
        ours = of_qlockstep(text, arguments.seconds)
        line = f"{path.stem:16}"
        for (seconds, *_), (other, *_) in zip(ours, theirs, strict=True):
            ratios.append(other / seconds)
            line += f"{1e-6 / seconds:8.3g}{1e-6 / other:8.3g}{ratios[-1]:7.1f}x"
        line += f"{sigmas(ours, theirs):7.1f}"
        is_right &= sigmas(ours, theirs) < SIGMAS
        if (twin := re.sub(r"(?m)^(\s*)T(?=(_DAG)? )", r"\1S", text)) != text:
            wrong = sigmas(of_qlockstep(twin, arguments.seconds / 4), theirs)
            line, is_right = f"{line}, with S for T {wrong:.0f}", is_right and wrong > SIGMAS
        print(line, flush=True)
    print(f"geometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x")
    sys.exit(None if is_right else "A check of the rates has failed.")


if __name__ == "__main__":
    main()
