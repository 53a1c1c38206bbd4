"""Times the detector sampler beside Stim on the CPU, after checking that their firing rates agree."""

import argparse
import operator
import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from clock import best_seconds
from frame_circuits import OTHERS, STANDARD

import qlockstep as ql

BATCH_BYTES = 16 << 20
STIM_BATCH_SHOTS = 1024
CHECKED_SHOTS = 4096
# The rivals take turns, so that a slow spell of the machine meets them all.
TURNS = 5
PACKED = {"bit_packed": True, "separate_observables": True}


def rate(job, shots):
    """Shots a second."""
    return shots / best_seconds(job)


def check_rates(name, circuit):
    ours, theirs = (
        sampler.sample(CHECKED_SHOTS, append_observables=True).mean(axis=0)
        for sampler in (ql.frames.compile_detector_sampler(circuit, seed=1), circuit.compile_detector_sampler(seed=2))
    )
    pooled = (ours + theirs) / 2
    if np.any(abs(ours - theirs) > 6 * np.sqrt(2 * pooled * (1 - pooled) / CHECKED_SHOTS)):
        sys.exit(f"FAILED: the firing rates of {name} differ from Stim's.")


def our_job(circuit, shots, batch_bytes=BATCH_BYTES, **options):
    """Fills the same packed arrays again and again, as a decoding loop does. Also returns how many shots it takes."""
    sampler = ql.frames.compile_detector_sampler(circuit, seed=1, **options)
    batch = min(shots, 1 << (8 * batch_bytes // circuit.num_detectors).bit_length() - 1)
    detectors, observables = sampler.sample(batch, **PACKED)
    calls = shots // batch

    def job():
        for _ in range(calls):
            sampler.sample(batch, dets_out=detectors, obs_out=observables, **PACKED)

    return job, calls * batch


def our_rate(*arguments, **options):
    return rate(*our_job(*arguments, **options))


def separate_rate(circuit, shots, threads):
    """Of samplers that share nothing, each on a thread of its own. It shows what the machine's cores can give."""
    jobs, counts = zip(*(our_job(circuit, shots, backend="cpu", threads=1) for _ in range(threads)), strict=True)
    with ThreadPoolExecutor(threads) as pool:
        return rate(lambda: list(pool.map(operator.call, jobs)), sum(counts))


def writer_rate(circuit, shots):
    """Stim's fastest path."""
    sampler = circuit.compile_detector_sampler(seed=2)
    return rate(lambda: sampler.sample_write(shots, filepath=os.devnull, format="b8"), shots)


def array_rate(circuit, shots):
    sampler, calls = circuit.compile_detector_sampler(seed=2), max(1, shots // (8 * STIM_BATCH_SHOTS))
    return rate(lambda: [sampler.sample(STIM_BATCH_SHOTS, **PACKED) for _ in range(calls)], calls * STIM_BATCH_SHOTS)


def compare(name, circuit, shots, threads):
    check_rates(name, circuit)
    start = time.perf_counter()
    ql.frames.compile_detector_sampler(circuit)
    compile_seconds = time.perf_counter() - start
    turns = [
        (
            *(our_rate(circuit, shots, backend="cpu", threads=count) for count in (1, threads)),
            separate_rate(circuit, shots, threads),
            writer_rate(circuit, shots // 4),
            array_rate(circuit, shots // 4),
        )
        for _ in range(TURNS)
    ]
    one, many, separate, writer, arrays = np.max(turns, axis=0)
    cells = [f"{one / 1e6:.3g}", f"{one / writer:.1f}x", f"{one / arrays:.0f}x", f"{many / one:.2f}x"]
    cells.append(f"{separate / one:.2f}x")
    print(f"| `{name}` | {' | '.join(cells)} | {1000 * compile_seconds:.0f} ms |", flush=True)
    return one / writer


def main():
    cases = STANDARD | OTHERS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases, nargs="+", default=list(cases))
    parser.add_argument("--threads", type=int, default=2, help="to compare with one thread")
    options = parser.parse_args()
    for group in (STANDARD, OTHERS):
        if names := [name for name in group if name in options.only]:
            scaling = f"{options.threads} threads | {options.threads} samplers"
            print(f"| Circuit | Mshots/s | Stim's writer | Stim's arrays | {scaling} | Compiling |")
            print("|---" * 7 + "|")
            ratios = [compare(name, *group[name](), options.threads) for name in names]
            print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x\n")


if __name__ == "__main__":
    main()
