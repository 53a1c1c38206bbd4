"""How many copies of its state a job may hold."""

from qlockstep._sizes import SMALL_BYTES
from qlockstep.hardware import find_gpu, free_memory

# Waiting branches halve the load each, so more than this many would be of no use.
MAX_SPARE_STATES = 64


def scratch_bytes(state_bytes: int, widest_evolution: int) -> int:
    """The series of an evolution holds up to two further states."""
    return 2 * state_bytes if widest_evolution else 0


def spare_states(state_bytes: int, needed: int, memory_limit: int | None) -> int:
    """How many copies of the state may be kept. They only save time, so they leave half of what is free to others."""
    room = MAX_SPARE_STATES * state_bytes
    if room > SMALL_BYTES:
        room = min(room, (free_memory() - needed) // 2)
    if memory_limit is not None:
        room = min(room, memory_limit - needed)
    return max(room, 0) // state_bytes


def spare_bytes(needed: int, memory_limit: int | None, sharers: int) -> int:
    """The same in bytes, for one of so many processes on this host."""
    room = (free_memory() // sharers - needed) // 2
    return max(room if memory_limit is None else min(room, memory_limit - needed), 0)


def spare_device_states(needed: int) -> int:
    """The same on the GPU, where `memory_limit` does not apply."""
    return min(MAX_SPARE_STATES, max(find_gpu().free_memory() - needed, 0) // 2 // needed)
