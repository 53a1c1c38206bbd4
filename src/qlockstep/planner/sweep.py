"""Runs one circuit for many sets of parameters. A state too small to occupy all threads gets one to itself."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from qlockstep.errors import CircuitError, NotEnoughMemoryError, QlockstepError
from qlockstep.kernels import _native
from qlockstep.planner import budget
from qlockstep.planner.kept_plans import Planner
from qlockstep.planner.plan import Plan
from qlockstep.planner.planned_run import Outputs, PlannedRun
from qlockstep.planner.request import Request

Progress: TypeAlias = Callable[[float], None] | None
Done: TypeAlias = tuple[Outputs, Plan]

# One such state for each core still fits the last cache of common CPUs.
_MAX_SMALL_QUBITS = 17
# Below this, Python threads spend longer passing the GIL than the kernels spend without it.
_LEAST_POOL_SECONDS = 1e-3
# A batch is about this long, so that progress moves, and holds at most this many angles and means.
_BATCH_SECONDS = 0.1
_BATCH_NUMBERS = 1 << 20


def own_seeds(request: Request, count: int) -> list[int]:
    """Seeds of 53 bits. The first ones do not depend on how many follow."""
    seeds, key = [], request.generator_key
    for _ in range(count):
        key = _native.branch_place(key, 0)
        seeds.append(key >> 11)
    return seeds


def share_of(progress: Progress, index: int, count: int) -> Progress:
    """The progress function for one of several equal jobs."""
    return None if progress is None else lambda share: progress((index + share) / count)


class _StoppedError(Exception):
    pass


@dataclass
class Sweep:
    planner: Planner
    parameter_sets: Sequence[Any]
    seeds: Sequence[int]
    request: Request
    progress: Progress

    def run(self) -> list[Done]:
        count = len(self.seeds)
        if count > 1:
            first = self._job(0, self.request)
            if self._is_small(first.plan):
                threads = min(self._threads_that_fit(first.plan), count)
                if first.runs_in_batches and (done := self._in_batches(first.plan, threads)):
                    return done
                if threads > 1 and first.plan.seconds >= _LEAST_POOL_SECONDS:
                    return self._in_pool(threads)
        return [self._run_one(index, self.request, share_of(self.progress, index, count)) for index in range(count)]

    def _is_small(self, plan: Plan) -> bool:
        return all(region.backend == "cpu" and len(region.qubits) <= _MAX_SMALL_QUBITS for region in plan.regions)

    def _threads_that_fit(self, plan: Plan) -> int:
        wanted = plan.memory_bytes * self.request.threads
        return max(int(min(wanted, budget.host_budget(self.request, wanted))) // plan.memory_bytes, 1)

    def _job(self, index: int, request: Request) -> PlannedRun:
        with _naming_set(index):
            return self.planner.job(self.parameter_sets[index], replace(request, seed=self.seeds[index]))

    def _run_one(self, index: int, request: Request, progress: Progress) -> Done:
        job = self._job(index, request)
        with _naming_set(index):
            return job.execute(progress), job.plan

    def _in_batches(self, plan: Plan, threads: int) -> list[Done] | None:
        """None if the circuit keeps no plan for the first set. The sets of a batch share the plan of the first."""
        angles = self.planner.angles(self.parameter_sets[0], self.request)
        job = None if angles is None else self.planner.kept_job(angles, self.request)
        if angles is None or job is None or not job.runs_in_batches:
            return None
        count, done = len(self.seeds), dict[int, Done]()
        most = min(_BATCH_SECONDS / (plan.seconds or _BATCH_SECONDS), _BATCH_NUMBERS / (angles.size + job.num_products))
        size = threads * max(int(most), 1)
        for start in range(0, count, size):
            batch = {}
            for index in range(start, min(start + size, count)):
                with _naming_set(index):
                    angles = self.planner.angles(self.parameter_sets[index], self.request)
                if angles is None:
                    done[index] = self._run_one(index, self.request, None)
                else:
                    batch[index] = angles
            if batch:
                outputs = job.execute_batch(np.array(list(batch.values())), threads)
                done.update((index, (own, job.plan)) for index, own in zip(batch, outputs, strict=True))
            if self.progress is not None:
                self.progress(len(done) / count)
        return [done[index] for index in range(count)]

    def _in_pool(self, threads: int) -> list[Done]:
        stopped, count = threading.Event(), len(self.seeds)
        memory_limit = self.request.memory_limit and self.request.memory_limit // threads
        alone = replace(self.request, threads=1, memory_limit=memory_limit)

        def stop_if_asked(_: float) -> None:
            if stopped.is_set():
                raise _StoppedError

        def work(index: int) -> Done | None:
            try:
                return self._run_one(index, alone, stop_if_asked)
            except NotEnoughMemoryError:
                # It may need more than the first set, such as a state in place of frames. It runs at the end, alone.
                return None

        done: list[Done | None] = []
        with ThreadPoolExecutor(threads) as pool:
            try:
                running: deque[Future[Done | None]] = deque()
                while len(done) < count:
                    started = len(done) + len(running)
                    running += (
                        pool.submit(work, index) for index in range(started, min(len(done) + 2 * threads, count))
                    )
                    done.append(running.popleft().result())
                    if self.progress is not None:
                        self.progress(len(done) / count)
            finally:
                stopped.set()
        return [own or self._run_one(index, self.request, None) for index, own in enumerate(done)]


@contextmanager
def _naming_set(index: int) -> Iterator[None]:
    try:
        yield
    except CircuitError as error:
        raise CircuitError(f"parameter set {index}: {error.reason}", error.source, error.line) from None
    except QlockstepError as error:
        # These carry fields of their own, and their cause may be one that all sets share.
        error.add_note(f"The sweep stopped at parameter set {index}.")
        raise
