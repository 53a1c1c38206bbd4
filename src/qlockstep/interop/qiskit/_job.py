"""The job that every `run` returns."""

import uuid
from typing import Any

from qiskit.primitives import BasePrimitiveJob
from qiskit.providers import JobError, JobStatus, JobV1


def new_job_id() -> str:
    return str(uuid.uuid4())


class FinishedJob(JobV1, BasePrimitiveJob):  # type: ignore[misc]
    """The work is done on the caller's thread, where Ctrl-C stops it and no later edit of a circuit can reach it."""

    _async = False

    def __init__(self, result: Any, job_id: str, backend: Any = None) -> None:
        super().__init__(backend, job_id)
        self._result = result

    def result(self, timeout: float | None = None) -> Any:
        return self._result

    def status(self) -> Any:
        return JobStatus.DONE

    def cancel(self) -> bool:
        return False

    def submit(self) -> None:
        raise JobError("This job has run already.")
