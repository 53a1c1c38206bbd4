"""Holds a dense job against the memory that it may use."""

from qlockstep.dense import Job
from qlockstep.errors import NotEnoughMemoryError, RequestError
from qlockstep.hardware import free_memory
from qlockstep.kernels import _native
from qlockstep.planner.request import Request
from qlockstep.planner.sizes import format_bytes

# Asking the system what is free takes longer than a small circuit, and Python takes this much without asking.
_SMALL_BYTES = 8 << 20
# Waiting branches halve the load each, so more than this many would be of no use.
_MAX_SPARE_STATES = 64


def needed_bytes(job: Job, request: Request) -> int:
    """The least memory with which the job runs. Raises if that is more than it may use."""
    needed = (
        job.state_bytes
        + job.counts_bytes
        + _native.workspace_bytes(min(len(job.active), _native.MAX_QUBITS), request.threads)
    )
    if request.memory_limit is not None or job.state_bytes + job.counts_bytes > _SMALL_BYTES:
        available = request.memory_limit or free_memory()
        if needed > available:
            raise _refusal(job, request, needed, available)
    if job.allocated_qubits > _native.MAX_QUBITS:
        raise RequestError(f"A state holds at most {_native.MAX_QUBITS} qubits, not {job.allocated_qubits:,}.")
    return needed


def spare_states(job: Job, request: Request, needed: int) -> int:
    """How many copies of the state may be kept. They only save time, so they leave half of what is free to others."""
    room = _MAX_SPARE_STATES * job.state_bytes
    if room > _SMALL_BYTES:
        room = min(room, (free_memory() - needed) // 2)
    if request.memory_limit is not None:
        room = min(room, request.memory_limit - needed)
    return max(room, 0) // job.state_bytes


def allocation_failure(needed: int) -> NotEnoughMemoryError:
    message = (
        f"The system refused the memory for this job, which needs {format_bytes(needed)}. "
        "Free some memory, or use single precision, fewer qubits or fewer shots."
    )
    return NotEnoughMemoryError(message, needed, None)


def _refusal(job: Job, request: Request, needed: int, available: int) -> NotEnoughMemoryError:
    parts = [f"{format_bytes(job.state_bytes)} for {job.allocated_qubits:,} qubits in {request.precision} precision"]
    if job.counts_bytes * 100 > needed:
        parts.append(f"up to {format_bytes(job.counts_bytes)} for the counts")
    if (workspace := needed - job.state_bytes - job.counts_bytes) * 100 > needed:
        parts.append(f"{format_bytes(workspace)} of workspace")
    if request.memory_limit is None:
        have, more = f"{format_bytes(available)} is free", "set memory_limit to use more than is free"
    else:
        have, more = f"memory_limit is {format_bytes(available)}", "raise memory_limit"
    ways_out = ", or ".join([*_smaller_jobs(job, needed, available), more])
    message = f"This job needs {format_bytes(needed)} ({', '.join(parts)}), but {have}. To run it, {ways_out}."
    return NotEnoughMemoryError(message, needed, available)


def _smaller_jobs(job: Job, needed: int, available: int) -> list[str]:
    """The changes of which each makes the job fit."""
    room_for_state = available - (needed - job.state_bytes)
    amplitude_bytes = job.state_bytes >> job.allocated_qubits
    changes = []
    if not job.single and job.state_bytes // 2 <= room_for_state:
        changes.append("use single precision")
    if amplitude_bytes << len(job.active) <= room_for_state:
        changes.append(f"ask for no statevector, since only {len(job.active)} qubits are in use")
    if room_for_state >= 2 * amplitude_bytes:
        changes.append(f"use at most {(room_for_state // amplitude_bytes).bit_length() - 1} qubits")
    if needed - job.counts_bytes < available:
        changes.append("take fewer shots")
    return changes or ["use fewer qubits, shots or threads"]
