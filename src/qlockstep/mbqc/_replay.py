"""Drives a controller with given outcomes."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qlockstep.mbqc._arrays import Bits, Words, words_of
from qlockstep.mbqc._checks import (
    PatternError,
    Progress,
    checked_bit,
    checked_list,
    checked_progress,
    checked_round,
    invalid,
    report_round,
)
from qlockstep.mbqc._controller import CYCLES_PER_ROUND, Controller
from qlockstep.mbqc._icarus import run_verilog
from qlockstep.mbqc._packing import Packing
from qlockstep.mbqc._pattern import MBQCPattern, checked_pattern
from qlockstep.mbqc._result import MBQCExecutionResult

Outcomes: TypeAlias = Sequence[Sequence[int]] | NDArray[Any]
ControllerName: TypeAlias = Literal["model", "rtl"]


def replay(
    pattern: MBQCPattern, outcomes: Outcomes, *, controller: ControllerName = "model", progress: Progress | None = None
) -> MBQCExecutionResult:
    """Feeds `outcomes[r][q]` to the controller and returns its trace. Needs no angles and no quantum state.

    Args:
        controller: "model", or "rtl" for the Verilog controller under Icarus Verilog.
        progress: Called now and then with the share that is done, and with 1.0 at the end.

    Raises:
        QlockstepError: The outcomes do not fit the pattern, or Icarus Verilog is missing.
    """
    report = checked_progress(progress)
    controller = checked_controller(controller)
    bits = _checked_outcomes(outcomes, checked_pattern(pattern))
    result = trace_of(pattern, words_of(pattern), bits, controller, report)
    report(1.0)
    return result


def checked_controller(controller: ControllerName) -> ControllerName:
    if controller not in ("model", "rtl"):
        raise invalid("controller", "'model' or 'rtl'", controller)
    return controller


def trace_of(
    pattern: MBQCPattern, words: Words, outcomes: Bits, controller: ControllerName, progress: Progress
) -> MBQCExecutionResult:
    if controller == "rtl":
        return run_verilog(pattern, tuple(map(tuple, outcomes.tolist())), progress)
    return _run_model(words, outcomes, progress)


def _checked_outcomes(outcomes: object, pattern: MBQCPattern) -> Bits:
    rounds = checked_list("outcomes", outcomes)
    if len(rounds) != len(pattern.rounds):
        raise PatternError(
            f"outcomes has length {len(rounds):,}, but the pattern has {len(pattern.rounds):,} rounds. "
            "Give outcomes[round][row]."
        )
    table = bytes(
        bit if type(bit) is int and 0 <= bit <= 1 else checked_bit(f"outcomes[{index}][{row}]", bit)
        for index, bits in enumerate(rounds)
        for row, bit in enumerate(checked_round(f"outcomes[{index}]", bits, pattern.num_logical_qubits))
    )
    return np.frombuffer(table, np.uint8).reshape(len(rounds), -1)


def _run_model(words: Words, outcomes: Bits, progress: Progress) -> MBQCExecutionResult:
    num_rounds, num_rows = words.shape
    packing = Packing(num_rows)
    controller = Controller(packing)

    def by_row(low: int, high: int = 0) -> tuple[int, ...]:
        return tuple(packing.low_bytes(2 * high + low))

    ops, settings, stored = [], [], []
    for index, (own_words, bits) in enumerate(zip(words, outcomes, strict=True)):
        report_round(progress, index, num_rounds)
        word = packing.masks(own_words)
        controller.sample_phase(word, packing.packed(bits))
        ops.append(by_row(controller.z, controller.x))
        settings.append(by_row(controller.s))
        controller.boundary_phase(word)
        stored.append(by_row(controller.stored_z, controller.stored_x))
    return MBQCExecutionResult(
        num_logical_qubits=num_rows,
        outcomes=tuple(map(tuple, outcomes.tolist())),
        ops=tuple(ops),
        s=tuple(settings),
        stored=tuple(stored),
        final_ops=by_row(controller.z, controller.x),
        clock_cycles=CYCLES_PER_ROUND * num_rounds,
    )
