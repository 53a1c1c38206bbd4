"""Measures a backend's rates for Pauli frames."""

import statistics
import time
from dataclasses import asdict
from functools import partial

import numpy as np

from qlockstep.circuit.record import CliffordLayer, Detector, PauliChannel, RecordBlock, Repeat
from qlockstep.engines.frames.cpu import CpuRunner
from qlockstep.engines.frames.cuda import CudaRunner
from qlockstep.engines.frames.effort import FrameEffort, frame_effort
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.frames.runner import Runner, ShotRange, row_bytes
from qlockstep.engines.rates import Rates
from qlockstep.hardware import find_gpu
from qlockstep.kernels import _frames
from qlockstep.kernels._frames import BLOCK_SHOTS, Program

# A probe takes more and more shots until it lasts this long.
_PROBE_SECONDS = 0.01
_MAX_BLOCKS = 2048
_REPEATS = 3
# A rate that is found as a difference keeps at least this share of the time, so that noise cannot make it 0.
_LEAST_SHARE = 0.05

_CX = ("+XX", "+Z_", "+_X", "+ZZ")
# Each spends its time on one quantity, and on those before it.
_PROBES = {
    "steps": Repeat(100, (CliffordLayer(_CX, [0, 1, 1, 0]),)),
    "rows": Repeat(10, (CliffordLayer(_CX, range(200)),)),
    "hits": Repeat(10, (PauliChannel(range(200), 2, [0.005 / 15] * 15),)),
    "result_bytes": Repeat(3, (Detector(()),) * 200),
}


def measured_rates(backend: str) -> Rates:
    new_runner = partial(CpuRunner, threads=1) if backend == "cpu" else partial(CudaRunner, gpus=[find_gpu()])
    empty = _compiled(())
    rates = FrameEffort(calls=_seconds(new_runner(empty), empty, 1))
    for quantity, loop in _PROBES.items():
        program = _compiled((loop,))
        runner, shots = new_runner(program), BLOCK_SHOTS
        while (seconds := _seconds(runner, program, shots)) < _PROBE_SECONDS and shots < _MAX_BLOCKS * BLOCK_SHOTS // 2:
            shots *= 4
        effort = frame_effort(program, shots, row_bytes(int(program.work.outputs)))
        unexplained = max(seconds - effort.seconds(asdict(rates), 1), _LEAST_SHARE * seconds)
        setattr(rates, quantity, unexplained / getattr(effort, quantity))
    return {"frames": asdict(rates)}


def _compiled(body: RecordBlock) -> Program:
    return _frames.compile(encode(body).arrays, detectors=True)


def _seconds(runner: Runner, program: Program, shots: int) -> float:
    """The median, which leaves out the first run's loading and page faults."""
    columns = int(program.work.outputs)
    wanted = ShotRange(key=0, first_shot=0, outputs=np.empty((shots, row_bytes(columns)), np.uint8), columns=columns)
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        runner.run(wanted, None)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
