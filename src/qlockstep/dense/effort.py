"""Counts what a run does, in the quantities that its time is proportional to."""

from dataclasses import dataclass, replace

from qlockstep.kernels import _native


@dataclass(slots=True, kw_only=True)
class Effort:
    """With seconds for one of each in place of the counts, the same fields describe a backend.

    Passes carry amplitudes through the cache (`moved`). Collapses, copies and preparations go over them in memory
    (`swept`). Expectations multiply them once for each X mask (`paired`), and add them up once for each product
    (`summed`).
    """

    # Paid once, whatever the size of the state.
    states: float = 0.0
    calls: float = 0.0
    passes: float = 0.0
    steps: float = 0.0
    # In amplitudes, and shared among threads.
    allocated: float = 0.0
    moved: float = 0.0
    multiply_adds: float = 0.0
    swept: float = 0.0
    paired: float = 0.0
    summed: float = 0.0
    downloaded: float = 0.0
    # The host's part, whatever the backend.
    gates: float = 0.0
    sampled: float = 0.0
    shots: float = 0.0
    keys: float = 0.0

    def on_slice(self, slices: int) -> "Effort":
        shared = ("allocated", "moved", "multiply_adds", "swept", "paired", "summed", "downloaded", "sampled")
        return replace(self, **{name: getattr(self, name) / slices for name in shared})

    def add_program(self, program: _native.Program, times: float) -> None:
        self.calls += times
        self.passes += times * program.passes
        self.steps += times * program.steps
        self.moved += times * program.amplitudes_moved
        self.multiply_adds += times * program.multiply_adds
