"""Measures a backend's rates for Pauli frames. Importing this loads Stim."""

import statistics
import time
from collections.abc import Callable

import numpy as np

from qlockstep.circuit.from_stim import read_stim
from qlockstep.kernels._frames import BLOCK_SHOTS, Program
from qlockstep.pauli_frames.effort import FrameEffort, frame_effort
from qlockstep.pauli_frames.shots import compile_program
from qlockstep.pauli_frames.task import Runner, Task, row_bytes

# A probe takes more and more shots until it lasts this long.
_PROBE_SECONDS = 0.01
_MAX_BLOCKS = 2048
_REPEATS = 3
# A rate that is found as a difference keeps at least this share of the time, so that noise cannot make it 0.
_LEAST_SHARE = 0.05

_QUBITS = " ".join(map(str, range(200)))
# Each spends its time on one quantity, and on those before it.
_PROBES = {
    "steps": "REPEAT 100 {\nCX 0 1\nCX 1 0\n}",
    "rows": f"REPEAT 10 {{\nCX {_QUBITS}\n}}",
    "hits": f"REPEAT 10 {{\nDEPOLARIZE2(0.005) {_QUBITS}\n}}",
    "result_bytes": "REPEAT 3 {\n" + "DETECTOR\n" * 200 + "}",
}


def frame_rates(new_runner: Callable[[Program], Runner]) -> FrameEffort:
    empty = compile_program(read_stim(""), detectors=True)
    rates = FrameEffort(calls=_seconds(new_runner(empty), empty, 1))
    for quantity, text in _PROBES.items():
        program = compile_program(read_stim(text), detectors=True)
        runner, shots = new_runner(program), BLOCK_SHOTS
        while (seconds := _seconds(runner, program, shots)) < _PROBE_SECONDS and shots < _MAX_BLOCKS * BLOCK_SHOTS // 2:
            shots *= 4
        effort = frame_effort(program, shots, row_bytes(int(program.work.outputs)))
        unexplained = max(seconds - effort.seconds(rates, 1), _LEAST_SHARE * seconds)
        setattr(rates, quantity, unexplained / getattr(effort, quantity))
    return rates


def _seconds(runner: Runner, program: Program, shots: int) -> float:
    """The median, which leaves out the first run's loading and page faults."""
    columns = int(program.work.outputs)
    task = Task(key=0, first_shot=0, outputs=np.empty((shots, row_bytes(columns)), np.uint8), columns=columns)
    times = []
    for _ in range(_REPEATS):
        start = time.perf_counter()
        runner.run(task, None)
        times.append(time.perf_counter() - start)
    return statistics.median(times)
