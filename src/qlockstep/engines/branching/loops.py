"""Tells a `while` loop that cannot end from one that only takes its time.

A loop that a branch enters gets an error, with its line if it came from text:

- within one turn, if the body writes no clbit on which the condition or a `break` depends;
- after one turn, if there is no `break`, and the condition holds for every value of the clbits that the body writes;
- after three turns, if the body only fills those clbits by measuring qubits to which it applies no gate;
- within a few rounds of a cycle, if it comes round to the same clbits and, up to a phase and rounding, the same state,
  with no random outcome on the way. The mps engine sees no cycles, and the trajectories engine only sees a condition
  that cannot change;
- at `MAX_TURNS` otherwise.
"""

from collections.abc import Hashable
from typing import Any, NamedTuple

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Break, Continue, Measure, Reset, While
from qlockstep.engines.branching.state import State
from qlockstep.errors import CircuitError, EndlessLoopError

# For all the loops of one shot together, so that nesting cannot multiply it.
MAX_TURNS = 100_000
_MAX_TRIED_CLBITS = 10
UNCHANGING = "its condition holds, and nothing in its body can change that"
ALWAYS_HOLDING = "its condition holds for every value of the clbits that its body writes"


def useful_turns(loop: While) -> int | None:
    """The number of turns after which the body can no longer end the loop, if its text alone shows one."""
    body = footprint(loop.body)
    deciding = set(loop.condition.clbits) | (body.read if Break in body.kinds else set())
    if deciding.isdisjoint(body.written):
        return 1 if Break in body.kinds else 0

    rest = footprint(tuple(instruction for instruction in loop.body if not isinstance(instruction, Measure | Reset)))
    watched = {measure.qubit for measure in body.measurements if measure.clbit in deciding}
    if Continue in body.kinds or deciding & rest.written or watched & (rest.driven | rest.reset):
        return None
    # Every turn measures or resets the same undriven qubits. Their values are fixed after one turn, the clbits hold
    # those values after two, and the third turn is the first to act on nothing else.
    return 3


def written_condition_bits(loop: While) -> tuple[int, ...] | None:
    """The condition's clbits that the body may write, if they alone decide the loop and are few enough to try."""
    body = footprint(loop.body)
    written = body.written.intersection(loop.condition.clbits)
    return None if Break in body.kinds or len(written) > _MAX_TRIED_CLBITS else tuple(written)


def holds_for_all(loop: While, clbits: tuple[int, ...], memory: int) -> bool:
    """Whether the condition holds whatever these clbits become."""
    memories = [memory]
    for clbit in clbits:
        memories += [each ^ 1 << clbit for each in memories]
    try:
        return all(map(loop.condition.evaluate, memories))
    except CircuitError:  # Such as a division by zero, for values that the run may never reach.
        return False


class LoopWatch(NamedTuple):
    """Looks for a cycle by comparing each turn with one earlier turn, which moves on at powers of two (Brent)."""

    turns: int = 0
    situation: Hashable = None
    fingerprint: tuple[float, ...] | None = None

    def after_turn(self, loop: While, situation: Hashable, state: State[Any]) -> "LoopWatch":
        """`situation` is all that decides the future apart from the state. Any random outcome changes it."""
        turns = self.turns + 1
        # A fingerprint costs a pass over the state, which loops that count or draw outcomes never pay.
        fingerprint = state.fingerprint() if situation == self.situation else None
        if fingerprint and self.fingerprint:
            distance = max(abs(now - then) for now, then in zip(fingerprint, self.fingerprint, strict=True))
            if distance**2 <= state.noise_weight:
                raise endless(loop, "it comes round to the same clbits and the same state, with no random outcome")
        if turns.bit_count() == 1 or (fingerprint and not self.fingerprint):
            return LoopWatch(turns, situation, fingerprint)
        return self._replace(turns=turns)


def endless(loop: While, cause: str) -> EndlessLoopError:
    reason = f"A while loop never ends: {cause}. Check its condition, and what its body measures."
    return EndlessLoopError(reason, loop.source, loop.line)


def too_many_turns(loop: While) -> EndlessLoopError:
    reason = f"A while loop is still running after {MAX_TURNS:,} turns in one shot, the limit. Check that it can end."
    return EndlessLoopError(reason, loop.source, loop.line)
