"""Runs one circuit for many sets of parameters. A state too small to occupy all threads gets one to itself."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from qlockstep.circuit.open_angles import Angles
from qlockstep.engines.interface import Progress, part_of
from qlockstep.errors import CircuitError, NotEnoughMemoryError, QlockstepError
from qlockstep.planner.backends import host_budget
from qlockstep.planner.placing import Placed
from qlockstep.planner.plan import Plan
from qlockstep.planner.request import Request
from qlockstep.runtime.cluster import reported_plan
from qlockstep.runtime.execution import Outputs, execute, outputs_of_each, takes_batches
from qlockstep.runtime.kept_plans import Planned, Planning
from qlockstep.runtime.returned import Returned
from qlockstep.runtime.state_file import StateFile, state_factors

_T = TypeVar("_T")
Done: TypeAlias = tuple[Outputs, Plan]

# One such state for each core still fits the last cache of common CPUs.
_MAX_SMALL_QUBITS = 17
# Below this, Python threads spend longer passing the GIL than the kernels spend without it.
_LEAST_POOL_SECONDS = 1e-3
# A batch is about this long, so that progress moves, and holds at most this many angles and means.
_BATCH_SECONDS = 0.1
_BATCH_NUMBERS = 1 << 17


class Table(NamedTuple):
    """A row for each set. Making an object for each would take longer than a small state does.

    `outputs` has a column for some fields of `Outputs`. The others are None throughout.
    """

    outputs: dict[str, list[Any]]
    plans: list[Plan]

    @classmethod
    def of(cls, rows: Sequence[Done]) -> "Table":
        outputs, plans = zip(*rows, strict=True)
        return cls(dict(zip(Outputs._fields, map(list, zip(*outputs, strict=True)), strict=True)), list(plans))

    def set_row(self, index: int, outputs: Outputs, plan: Plan) -> None:
        self.plans[index] = plan
        for name, value in zip(outputs._fields, outputs, strict=True):
            if value is not None:
                if name not in self.outputs:
                    self.outputs[name] = [None] * len(self.plans)
                self.outputs[name][index] = value


class _StoppedError(Exception):
    pass


@dataclass(slots=True)
class Sweep:
    """A plain run is a sweep of one set that `names_sets` in no error, and that may `save_state`."""

    planning: Planning
    request: Request
    parameter_sets: Sequence[Any]
    seeds: Sequence[int]
    progress: Progress
    names_sets: bool
    save_state: Any = None
    returned: Returned | None = None
    first: Planned | None = field(default=None, init=False)
    # The first set's jobs, if the others run on them too. Larger ones are placed for each set, as memory fills.
    _shared: Placed | None = field(default=None, init=False)

    def run(self) -> Table:
        count, request = len(self.seeds), self.request
        if not count:
            return Table({}, [])
        first = self.first = self._naming(0, self._planned, 0, request)
        plan, returned = first.placed.plan, self.returned
        if returned:
            returned.expect(first.placed)
        if count > 1 and all(it.backend == "cpu" and len(it.qubits) <= _MAX_SMALL_QUBITS for it in plan.regions):
            self._shared = first.placed if first.is_open else None
            wanted = plan.memory_bytes * min(request.threads, count)
            room = host_budget(request, self.planning.machine, wanted) - (returned.arrays_bytes if returned else 0)
            threads = max(int(min(wanted, room)) // plan.memory_bytes, 1)
            if first.is_open and takes_batches(first.placed):
                return self._in_batches(first, threads)
            if threads > 1 and plan.seconds >= _LEAST_POOL_SECONDS:
                return Table.of(self._in_pool(first, threads))
        done = [self._kept(self._naming(0, self._executed, first, 0, self._progress_of(0)), 0)]
        for index in range(1, count):
            done.append(self._kept(self._run_one(index, request, self._progress_of(index)), index))
        return Table.of(done)

    def _kept(self, done: Done, index: int) -> Done:
        if self.returned:
            self.returned.add(done[0], index)
        return done

    def _planned(self, index: int, request: Request) -> Planned:
        parameters = self.parameter_sets[index]
        shared = self._shared if self._shared and self._shared.outline.request == request else None
        if shared and (angles := self.planning.open_angles(parameters, request)) is not None:
            return Planned(shared, angles, is_open=True)
        return self.planning.planned(parameters, request)

    def _run_one(self, index: int, request: Request, progress: Progress) -> Done:
        return self._naming(index, lambda: self._executed(self._planned(index, request), index, progress))

    def _executed(self, planned: Planned, index: int, progress: Progress) -> Done:
        placed, outline = planned.placed, planned.placed.outline
        file = None if self.save_state is None else StateFile(self.save_state, outline)
        if file:
            file.check()
        outputs = execute(placed, planned.angles, self.seeds[index], progress)
        if file:
            file.save(state_factors(outputs.statevector, outline.crew), outline.request.threads)
        return outputs, reported_plan(placed, has_run=True)

    def _in_batches(self, first: Planned, threads: int) -> Table:
        placed, count = first.placed, len(self.seeds)
        numbers = first.angles.size * (1 + placed.outline.task.gradient_rows) + len(placed.outline.task.products) + 1
        most = min(_BATCH_SECONDS / (placed.plan.seconds or _BATCH_SECONDS), _BATCH_NUMBERS / numbers)
        size, columns, others = threads * max(int(most), 1), dict[str, list[Any]](), dict[int, Done]()
        for start in range(0, count, size):
            end = min(start + size, count)
            angle_sets, closed = self._angle_sets(start, end, first)
            others.update((index, self._run_one(index, self.request, None)) for index in closed)
            report = part_of(self.progress, start / count, end / count)
            for name, column in outputs_of_each(placed, angle_sets, threads, report).items():
                columns.setdefault(name, []).extend(column)
            if self.progress is not None:
                self.progress(end / count)
        table = Table(columns, [placed.plan] * count)
        for index, done in others.items():
            table.set_row(index, *done)
        return table

    def _angle_sets(self, start: int, end: int, first: Planned) -> tuple[Angles, list[int]]:
        """Also the sets that need a plan of their own. Their rows are only there to hold the place."""
        sets, planning, closed = self.parameter_sets, self.planning, []
        if (angle_sets := planning.open_angles_of_all(sets[start:end], self.request)) is not None:
            return angle_sets, []
        angle_sets = np.empty((end - start, first.angles.size))
        for index in range(start, end):
            angles = self._naming(index, planning.open_angles, sets[index], self.request)
            angle_sets[index - start] = first.angles if angles is None else angles
            closed += [index] * (angles is None)
        return angle_sets, closed

    def _in_pool(self, first: Planned, threads: int) -> list[Done]:
        stopped, count, limit = threading.Event(), len(self.seeds), self.request.memory_limit
        first = first._replace(placed=first.placed.on_one_thread(limit and limit // threads))
        self._shared, alone = first.placed if first.is_open else None, first.placed.outline.request

        def stop_if_asked(_: float) -> None:
            if stopped.is_set():
                raise _StoppedError

        def work(index: int) -> Done | None:
            try:
                if index:
                    return self._run_one(index, alone, stop_if_asked)
                return self._naming(0, self._executed, first, 0, stop_if_asked)
            except NotEnoughMemoryError:
                # It may need more than the first set, as on another engine. It runs at the end, alone.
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
                    done.append((own := running.popleft().result()) and self._kept(own, len(done)))
                    if self.progress is not None:
                        self.progress(len(done) / count)
            finally:
                stopped.set()
        return [own or self._kept(self._run_one(index, self.request, None), index) for index, own in enumerate(done)]

    def _progress_of(self, index: int) -> Progress:
        progress, count = self.progress, len(self.seeds)
        return None if progress is None else lambda share: progress((index + share) / count)

    def _naming(self, index: int, call: Callable[..., _T], *arguments: Any) -> _T:
        try:
            return call(*arguments)
        except QlockstepError as error:
            if not self.names_sets:
                raise
            if isinstance(error, CircuitError):
                raise CircuitError(f"parameter set {index}: {error.reason}", error.source, error.line) from None
            # These carry fields of their own, and their cause may be one that all sets share.
            error.add_note(f"The sweep stopped at parameter set {index}.")
            raise
