"""What to say when not even one state fits."""

from qlockstep._sizes import format_bytes
from qlockstep.engines.dense.readings import readings_bytes
from qlockstep.engines.dense.simulation import Simulation
from qlockstep.engines.tiles.budget import scratch_bytes
from qlockstep.errors import NotEnoughMemoryError

# Past this many times the free memory, a limit is no way out.
_MOST_SWAP = 16


def state_shortage(job: Simulation, needed: int, available: int) -> NotEnoughMemoryError:
    held, precision = job.site.held_bytes, "single" if job.site.single else "double"
    parts = [f"{format_bytes(job.state_bytes)} for {job.allocated_qubits:,} qubits in {precision} precision"]
    if job.counts_bytes * 100 > needed:
        parts.append(f"up to {format_bytes(job.counts_bytes)} for the counts")
    if (readings := readings_bytes(job.task, job.site)) * 100 > needed:
        parts.append(f"{format_bytes(readings)} for the density matrix or the probabilities")
    if held * 100 > needed:
        parts.append(f"up to {format_bytes(held)} to join the regions' answers")
    if (workspace := needed - job.state_bytes - job.counts_bytes - readings - held) * 100 > needed:
        parts.append(
            f"{format_bytes(workspace)} of workspace" + " for an evolution" * bool(job.task.used.widest_evolution)
        )
    if job.site.memory_limit is None:
        have, more = f"{format_bytes(available)} is free", "set memory_limit to use more than is free"
    else:
        have, more = f"memory_limit is {format_bytes(available)}", "raise memory_limit"
    for_shots = job.counts_bytes + (held if job.task.shots and not job.task.statevector else 0)
    may_swap = job.site.memory_limit is not None or needed <= _MOST_SWAP * available
    ways_out = ", or ".join([*_smaller_jobs(job, needed, for_shots, available), *[more] * may_swap])
    message = f"This job needs {format_bytes(needed)} ({', '.join(parts)}), but {have}. To run it, {ways_out}."
    return NotEnoughMemoryError(message, needed, available)


def workspace_shortage(needed: int, available: int) -> NotEnoughMemoryError:
    message = (
        f"Even with its state on the GPU, this job needs {format_bytes(needed)} on the host, and may use "
        f"{format_bytes(available)}. To run it, free some memory or raise memory_limit."
    )
    return NotEnoughMemoryError(message, needed, available)


def _smaller_jobs(job: Simulation, needed: int, for_shots: int, available: int) -> list[str]:
    """The changes of which each makes the job fit."""
    states_bytes = job.state_bytes + scratch_bytes(job.state_bytes, job.task.used.widest_evolution)
    room_for_state = available - (needed - states_bytes)
    amplitude_bytes = states_bytes >> job.allocated_qubits
    changes = []
    if needed - readings_bytes(job.task, job.site) < available:
        changes.append(f"list fewer qubits in {'density_matrix' if job.task.density_qubits else 'probabilities'}=")
    if not job.site.single and states_bytes // 2 <= room_for_state:
        changes.append("use single precision")
    if amplitude_bytes << len(job.active) <= room_for_state:
        changes.append(f"ask for no statevector, since the largest region has only {len(job.active)} qubits")
    if room_for_state >= 2 * amplitude_bytes:
        changes.append(f"use at most {(room_for_state // amplitude_bytes).bit_length() - 1} qubits")
    if needed - for_shots < available:
        changes.append("take fewer shots")
    return changes or ["use fewer qubits, shots or threads"]
