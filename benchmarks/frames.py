"""Times the detector sampler beside Stim on the CPU. The bench checks its shots against Stim's."""

import argparse
import operator
import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import stim
from contest import CallAdapter, results_of
from frame_circuits import OTHERS, STANDARD

import qlockstep as ql
from qlockstep.bench import QuantumResult

BATCH_BYTES = 16 << 20
STIM_BATCH_SHOTS = 1024
CHECKED_SHOTS = 4096
REPEATS = 9
PACKED = {"bit_packed": True, "separate_observables": True}


class Sampled(NamedTuple):
    shots: int
    last_events: Any = None


def our_loop(circuit, shots, batch_bytes=BATCH_BYTES, **options):
    """Fills the same packed arrays again and again, as a decoding loop does."""
    sampler = ql.frames.compile_detector_sampler(circuit, seed=1, **options)
    batch = min(shots, 1 << (8 * batch_bytes // circuit.num_detectors).bit_length() - 1)
    detectors, observables = sampler.sample(batch, **PACKED)

    def call():
        for _ in range(shots // batch):
            sampler.sample(batch, dets_out=detectors, obs_out=observables, **PACKED)
        return Sampled(shots // batch * batch, detectors)

    return call


def separate_loops(circuit, shots, threads):
    """Samplers that share nothing, each on a thread of its own. They show what the machine's cores can give."""
    loops = [our_loop(circuit, shots, backend="cpu", threads=1) for _ in range(threads)]
    pool = ThreadPoolExecutor(threads)

    def call():
        first, *_ = pool.map(operator.call, loops)
        return first._replace(shots=first.shots * threads)

    return call


def stim_writer(circuit, shots):
    """Stim's fastest path."""
    sampler = circuit.compile_detector_sampler(seed=2)

    def call():
        sampler.sample_write(shots, filepath=os.devnull, format="b8")
        return Sampled(shots)

    return call


def stim_arrays(circuit, shots):
    sampler, batches = circuit.compile_detector_sampler(seed=2), max(1, shots // STIM_BATCH_SHOTS)

    def call():
        for _ in range(batches):
            sampler.sample(STIM_BATCH_SHOTS, **PACKED)
        return Sampled(batches * STIM_BATCH_SHOTS)

    return call


def rates(circuit, provider_and_calls):
    """Shots a second, in the best repeat."""
    adapters = {
        name: CallAdapter(provider, lambda job, prepare=prepare: prepare(job.circuit), partial(answer, circuit))
        for name, (provider, prepare) in provider_and_calls.items()
    }
    results = results_of(circuit, adapters, shots=CHECKED_SHOTS, repeats=REPEATS)
    return [result.figures["shots"] / min(result.times_s) for result in results]


def answer(circuit, sampled):
    events = sampled.last_events
    if events is None:
        # Stim's shots were thrown away as they came.
        events = circuit.compile_detector_sampler().sample(CHECKED_SHOTS, bit_packed=True)
    return QuantumResult(samples=events[:CHECKED_SHOTS], figures={"shots": sampled.shots})


def compare(name, circuit, shots, threads):
    start = time.perf_counter()
    ql.frames.compile_detector_sampler(circuit)
    compile_seconds = time.perf_counter() - start
    calls = {
        "one_thread": ("qlockstep", partial(our_loop, shots=shots, backend="cpu", threads=1)),
        "many_threads": ("qlockstep", partial(our_loop, shots=shots, backend="cpu", threads=threads)),
        "many_samplers": ("qlockstep", partial(separate_loops, shots=shots, threads=threads)),
        "stim_writer": ("stim", partial(stim_writer, shots=shots // 4)),
        "stim_arrays": ("stim", partial(stim_arrays, shots=shots // 32)),
    }
    one, many, separate, writer, arrays = rates(circuit, calls)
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
    ql.frames.compile_detector_sampler(stim.Circuit())  # so that no circuit's time includes the imports
    for group in (STANDARD, OTHERS):
        if names := [name for name in group if name in options.only]:
            scaling = f"{options.threads} threads | {options.threads} samplers"
            print(f"| Circuit | Mshots/s | Stim's writer | Stim's arrays | {scaling} | Compiling |")
            print("|---" * 7 + "|")
            ratios = [compare(name, *group[name](), options.threads) for name in names]
            print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x\n")


if __name__ == "__main__":
    main()
