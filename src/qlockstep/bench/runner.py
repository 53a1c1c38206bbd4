"""`BenchmarkRunner`."""

import os
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from itertools import product
from typing import Any

from qlockstep.bench.agenda import Round, checked_labels, hold_rounds
from qlockstep.bench.errors import BenchError, checked_text
from qlockstep.bench.records import BenchmarkRecord, ExecutionOptions
from qlockstep.bench.registry import backend_named, known_backends, make_backend
from qlockstep.bench.sources import read_workload
from qlockstep.bench.store import Store


class BenchmarkRunner:
    """Runs circuits on backends, each in a worker process, and keeps a record of every run.

    Args:
        store: The SQLite file for the records. With none, they last as long as the runner.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self.store = Store(store)
        self._backends = known_backends()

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
            circuits: Qiskit or Stim circuits, Strawberry Fields or Bloqade programs, paths, OpenQASM texts, or
                families with a size, such as "qaoa:12".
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
        names = dict.fromkeys(_listed("backend_names", backend_names))
        backends = [backend_named(self._backends, name) for name in names]
        requests = [ExecutionOptions()] if options_list is None else _listed("options_list", options_list)
        requests = list(map(_checked_options, requests))
        if resume and run_id is None:
            raise BenchError("Resuming needs the run_id of the sweep to go on with.")
        labels = checked_labels(run_id, tags, notes)
        workloads = list(map(read_workload, _listed("circuits", circuits)))
        # Options vary slowest, since other threads need new workers.
        rounds = [Round(workload, backends, request) for request in requests for workload in workloads]
        held = hold_rounds(rounds, self.store, labels, resume, progress)
        places = product(range(len(workloads)), range(len(backends)), range(len(requests)))
        return [held[column * len(workloads) + row][index] for row, index, column in places]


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
