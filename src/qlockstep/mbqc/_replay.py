"""Drives a controller with given outcomes."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from qlockstep.mbqc._checks import (
    PatternError,
    Progress,
    Table,
    checked_bit,
    checked_list,
    checked_progress,
    checked_round,
    invalid,
    report_round,
)
from qlockstep.mbqc._controller import CYCLES_PER_ROUND, Controller
from qlockstep.mbqc._icarus import run_verilog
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
    if controller not in ("model", "rtl"):
        raise invalid("controller", "'model' or 'rtl'", controller)
    table = _checked_outcomes(outcomes, checked_pattern(pattern))
    result = (run_verilog if controller == "rtl" else _run_model)(pattern, table, report)
    report(1.0)
    return result


def _checked_outcomes(outcomes: object, pattern: MBQCPattern) -> Table:
    rounds = checked_list("outcomes", outcomes)
    if len(rounds) != len(pattern.rounds):
        raise PatternError(
            f"outcomes has length {len(rounds):,}, but the pattern has {len(pattern.rounds):,} rounds. "
            "Give outcomes[round][row]."
        )
    return tuple(
        tuple(
            bit if type(bit) is int and 0 <= bit <= 1 else checked_bit(f"outcomes[{index}][{row}]", bit)
            for row, bit in enumerate(checked_round(f"outcomes[{index}]", bits, pattern.num_logical_qubits))
        )
        for index, bits in enumerate(rounds)
    )


def _run_model(pattern: MBQCPattern, outcomes: Table, progress: Progress) -> MBQCExecutionResult:
    controller = Controller(pattern.num_logical_qubits)
    ops, settings, stored = [], [], []
    for index, (cells, bits) in enumerate(zip(pattern.rounds, outcomes, strict=True)):
        report_round(progress, index, len(outcomes))
        controller.sample_phase(cells, bits)
        ops.append(_as_ops(controller.x, controller.z))
        settings.append(tuple(controller.s))
        controller.boundary_phase(cells)
        stored.append(_as_ops(controller.stored_x, controller.stored_z))
    return MBQCExecutionResult(
        num_logical_qubits=pattern.num_logical_qubits,
        outcomes=outcomes,
        ops=tuple(ops),
        s=tuple(settings),
        stored=tuple(stored),
        final_ops=_as_ops(controller.x, controller.z),
        clock_cycles=CYCLES_PER_ROUND * len(outcomes),
    )


def _as_ops(xs: list[int], zs: list[int]) -> tuple[int, ...]:
    return tuple([2 * x + z for x, z in zip(xs, zs, strict=True)])
