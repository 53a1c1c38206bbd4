"""`BenchmarkRunner`."""

import hashlib
import os
import secrets
import uuid
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing
from dataclasses import fields, replace
from datetime import UTC, datetime
from itertools import product
from typing import Any

import psutil

from qlockstep._termination import cleaning_up
from qlockstep.bench import machine
from qlockstep.bench.contest import hold_contest
from qlockstep.bench.errors import BenchError, checked_text
from qlockstep.bench.records import LARGEST_SEED, BenchmarkRecord, ExecutionOptions
from qlockstep.bench.registry import Backend, installed_backends, make_backend, shipped_backends
from qlockstep.bench.store import Store, checked_tags
from qlockstep.bench.workers import Pool
from qlockstep.bench.workloads import Workload, read_workload


class BenchmarkRunner:
    """Runs circuits on backends, each in a worker process, and keeps a record of every run.

    Args:
        store: The SQLite file for the records. With none, they last as long as the runner.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(store)
        self._backends = {backend.spec.name: backend for backend in (*shipped_backends(), *installed_backends())}

    def register(self, adapter: object, name: str | None = None) -> None:
        """Adds an adapter or a `BackendSpec`, as it is now. It replaces any backend of that name."""
        backend = make_backend(adapter, name)
        self._backends[backend.spec.name] = backend

    def run(
        self,
        circuit: object,
        backend_name: str,
        options: ExecutionOptions | None = None,
        *,
        run_id: str | None = None,
        tags: Iterable[str] | None = None,
        notes: str = "",
        **changes: Any,
    ) -> BenchmarkRecord:
        """Runs one circuit on one backend. Further keywords, such as `shots`, are fields of `ExecutionOptions`."""
        known = [field.name for field in fields(ExecutionOptions)]
        if unknown := sorted(changes.keys() - known):
            raise BenchError(f"There is no option {unknown[0]!r}. The options are {', '.join(known)}.")
        options = replace(_checked_options(ExecutionOptions() if options is None else options), **changes)
        return self.sweep([circuit], [backend_name], [options], run_id=run_id, tags=tags, notes=notes)[0]

    def sweep(
        self,
        circuits: Iterable[object],
        backend_names: Iterable[str],
        options_list: Iterable[ExecutionOptions] | None = None,
        *,
        run_id: str | None = None,
        tags: Iterable[str] | None = None,
        notes: str = "",
        resume: bool = False,
        progress: Callable[[float, str], None] | None = None,
    ) -> list[BenchmarkRecord]:
        """Runs every circuit on every backend with every set of options, and returns the records in that order.

        Args:
            circuits: Qiskit or Stim circuits, paths, OpenQASM texts, or families with a size, such as "qaoa:12".
            backend_names: Names of shipped or registered backends.
            options_list: By default, one `ExecutionOptions()`.
            run_id: Names the sweep in the store. By default one is made up.
            tags: Texts to find the records by.
            notes: Any text.
            resume: Whether to take the records that `run_id` already has from this machine, and run only the rest.
            progress: Called with the share that is done and with what runs now.

        Raises:
            QlockstepError: An argument is invalid. A backend's failure raises nothing: it is a record's status.
        """
        backends = [self._backend(name) for name in dict.fromkeys(_listed("backend_names", backend_names))]
        requests = [ExecutionOptions()] if options_list is None else _listed("options_list", options_list)
        requests = list(map(_checked_options, requests))
        labels: dict[str, Any] = {"tags": checked_tags(tags), "notes": checked_text("notes", notes)}
        if resume and run_id is None:
            raise BenchError("Resuming needs the run_id of the sweep to go on with.")
        run_id = new_run_id() if run_id is None else checked_text("run_id", run_id)
        workloads = list(map(read_workload, _listed("circuits", circuits)))
        earlier = {record.task: record for record in self.store.query(run_id=run_id)} if resume else {}
        records: dict[tuple[int, str, int], BenchmarkRecord] = {}
        total = len(workloads) * len(backends) * len(requests)
        with cleaning_up(), closing(Pool()) as pool, ExitStack() as stack:
            # Options vary slowest, since other threads need new workers.
            for (column, request), (row, workload) in product(enumerate(requests), enumerate(workloads)):
                tasks = {backend.spec.name: _task(workload, backend, request) for backend in backends}
                records.update({(row, name, column): earlier[task] for name, task in tasks.items() if task in earlier})
                waiting = [backend for backend in backends if tasks[backend.spec.name] not in earlier]

                def announce(name: str, workload: Workload = workload) -> None:
                    if progress is not None:
                        progress(len(records) / total, f"{workload.info.name}:{workload.info.width} on {name}")

                contest = hold_contest(workload, waiting, _in_force(request, workload), pool, announce)
                for entry in stack.enter_context(closing(contest)):
                    spec = entry.backend.spec
                    record = records[row, spec.name, column] = BenchmarkRecord(
                        id=uuid.uuid4().hex,
                        run_id=run_id,
                        task=tasks[spec.name],
                        created=datetime.now(UTC).isoformat(timespec="seconds"),
                        status=entry.verdict.status,
                        reason=entry.verdict.reason,
                        backend=spec,
                        circuit=workload.info,
                        options=entry.options,
                        settings=entry.settings,
                        environment=entry.environment,
                        result=entry.result(),
                        **labels,
                    )
                    self.store.add([record])
        if progress is not None:
            progress(1.0, "done")
        names = [backend.spec.name for backend in backends]
        return [records[place] for place in product(range(len(workloads)), names, range(len(requests)))]

    def _backend(self, name: str) -> Backend:
        if name not in self._backends:
            raise BenchError(f"There is no backend {name!r}. The names are {', '.join(self._backends)}.")
        return self._backends[name]


def new_run_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


def _listed(name: str, values: Any) -> list[Any]:
    # A circuit can be iterated too, and would give its instructions.
    if isinstance(values, str) or hasattr(values, "num_qubits") or not isinstance(values, Iterable):
        raise BenchError(f"{name} must be a list, not a {type(values).__name__}. Put brackets around it.")
    listed = list(values)
    if name == "backend_names":
        return [checked_text("A backend's name", value) for value in listed]
    return listed


def _checked_options(options: object) -> ExecutionOptions:
    if not isinstance(options, ExecutionOptions):
        raise BenchError(f"Options must be ExecutionOptions, such as ExecutionOptions(shots=1000), not {options!r}.")
    return options


def _in_force(request: ExecutionOptions, workload: Workload) -> ExecutionOptions:
    return replace(
        request,
        shots=workload.shots(request.shots),
        seed=secrets.randbelow(LARGEST_SEED) if request.seed is None else request.seed,
        threads=request.threads or machine.usable_cores(),
        memory_limit=request.memory_limit or int(0.9 * psutil.virtual_memory().available),
    )


def _task(workload: Workload, backend: Backend, request: ExecutionOptions) -> str:
    # No host name: a cluster gives a resumed job another node of the same kind.
    parts = (workload.info, backend.spec, request, machine.this_machine().cpu)
    return hashlib.sha256(repr(parts).encode()).hexdigest()
