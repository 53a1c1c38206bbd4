"""Times rare noise, error models, conversion and single shots beside Stim, on one core."""

import argparse
import os
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import stim
from frame_circuits import biased, calibrated, memory

import qlockstep as ql

BATCH_BYTES = 16 << 20
PACKED = {"bit_packed": True, "separate_observables": True}
ONE_CORE = {"seed": 1, "backend": "cpu", "threads": 1}
CODES = {
    "surface_5": partial(memory, "surface_code:rotated_memory_z", 5),
    "surface_11": partial(memory, "surface_code:rotated_memory_z", 11),
    "surface_25": partial(memory, "surface_code:rotated_memory_z", 25),
    "color_9": partial(memory, "color_code:memory_xyz", 9),
    "repetition_25": partial(memory, "repetition_code:memory", 25),
    "surface_9_biased": partial(biased, 9),
    "surface_9_calibrated": partial(calibrated, 9),
}


def seconds(call, shots):
    """For each shot, in the best of five spells of at least 30 ms."""
    call()
    spells = []
    for _ in range(5):
        start, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - start) < 0.03:
            call()
            calls += 1
        spells.append(elapsed / calls / shots)
    return min(spells)


def batch_of(circuit):
    return 1 << (8 * BATCH_BYTES // circuit.num_detectors).bit_length() - 1


def events(circuit):
    """Our reused arrays, and Stim's fastest path."""
    ours, theirs = ql.frames.compile_detector_sampler(circuit, **ONE_CORE), circuit.compile_detector_sampler()
    shots = batch_of(circuit)
    detectors, observables = ours.sample(shots, **PACKED)
    yield (
        "arrays",
        (
            seconds(partial(ours.sample, shots, dets_out=detectors, obs_out=observables, **PACKED), shots),
            written := seconds(partial(theirs.sample_write, shots // 4, filepath=os.devnull, format="b8"), shots // 4),
        ),
    )
    yield "count", (seconds(partial(ours.count, shots, postselect=True), shots), written)


def error_model(circuit):
    model = circuit.detector_error_model(approximate_disjoint_errors=True)
    samplers, shots = (ql.frames.compile_dem_sampler(model, **ONE_CORE), model.compile_sampler()), batch_of(circuit)
    files = {"det_out_file": os.devnull, "det_out_format": "b8", "obs_out_file": os.devnull, "obs_out_format": "b8"}
    sizes = list(zip(samplers, (shots, max(1024, shots // 32)), strict=True))
    yield "b8 files", [seconds(partial(sampler.sample_write, size, **files), size) for sampler, size in sizes]
    sizes = list(zip(samplers, (shots // 4, 1024), strict=True))
    yield "arrays", [seconds(partial(sampler.sample, size, bit_packed=True), size) for sampler, size in sizes]


def conversion(circuit):
    converters = ql.frames.compile_m2d_converter(circuit, threads=1), circuit.compile_m2d_converter()
    shots, sampler = max(2048, batch_of(circuit) // 16), ql.frames.compile_sampler(circuit, seed=1)
    for name, packed in (("packed arrays", True), ("boolean arrays", False)):
        rows = sampler.sample(shots, bit_packed=packed)
        options = {"measurements": rows, "separate_observables": True, "bit_packed": packed}
        yield name, [seconds(partial(converter.convert, **options), shots) for converter in converters]
    with tempfile.TemporaryDirectory() as folder:
        for format in ("b8", "01"):
            sampler.sample_write(shots, filepath=(path := str(Path(folder, format))), format=format)
            options = {"measurements_filepath": path, "detection_events_filepath": os.devnull}
            options |= {"measurements_format": format, "detection_events_format": format}
            yield f"{format} files", [seconds(partial(it.convert_file, **options), shots) for it in converters]


def one_shot(circuit):
    pairs = {
        "detectors": (ql.frames.compile_detector_sampler(circuit), circuit.compile_detector_sampler()),
        "measurements": (ql.frames.compile_sampler(circuit), circuit.compile_sampler()),
    }
    for name, samplers in pairs.items():
        yield (
            name,
            [seconds(lambda sampler=sampler: [sampler.sample(1) for _ in range(64)], 64) for sampler in samplers],
        )


JOBS = {
    "events": (events, 1e-4),
    "sample_dem": (error_model, 1e-3),
    "m2d": (conversion, 1e-3),
    "one_shot": (one_shot, 1e-3),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", choices=JOBS, nargs="+")
    parser.add_argument("--only", choices=CODES, nargs="+", default=list(CODES))
    parser.add_argument("--p", type=float, help="by default 0.0001 for events, and 0.001 for the rest")
    options = parser.parse_args()
    for job, p in map(JOBS.get, options.jobs):
        ratios = {}
        for name in options.only:
            cells = []
            for column, (ours, theirs) in job(CODES[name](options.p or p)):
                ratios.setdefault(column, []).append(theirs / ours)
                cells.append(f"{1e9 * ours:,.1f} ns, {theirs / ours:.1f}x")
            print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
        means = (f"{column} {statistics.geometric_mean(values):.1f}x" for column, values in ratios.items())
        print(f"Geometric means beside Stim {stim.__version__}: {', '.join(means)}\n")


if __name__ == "__main__":
    main()
