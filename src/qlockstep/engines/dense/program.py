"""A scheduled circuit with its compiled gates. It depends on the circuit and the request, never on the machine."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.engines.branching import steps as kinds
from qlockstep.engines.branching.steps import MeasureQubit, ResetQubit, RunGates, Step
from qlockstep.engines.tiles.effort import Effort
from qlockstep.kernels import _native

# Conditional gates can give a run exponentially many live masks. Compiling one again gives the same bits.
_KEPT_MASKS = 16
# One sweep weighs the outcomes, one copies the state, and each of the two sides collapses in one.
_SWEEPS_PER_FORK = 4


class Survey(NamedTuple):
    """`passes` and `multiply_adds` count every gate once. `effort` counts it once for each branch that reaches it."""

    passes: int
    multiply_adds: float
    effort: Effort
    branches: int


class Schedule:
    """What the programs for all values of the open angles share. `active` lists the state's qubits, ascending."""

    def __init__(self, steps: Sequence[Step], active: Sequence[int], single: bool) -> None:
        self.steps, self.active, self.single = steps, active, single
        # A list would be as long as the whole circuit is wide, in every region.
        self.positions = {qubit: position for position, qubit in enumerate(active)}
        self.may_branch = any(
            isinstance(step, ResetQubit) or (isinstance(step, MeasureQubit) and not step.final) for step in steps
        )
        self._gate_lists: dict[RunGates, _native.GateList] = {}

    def gate_list(self, step: RunGates) -> _native.GateList:
        if step not in self._gate_lists:
            self._gate_lists[step] = _native.GateList(step.gates, self.positions, len(self.active))
        return self._gate_lists[step]

    def only_gates(self) -> RunGates | None:
        """The gates, if the steps are one run of them and then only final measurements."""
        steps = [step for step in self.steps if not (isinstance(step, MeasureQubit) and step.final)]
        return steps[0] if len(steps) == 1 and isinstance(steps[0], RunGates) else None


class Program:
    """Threads may share one. Those that race for a run of gates only compile it twice."""

    def __init__(self, schedule: Schedule, angles: Angles = NO_ANGLES) -> None:
        self.steps, self.active, self.may_branch = schedule.steps, schedule.active, schedule.may_branch
        self.schedule, self._angles = schedule, angles
        # By live mask, the oldest first.
        self._compiled: dict[RunGates, dict[int, _native.Program]] = {}

    def with_angles(self, angles: Angles) -> "Program":
        return Program(self.schedule, angles) if angles.size else self

    def compiled(self, step: RunGates, live: int) -> _native.Program:
        programs, schedule = self._compiled.setdefault(step, {}), self.schedule
        if (program := programs.get(live)) is None:
            program = programs[live] = (
                schedule.gate_list(step).compile(self._angles, live, schedule.single)
                if self._angles.size
                else _native.compile_gates(step.gates, schedule.positions, len(self.active), live, schedule.single)
            )
            for oldest in list(programs)[:-_KEPT_MASKS]:
                programs.pop(oldest, None)
        return program

    def survey(self, max_branches: int) -> Survey:
        """Goes through the steps once, taking every collapse to be random and every loop to make one turn.

        It tracks live qubits as a branch does, so that a run finds most of its gates compiled.
        """
        live = cleared = measured = passes = 0
        multiply_adds, effort, branches = 0.0, Effort(), 1
        size = 1 << len(self.active)
        for step in self.steps:
            collapsing = 0
            match step:
                case MeasureQubit():
                    measured |= 0 if step.final else step.qubit & live
                    continue
                case RunGates() | kinds.PrepareQubits():
                    collapsing = (measured | cleared) & step.qubits
                case ResetQubit():
                    cleared |= step.qubit & live
                case kinds.Choose() | kinds.RepeatLoop() | kinds.StoreBits():
                    collapsing = measured if step.reads else 0
                case kinds.Jump() | kinds.EnterLoop():
                    pass
                case _:
                    assert_never(step)
            for _ in range(collapsing.bit_count()):
                effort.calls += _SWEEPS_PER_FORK * branches
                effort.swept += _SWEEPS_PER_FORK * branches * size
                branches = min(2 * branches, max_branches)
            live &= ~(cleared & collapsing)
            cleared &= ~collapsing
            measured &= ~collapsing
            if isinstance(step, RunGates):
                program = self.compiled(step, live)
                live = program.live_after
                passes += program.passes
                multiply_adds += program.multiply_adds
                effort.add_program(program, branches)
                effort.gates += len(step.gates)
            elif isinstance(step, kinds.PrepareQubits):
                live |= step.qubits
                effort.calls += branches
                effort.swept += 2 * branches * size
        return Survey(passes, multiply_adds, effort, branches)
