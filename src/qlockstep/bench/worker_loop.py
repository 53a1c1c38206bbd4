"""The inside of a worker: it holds one adapter, and answers the bench's calls one at a time."""

import gc
import json
import math
import operator
import pickle
import statistics
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from qlockstep.bench import machine
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import encodable
from qlockstep.bench.job import Job
from qlockstep.bench.records import Environment, FidelityMetric, FidelityResult, QuantumResult

# A first run that takes longer is mostly real work, unless it is the worker's very first, and is not repeated.
_LONG_RUN_S = 0.5
# A shorter run would mostly measure caches and threads that went cold during the rivals' turns, and the system counts
# the CPU time of other threads only every few milliseconds. So it is repeated for this long.
_SHORT_RUN_S = 0.05
_LONGEST_SETTLING_S = 0.3
_KINDS_WITH_GATES = ("gates", "energy", "gradient")
_LONGEST_REASON = 1000
_SIGNS_OF_NO_MEMORY = ("bad_alloc", "out of memory", "insufficient memory", "notenoughmemory")


class Turn(NamedTuple):
    """`run_s` is the median of the turn's runs, which together took `wall_s` and `cpu_s`."""

    run_s: float
    wall_s: float
    cpu_s: float
    read_s: float
    peak_bytes: int
    answer: QuantumResult | None


class Session:
    def load(self, pickled_adapter: bytes, packages: tuple[str, ...]) -> Environment:
        self.adapter: Adapter = pickle.loads(pickled_adapter)
        self.gpu = self.adapter.find_gpu() if self.adapter.device == "GPU" else None
        self.adapter.load()
        self.is_cold = True
        return machine.this_process(packages, self.gpu)

    def begin(self, job: Job) -> list[dict[str, Any]]:
        self.job, self.program, self.best_s = job, None, math.inf
        gc.collect()
        # Settings go into the record, so whatever JSON cannot hold must fail here and not in the store.
        settings = json.dumps([dict(own) for own in self.adapter.settings(job)], allow_nan=False)
        return list(json.loads(settings)) or [{}]

    def warm_up(self, settings: dict[str, Any], must_time: bool) -> tuple[float, float] | None:
        """Converts and runs with one setting. If it is the best yet, gives the seconds to convert and to run."""
        job = replace(self.job, settings=settings)
        if job.kind not in _KINDS_WITH_GATES or self.adapter.basis is None:
            # Unpickling is the bench's cost, so it comes before the clock starts. Not every worker has Qiskit.
            with suppress(ImportError):
                _ = job.circuit, job.noise
        if self.is_cold and must_time:
            self.adapter.convert(job)
        start = time.perf_counter()
        program = self.adapter.convert(job)
        conversion_s = time.perf_counter() - start
        seconds = self._execute(program)[0] if must_time else 0.0
        if must_time and (self.is_cold or seconds < _LONG_RUN_S):
            seconds = self._execute(program)[0]
        self.is_cold = False
        if seconds >= self.best_s:
            return None
        self.job, self.program, self.best_s = job, program, seconds
        _settle()
        return conversion_s, seconds

    def repeat(self, state_file: str | None) -> Turn:
        """The turn has an answer if a file is named for its state."""
        is_short, times = 0 < self.best_s < _SHORT_RUN_S, list[float]()
        if is_short:
            self._execute(self.program)
        machine.forget_peak_memory()
        cpu_start, start = machine.cpu_seconds(), time.perf_counter()
        while not times or (is_short and time.perf_counter() - start < _SHORT_RUN_S):
            output = None  # The last state must not add to the next run's memory.
            seconds, output = self._execute(self.program)
            times.append(seconds)
        wall_s, cpu_s = time.perf_counter() - start, machine.cpu_seconds() - cpu_start
        peak = machine.peak_memory()
        start = time.perf_counter()
        result = self.adapter.read(output, self.job)
        read_s = time.perf_counter() - start
        answer = None if state_file is None else _portable(result, state_file)
        _settle()
        return Turn(statistics.median(times), wall_s, cpu_s, read_s, peak, answer)

    def _execute(self, program: Any) -> tuple[float, Any]:
        start = time.perf_counter()
        output = self.adapter.run(program)
        if self.gpu is not None:
            self.gpu.wait()
        seconds = time.perf_counter() - start
        if self.gpu is not None and not self.gpu.was_used():
            raise NotImplementedError("The backend ran on the CPU: it never opened the GPU.")
        return seconds, output


def serve(socket: int) -> None:
    connection, session = Connection(socket), Session()
    while True:
        try:
            method, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send(("ok", getattr(session, method)(*arguments)))
        except Exception as error:
            connection.send(_verdict(error))


def _verdict(error: Exception) -> tuple[str, str]:
    message = encodable(str(error).strip())[:_LONGEST_REASON]
    described = f"{type(error).__name__}: {message}"
    if isinstance(error, ImportError | NotImplementedError):
        return "unavailable", message or described
    if isinstance(error, MemoryError) or any(sign in described.lower() for sign in _SIGNS_OF_NO_MEMORY):
        return "out_of_memory", described
    return "failed", described


def _portable(result: QuantumResult, state_file: str) -> QuantumResult:
    """Plain types only, which the bench can unpickle without the SDK. The state goes through a file."""
    if result.statevector is not None and state_file:
        state = np.asarray(result.statevector)
        np.save(state_file, state if state.dtype.kind == "c" else state.astype(complex))
    counts, chances = result.counts, result.probabilities
    figures = {str(name): np.asarray(value).item() for name, value in result.figures.items()}
    fidelities = [
        FidelityResult(float(own.fidelity), FidelityMetric(own.metric), str(own.reference_label))
        for own in result.fidelities
    ]
    if not all(map(math.isfinite, [*figures.values(), *(own.fidelity for own in fidelities)])):
        raise ValueError("The adapter's figures and fidelities must be finite numbers.")
    return QuantumResult(
        counts=None if counts is None else {str(key): operator.index(count) for key, count in counts.items()},
        probabilities=None if chances is None else {str(key): float(chance) for key, chance in chances.items()},
        statevector=None if result.statevector is None else state_file,
        samples=None if result.samples is None else np.asarray(result.samples, dtype=np.uint8),
        expectations=None if result.expectations is None else list(map(float, result.expectations)),
        gradients=None if result.gradients is None else list(map(float, result.gradients)),
        logical_errors=None if result.logical_errors is None else operator.index(result.logical_errors),
        fidelities=fidelities,
        figures=figures,
    )


def _settle() -> None:
    """Waits for OpenMP and BLAS threads to stop spinning, or they would slow the next rival down."""
    deadline = time.monotonic() + _LONGEST_SETTLING_S
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return
