"""How many shots a worker takes between two reports to sinter."""

_BLOCK_SHOTS = 1024  # of the samplers, and sinter's own largest batch
_BATCH_BYTES = 4 << 20
_BATCH_SECONDS = 0.5
_GROWTH = 16
# A sampler is not told `max_errors`. A batch of at most this part of the shots so far passes it by no larger a part.
_PART_OF_SHOTS = 32


class Pace:
    def __init__(self, shot_bytes: int, most_shots: int | None, most_seconds: float | None) -> None:
        by_memory = max(_BLOCK_SHOTS, _BATCH_BYTES // max(shot_bytes, 1))
        self._most_shots = min(by_memory, most_shots or by_memory)
        self._seconds = min(_BATCH_SECONDS, most_seconds or _BATCH_SECONDS)
        # Nothing is known about the decoder yet, and one shot may take it seconds.
        self._next, self._taken = 1, 0

    def shots(self, left: int) -> int:
        shots = min(self._next, self._most_shots, max(_BLOCK_SHOTS, self._taken // _PART_OF_SHOTS))
        if shots >= _BLOCK_SHOTS:
            shots -= (self._taken + shots) % _BLOCK_SHOTS
        return max(1, min(shots, left))

    def record(self, shots: int, seconds: float) -> None:
        self._taken += shots
        self._next = max(1, int(min(_GROWTH * max(shots, self._next), shots * self._seconds / max(seconds, 1e-9))))
