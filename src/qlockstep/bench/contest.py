"""One circuit with one set of options on several backends, which take turns so that drift hits them alike."""

import math
import statistics
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from qlockstep.bench import machine
from qlockstep.bench.checks import Verdict
from qlockstep.bench.errors import RunError
from qlockstep.bench.job import KINDS
from qlockstep.bench.load import Load
from qlockstep.bench.records import Environment, ExecutionOptions, QuantumResult
from qlockstep.bench.references import Referee
from qlockstep.bench.registry import Backend
from qlockstep.bench.worker_loop import Turn
from qlockstep.bench.workers import Pool, Worker, over_memory, over_time
from qlockstep.bench.workloads import Workload

# A setting is given up once its two runs take longer than the best one's by this much each.
_PATIENCE_S = 0.5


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
    wall_s: float = 0.0
    cpu_s: float = 0.0
    load: Load = field(default_factory=Load)

    def result(self) -> QuantumResult:
        if len(self.run_s) < self.options.repeats:
            return QuantumResult()
        chances = self.answer.probabilities
        return replace(
            self.answer,
            probabilities=chances if chances and _storable(chances.values()) else None,
            expectations=self.answer.expectations if _storable(self.answer.expectations) else None,
            gradients=self.answer.gradients if _storable(self.answer.gradients) else None,
            statevector=None,
            samples=None,
            fidelities=self.verdict.fidelities + self.answer.fidelities,
            qpu_time_s=statistics.median(self.run_s),
            conversion_time_s=self.conversion_s,
            total_time_s=self.conversion_s + statistics.median(map(sum, zip(self.run_s, self.read_s, strict=True))),
            times_s=self.run_s,
            peak_memory_bytes=self.peak_bytes,
            cores_used=round(self.cpu_s / self.wall_s, 2),
            other_cores=round(self.load.other_cores, 2),
            machine_was_busy=self.load.is_busy(self.options.threads or 1),
        )


def _storable(numbers: Iterable[float] | None) -> bool:
    """JSON has no NaN, and one record with it would not load again."""
    return all(map(math.isfinite, numbers or ()))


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
    """Keeps the fastest of the backend's settings. It fails only if they all do."""
    job, expanding_s = workload.job(entry.backend.adapter, entry.options)
    entry.options = replace(entry.options, precision=job.precision if KINDS[job.kind].has_precision else None)
    worker = pool.worker(entry.backend, job.threads)
    entry.environment = worker.environment
    limits, failures = entry.options, []
    candidates = worker.call(limits, "begin", job)
    for settings in candidates:
        try:
            if best := worker.call(limits, "warm_up", settings, True, runs=2):
                entry.settings, entry.conversion_s = settings, expanding_s + best[0]
                limits = replace(limits, timeout_s=min(entry.options.timeout_s, sum(best) + _PATIENCE_S))
        except RunError as error:
            failures.append(error)
            if len(failures) == len(candidates):
                raise failures[0] from None
            if not worker.is_alive:
                worker = pool.worker(entry.backend, job.threads)
                worker.call(entry.options, "begin", job)
                if entry.conversion_s:
                    worker.call(entry.options, "warm_up", entry.settings, True, runs=2)
    return worker


def _repeat(entry: Entry, worker: Worker, state_file: str | None) -> None:
    with entry.load.watching(worker.pid):
        # The time beyond the run itself is for reading the answer and writing it out.
        turn: Turn = worker.call(entry.options, "repeat", state_file, runs=2)
    if turn.run_s > entry.options.timeout_s:
        raise over_time(entry.options)
    if entry.options.memory_limit and turn.peak_bytes > entry.options.memory_limit:
        raise over_memory(entry.options)
    entry.run_s.append(turn.run_s)
    entry.read_s.append(turn.read_s)
    entry.wall_s += turn.wall_s
    entry.cpu_s += turn.cpu_s
    entry.peak_bytes = max(entry.peak_bytes, turn.peak_bytes)
    entry.answer = turn.answer or entry.answer


def _judge(entry: Entry, workload: Workload, referee: Referee) -> None:
    spec, counts = entry.backend.spec, entry.answer.counts
    if spec.synthetic:
        entry.verdict = Verdict("unchecked", "The result is synthetic.")
    else:
        entry.verdict = referee.judge(entry.answer, spec.provider, entry.options.precision or "double")
    if counts and workload.sources and all(len(key) == workload.info.width for key in counts):
        entry.answer = replace(entry.answer, counts=workload.user_counts(counts))
