"""A circuit with non-Clifford gates, on the near-Clifford engine."""

from collections.abc import Callable
from copy import copy
from typing import Self

from qlockstep.circuit.record import RecordBlock
from qlockstep.engines.frames.encoding import Encoded
from qlockstep.engines.frames.runner import Runner
from qlockstep.engines.near_clifford.reference import certain_ones
from qlockstep.engines.near_clifford.runner import ActiveRunner
from qlockstep.engines.near_clifford.tracing import Outputs, UnfitError, peak_of, trace
from qlockstep.errors import CircuitError, RequestError
from qlockstep.kernels._near_clifford import MAX_WIDTH

_WAY_OUT = "Use fewer non-Clifford gates, or fewer detectors and measurements after them."


class ActiveRunners:
    """Stands where `Runners` does. It has only the CPU to choose."""

    def __init__(
        self,
        body: RecordBlock,
        circuit: Encoded,
        detectors: bool,
        threads: int,
        require_memory: Callable[[int, str, str], None],
    ) -> None:
        try:
            traced = trace(circuit, Outputs.DETECTORS if detectors else Outputs.MEASUREMENTS)
            self.program = program = traced.compile()
            subject = f"The state of this circuit, which has {peak_of(program, body)},"
            if program.peak > MAX_WIDTH:
                raise RequestError(f"{subject} fits no machine: the limit is {MAX_WIDTH}. {_WAY_OUT}")
            require_memory(program.thread_bytes, subject, _WAY_OUT)
            reference = certain_ones(traced, program, threads) if detectors else None
        except UnfitError as error:
            raise CircuitError(f"The near_clifford engine cannot run this circuit: {error}.") from None
        self._runner = ActiveRunner(program, threads, reference)

    def choose(self, shots: int, shot_bytes: int, stored: bool = True) -> Runner:
        return self._runner

    def with_faults(self, faults: int) -> Self | None:
        """None if no shot has that many."""
        if (fixed := self.program.fixed_faults(faults)) is None:
            return None
        other = copy(self)
        other._runner = self._runner.with_faults(fixed)
        return other
