"""Checks the CUDA backend on a real GPU, and times it. Fails with no GPU, or if any bit differs from the CPU's."""

import argparse
import multiprocessing
import sys
import time
import traceback
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import gpu_check_frames as frames
import gpu_check_states as states

import qlockstep as ql
from qlockstep.hardware import find_gpu, find_gpus

_SAID = 3  # the exit code of a check that has said why it failed


class Report:
    """Writes to the terminal and the file at once, so that a check that is cut off loses no figure."""

    def __init__(self, file):
        self._file, self._terminal = file, sys.stdout

    def write(self, text):
        with self._file.open("a", encoding="utf-8") as stream:
            stream.write(text)
        print(text, end="", file=self._terminal, flush=True)

    def flush(self):
        pass


def describe_gpu():
    gpu = find_gpu()
    print(f"  {gpu.name}, sm_{gpu.compute_capability}, {gpu.free_memory() / 2**30:.1f} GiB free")


def checks(options):
    """The bits come before the times."""
    limit, distance = options.max_qubits, options.max_distance
    listed = [
        ("dense", "Tiles in single precision", partial(states.check_same_bits, limit, "single")),
        ("dense", "Tiles in double precision", partial(states.check_same_bits, limit, "double")),
        ("dense", "Small shared memory", partial(states.check_small_shared_memory, limit)),
        ("dense", "Exchanges of ranks", partial(states.check_exchanges, limit)),
        ("dense", "Density matrices and trajectories", partial(states.check_noise, limit)),
        ("dense", "Gradients", partial(states.check_gradients, limit)),
        ("dense", "Flat programs", partial(states.check_lanes, limit)),
        ("frames", "Frames", partial(frames.check_frames, distance)),
        ("dense", "Bandwidth", partial(states.report_bandwidth, limit)),
        ("dense", "Times of statevectors", partial(states.report_times, limit)),
        ("frames", "Times of frames", partial(frames.report_frame_times, distance)),
    ]
    return {name: check for engine, name, check in listed if options.engine in (None, engine)}


def attempt(check):
    try:
        check()
        if kernels := sorted({kernel.name for gpu in find_gpus() for kernel in gpu._functions}):
            print(f"  kernels: {' '.join(kernels)}")
        return
    except (SystemExit, ql.QlockstepError) as error:
        print(f"  FAILED: {error}")
    except Exception:
        print(f"  FAILED: {traceback.format_exc()}")
    sys.exit(_SAID)


def passes(name, check, seconds):
    """Each check has a process of its own, since after one fault CUDA fails every later call."""
    print(name)
    start, process = time.monotonic(), multiprocessing.get_context("fork").Process(target=attempt, args=[check])
    process.start()
    process.join(seconds)
    if process.is_alive():
        process.kill()
        process.join()
        print(f"  FAILED: it was stopped after {seconds:.0f} s. Allow more --minutes, or fewer --max-qubits.")
    elif process.exitcode not in (0, _SAID):
        print(f"  FAILED: its process ended with code {process.exitcode}.")
    print(f"  took {time.monotonic() - start:.1f} s")
    return process.exitcode == 0


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--max-qubits", type=int, default=30, help="or fewer, if they do not fit")
    parser.add_argument("--max-distance", type=int, default=25, help="of the codes that the frames engine samples")
    parser.add_argument("--engine", choices=("dense", "frames"), help="leaves the other out")
    parser.add_argument("--minutes", type=float, default=8, help="for all checks together")
    parser.add_argument("--out", type=Path, default=Path("build/gpu-check.txt"), help="gets all that is printed")
    options = parser.parse_args(arguments)
    end, waiting, failed = time.monotonic() + 60 * options.minutes, checks(options), []
    options.out.parent.mkdir(parents=True, exist_ok=True)
    options.out.write_text("")
    with redirect_stdout(Report(options.out)):
        if not passes("The GPU", describe_gpu, 60):
            sys.exit("FAILED: there is no GPU to check.")
        for index, (name, check) in enumerate(waiting.items()):
            # A check may take about three times its share of what is left.
            if not passes(name, check, (end - time.monotonic()) * 3 / (len(waiting) - index + 2)):
                failed.append(name)
        print(f"{len(waiting) - len(failed)} of {len(waiting)} checks passed")
    if failed:
        sys.exit(f"FAILED: {', '.join(failed)}")


if __name__ == "__main__":
    main()
