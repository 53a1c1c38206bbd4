"""Holds contests one after another with one pool of workers, and stores each record as it comes."""

import secrets
import uuid
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import NamedTuple

from qlockstep._termination import cleaning_up
from qlockstep.bench import machine
from qlockstep.bench.contest import Entry, hold_contest
from qlockstep.bench.errors import checked_text
from qlockstep.bench.hashing import text_hash
from qlockstep.bench.records import LARGEST_SEED, BenchmarkRecord, ExecutionOptions
from qlockstep.bench.registry import Backend
from qlockstep.bench.store import Store, checked_tags
from qlockstep.bench.workers import Pool
from qlockstep.bench.workloads import Workload
from qlockstep.hardware.memory import free_memory


@dataclass(frozen=True)
class Round:
    workload: Workload
    backends: Sequence[Backend]
    request: ExecutionOptions

    def task(self, backend: Backend) -> str:
        # No host name: a cluster gives a resumed job another node of the same kind.
        return text_hash((self.workload.info, backend.spec, self.request, machine.this_machine().cpu))

    def options_in_force(self) -> ExecutionOptions:
        request = self.request
        return replace(
            request,
            shots=self.workload.shots(request.shots),
            seed=secrets.randbelow(LARGEST_SEED) if request.seed is None else request.seed,
            threads=request.threads or machine.usable_cores(),
            memory_limit=request.memory_limit or max(1, int(0.9 * free_memory())),
        )


class Labels(NamedTuple):
    run_id: str
    tags: list[str]
    notes: str


def checked_labels(run_id: str | None, tags: Iterable[str] | None, notes: str) -> Labels:
    if run_id is None:
        run_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    return Labels(checked_text("run_id", run_id), checked_tags(tags), checked_text("notes", notes))


def hold_rounds(
    rounds: Sequence[Round],
    store: Store,
    labels: Labels,
    resume: bool,
    progress: Callable[[float, str], None] | None,
) -> list[list[BenchmarkRecord]]:
    """The records of each round, in the order of its backends."""
    earlier = {record.task: record for record in store.query(run_id=labels.run_id)} if resume else {}
    last_needed = {backend.spec.name: index for index, own in enumerate(rounds) for backend in own.backends}
    total = sum(len(own.backends) for own in rounds)
    held, done = [], list[BenchmarkRecord]()
    with cleaning_up(), closing(Pool()) as pool:
        for index, own in enumerate(rounds):
            tasks = {backend.spec.name: own.task(backend) for backend in own.backends}
            records = {name: earlier[task] for name, task in tasks.items() if task in earlier}
            done.extend(records.values())
            waiting = [backend for backend in own.backends if backend.spec.name not in records]

            def announce(name: str, workload: Workload = own.workload) -> None:
                if progress is not None:
                    progress(len(done) / total, f"{workload.info.name}:{workload.info.width} on {name}")

            pool.keep_only([name for name, last in last_needed.items() if last >= index])
            with closing(hold_contest(own.workload, waiting, own.options_in_force(), pool, announce)) as entries:
                for entry in entries:
                    name = entry.backend.spec.name
                    records[name] = _record(entry, own.workload, tasks[name], labels)
                    store.add([records[name]])
                    done.append(records[name])
            held.append([records[name] for name in tasks])
    if progress is not None:
        progress(1.0, "done")
    _warn_if_busy([record for record in done if record.task not in earlier])
    return held


def _record(entry: Entry, workload: Workload, task: str, labels: Labels) -> BenchmarkRecord:
    return BenchmarkRecord(
        id=uuid.uuid4().hex,
        task=task,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        status=entry.verdict.status,
        reason=entry.verdict.reason,
        backend=entry.backend.spec,
        circuit=workload.info,
        options=entry.options,
        settings=entry.settings,
        environment=entry.environment,
        result=entry.result(),
        **labels._asdict(),
    )


def _warn_if_busy(records: Sequence[BenchmarkRecord]) -> None:
    if loads := [record.result.other_cores or 0 for record in records if record.result.machine_was_busy]:
        warnings.warn(
            f"The machine was busy during {len(loads)} of {len(records)} timings: other work took up to "
            f"{max(loads):.1f} cores. The report marks them. Stop that work and run them again.",
            stacklevel=4,
        )
