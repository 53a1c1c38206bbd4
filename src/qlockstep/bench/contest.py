"""One circuit with one set of options on several backends, which take turns so that drift hits them alike."""

import math
import statistics
import tempfile
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qlockstep.bench import machine
from qlockstep.bench.checks import Verdict
from qlockstep.bench.errors import RunError
from qlockstep.bench.records import Environment, ExecutionOptions, QuantumResult
from qlockstep.bench.references import Referee
from qlockstep.bench.registry import Backend
from qlockstep.bench.workers import Pool, Worker, over_memory, over_time
from qlockstep.bench.workloads import Workload


@dataclass
class Entry:
    """One backend's part in a contest."""

    backend: Backend
    options: ExecutionOptions
    verdict: Verdict = field(default_factory=lambda: Verdict("unchecked"))
    environment: Environment = field(default_factory=machine.this_machine)
    settings: dict[str, Any] = field(default_factory=dict)
    answer: QuantumResult = field(default_factory=QuantumResult)
    conversion_s: float = 0.0
    run_s: list[float] = field(default_factory=list)
    read_s: list[float] = field(default_factory=list)
    peak_bytes: int = 0

    def result(self) -> QuantumResult:
        if len(self.run_s) < self.options.repeats:
            return QuantumResult()
        chances = self.answer.probabilities
        return replace(
            self.answer,
            # JSON has no NaN, and one record with it would not load again.
            probabilities=chances if chances and all(map(math.isfinite, chances.values())) else None,
            statevector=None,
            samples=None,
            fidelities=self.verdict.fidelities + self.answer.fidelities,
            qpu_time_s=statistics.median(self.run_s),
            conversion_time_s=self.conversion_s,
            total_time_s=self.conversion_s + statistics.median(map(sum, zip(self.run_s, self.read_s, strict=True))),
            times_s=self.run_s,
            peak_memory_bytes=self.peak_bytes,
        )


def hold_contest(
    workload: Workload,
    backends: Sequence[Backend],
    options: ExecutionOptions,
    pool: Pool,
    announce: Callable[[str], None],
) -> Generator[Entry, None, None]:
    """Yields each entry as soon as it has failed or finished."""
    with tempfile.TemporaryDirectory(prefix="qlockstep-bench-") as folder:
        referee = Referee(workload, options, pool, Path(folder))
        running: dict[str, tuple[Entry, Worker]] = {}
        entries = [Entry(backend, options) for backend in backends]
        for turn in range(-1, options.repeats):
            # Each round starts one backend later, so that none always follows the same rival.
            shift = max(turn, 0) % max(len(entries), 1)
            for entry in entries[shift:] + entries[:shift]:
                name = entry.backend.spec.name
                announce(name)
                try:
                    if turn < 0:
                        running[name] = entry, _warm_up(entry, workload, pool)
                        continue
                    is_last = turn == options.repeats - 1
                    file = str(Path(folder, "answer-under-test.npy")) if referee.needs_state else ""
                    _repeat(*running[name], file if is_last else None)
                    if not is_last:
                        continue
                    _judge(entry, workload, referee)
                except RunError as error:
                    entry.verdict, entry.run_s = Verdict(error.status, error.reason), []
                    if error.status != "unavailable":
                        pool.dismiss(name)
                entries = [other for other in entries if other is not entry]
                yield entry


def _warm_up(entry: Entry, workload: Workload, pool: Pool) -> Worker:
    job, expanding_s = workload.job(entry.backend.adapter, entry.options)
    entry.options = replace(entry.options, precision=None if job.kind == "stim" else job.precision)
    worker = pool.worker(entry.backend, job.threads)
    entry.environment = worker.environment
    for settings in worker.call(entry.options, "begin", job):
        if best := worker.call(entry.options, "warm_up", settings, True, runs=2):
            entry.settings, entry.conversion_s = settings, expanding_s + best[0]
    return worker


def _repeat(entry: Entry, worker: Worker, state_file: str | None) -> None:
    # The time beyond the run itself is for reading the answer and writing it out.
    run_s, read_s, peak, answer = worker.call(entry.options, "repeat", state_file, runs=2)
    if run_s > entry.options.timeout_s:
        raise over_time(entry.options)
    if entry.options.memory_limit and peak > entry.options.memory_limit:
        raise over_memory(entry.options)
    entry.run_s.append(run_s)
    entry.read_s.append(read_s)
    entry.peak_bytes = max(entry.peak_bytes, peak)
    entry.answer = answer or entry.answer


def _judge(entry: Entry, workload: Workload, referee: Referee) -> None:
    spec, counts = entry.backend.spec, entry.answer.counts
    if spec.synthetic:
        entry.verdict = Verdict("unchecked", "The result is synthetic.")
    else:
        entry.verdict = referee.judge(entry.answer, spec.provider, entry.options.precision or "double")
    if counts and workload.sources and all(len(key) == workload.info.width for key in counts):
        entry.answer = replace(entry.answer, counts=workload.user_counts(counts))
