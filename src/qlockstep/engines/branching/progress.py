"""Estimates the share of a walk that is done."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate

from qlockstep.engines.branching.steps import RunGates, Step

_SECONDS_BETWEEN_REPORTS = 0.05


class ProgressMeter:
    """What is left is, summed over the open branches, a branch's share of the run times the gates ahead of it."""

    def __init__(self, steps: Sequence[Step], callback: Callable[[float], None]) -> None:
        # Reading the results off a final state counts as one more gate.
        costs = [len(step.gates) if isinstance(step, RunGates) else 0 for step in steps] + [1]
        total = sum(costs)
        self._ahead = [cost / total for cost in accumulate(reversed(costs))][::-1]
        self._callback = callback
        self._left_in_waiting = [0.0]
        self._done = 0.0
        self._next_report = 0.0

    def branch_waits(self, step: int, share: float) -> None:
        self._left_in_waiting.append(self._left_in_waiting[-1] + share * self._ahead[step])

    def branch_resumes(self) -> None:
        self._left_in_waiting.pop()

    def report(self, step: int, share: float, part_of_step: float = 0.0) -> None:
        now = time.monotonic()
        if now < self._next_report:
            return
        self._next_report = now + _SECONDS_BETWEEN_REPORTS
        ahead = self._ahead[step]
        if part_of_step:
            ahead -= part_of_step * (ahead - self._ahead[step + 1])
        # Loops and replays go back in the circuit, but a bar should not.
        self._done = max(self._done, 1 - self._left_in_waiting[-1] - share * ahead)
        self._callback(self._done)
