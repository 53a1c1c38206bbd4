"""Starts a worker process, calls it under a time and a memory limit, and ends it."""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cloudpickle
import psutil

import qlockstep
from qlockstep.bench import environments, machine
from qlockstep.bench.errors import RunError
from qlockstep.bench.records import ExecutionOptions
from qlockstep.bench.registry import Backend

# It starts the name of a worker that gives references, and no name that can be typed.
REFERENCE_MARK = "\0"
_POLL_S = 0.05
# Importing an SDK is not held to the limit on a run.
_LOADING_S = 300.0
_LOG_TAIL_BYTES = 400


class Worker:
    """Every failure raises `RunError`. After one that ends the process, `is_alive` is false."""

    def __init__(self, backend: Backend, threads: int) -> None:
        self.backend = backend
        self.environment = machine.this_machine()
        python = environments.interpreter(backend.adapter)
        is_foreign = python != sys.executable
        variables = os.environ | dict.fromkeys(machine.THREAD_VARIABLES, str(threads))
        if is_foreign:
            variables = {name: value for name, value in variables.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
        own, theirs = socket.socketpair()
        order = {
            "parent": os.getpid(),
            "socket": theirs.fileno(),
            "path": None if is_foreign else list(map(str, sys.path)),
            "lent": _lent_packages() | backend.lent if is_foreign else {},
        }
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection = Connection(own.detach())
        try:
            # In a session of its own, Ctrl-C reaches the bench alone, which then ends the whole group.
            self._process = subprocess.Popen(
                [python, "-P", str(Path(__file__).with_name("worker_boot.py")), json.dumps(order)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                env=variables,
                start_new_session=True,
            )
        except OSError as error:
            self._log.close()
            self._connection.close()
            raise RunError("unavailable", f"The interpreter {python} cannot start: {error.strerror}.") from None
        finally:
            theirs.close()
        self.is_alive, self.pid = True, self._process.pid

    def load(self) -> None:
        sdk = self.backend.adapter.sdk
        packages = environments.SDKS[sdk].packages if sdk in environments.SDKS else ()
        self.environment = self.call(ExecutionOptions(timeout_s=_LOADING_S), "load", self.backend.pickled, packages)

    def call(self, limits: ExecutionOptions, method: str, *arguments: object, runs: int = 1) -> Any:
        try:
            self._connection.send((method, arguments))
            self._wait(limits, runs)
            status, value = self._connection.recv()
        except (EOFError, OSError):
            raise self._death() from None
        if status != "ok":
            raise RunError(status, value)
        return value

    def close(self) -> None:
        if not self.is_alive:
            return
        self.is_alive = False
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._connection.close()
        self._log.close()

    def _wait(self, limits: ExecutionOptions, runs: int) -> None:
        deadline = time.monotonic() + runs * limits.timeout_s
        while not self._connection.poll(_POLL_S):
            if self._process.poll() is not None:
                raise EOFError
            if time.monotonic() > deadline:
                self.close()
                raise over_time(limits)
            # Resident memory is watched, since CUDA cannot start under a limit on the address space.
            with suppress(psutil.Error):
                if limits.memory_limit and psutil.Process(self._process.pid).memory_info().rss > limits.memory_limit:
                    self.close()
                    raise over_memory(limits)

    def _death(self) -> RunError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        code = self._process.returncode or 0
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES))
        tail = self._log.read().decode(errors="replace").strip()
        self.close()
        if code == -signal.SIGKILL:
            return RunError("out_of_memory", "The worker was killed, as the system does when memory runs out.")
        how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit code {code}"
        reason = f"The worker ended with {how}." + (f" Its last output: {tail}" if tail else "")
        return RunError("out_of_memory" if "bad_alloc" in tail else "failed", reason)


class Pool:
    """Keeps a worker for each backend through a sweep, since an SDK takes seconds to import."""

    def __init__(self) -> None:
        self._workers: dict[str, tuple[int, Worker]] = {}
        self._unavailable: dict[str, RunError] = {}

    def worker(self, backend: Backend, threads: int) -> Worker:
        name = backend.spec.name
        if name in self._unavailable:
            raise self._unavailable[name]
        if name in self._workers:
            own_threads, worker = self._workers[name]
            if own_threads == threads and worker.is_alive:
                return worker
            self.dismiss(name)
        try:
            worker = Worker(backend, threads)
            self._workers[name] = threads, worker
            worker.load()
        except RunError as error:
            self.dismiss(name)
            self._unavailable[name] = error
            raise
        return worker

    def dismiss(self, name: str) -> None:
        if name in self._workers:
            self._workers[name][1].close()
            del self._workers[name]

    def keep_only(self, names: Collection[str]) -> None:
        """Frees the memory of the other backends' workers. Those of references stay."""
        for name in self._workers.keys() - names:
            if not name.startswith(REFERENCE_MARK):
                self.dismiss(name)

    def close(self) -> None:
        for name in list(self._workers):
            self.dismiss(name)


def over_time(limits: ExecutionOptions) -> RunError:
    return RunError("timeout", f"A run took more than {limits.timeout_s:g} s. Raise the timeout to let it finish.")


def over_memory(limits: ExecutionOptions) -> RunError:
    mebibytes = (limits.memory_limit or 0) / 2**20
    return RunError("out_of_memory", f"The worker held more than the memory limit of {mebibytes:,.0f} MiB.")


def _lent_packages() -> dict[str, str]:
    return {module.__name__: str(Path(module.__file__ or "").parents[1]) for module in (qlockstep, cloudpickle)}
