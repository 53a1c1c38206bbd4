"""A scheduled circuit with its compiled gates. It depends on the circuit and the request, never on the machine."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

from qlockstep.circuit.model import Block
from qlockstep.circuit.open_angles import Angles
from qlockstep.dense.effort import Effort
from qlockstep.dense.schedule import schedule
from qlockstep.dense.steps import (
    Choose,
    MeasureQubit,
    PrepareQubits,
    RepeatLoop,
    ResetQubit,
    RunGates,
    StoreBits,
)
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


class Program:
    def __init__(
        self, body: Block, active: Sequence[int], single: bool, counts_only: bool, has_final_measurements: bool
    ) -> None:
        """`active` lists the qubits that the state holds, ascending."""
        self.active = active
        self._single = single
        positions = {qubit: position for position, qubit in enumerate(active)}
        # A list would be as long as the whole circuit is wide, in every region.
        self._positions = positions
        self.steps = schedule(body, positions, counts_only, has_final_measurements)
        self._angles: Angles | None = None
        # By the id of a run of gates, and then by live mask.
        self._compiled: dict[int, dict[int, _native.Program]] = {}

    def with_angles(self, angles: Angles) -> Self:
        """A copy with these values for its open angles. Copies share nothing that a run changes."""
        bound = copy.copy(self)
        bound._angles = angles
        bound._compiled = {} if angles.size else {step: dict(kept) for step, kept in self._compiled.items()}
        return bound

    def only_gates(self) -> _native.GateList | None:
        """The gates, if the program is one run of them and then only final measurements."""
        match [step for step in self.steps if not (isinstance(step, MeasureQubit) and step.final)]:
            case [RunGates() as step]:
                return self._gate_list(step)
        return None

    @property
    def may_branch(self) -> bool:
        return any(
            isinstance(step, ResetQubit) or (isinstance(step, MeasureQubit) and not step.final) for step in self.steps
        )

    def compiled(self, step: RunGates, live: int) -> _native.Program:
        programs = self._compiled.setdefault(id(step), {})
        if live not in programs:
            if len(programs) == _KEPT_MASKS:
                del programs[next(iter(programs))]
            programs[live] = (
                _native.compile_gates(step.gates, self._positions, len(self.active), live, self._single)
                if self._angles is None
                else self._gate_list(step).compile(self._angles, live, self._single)
            )
        return programs[live]

    def _gate_list(self, step: RunGates) -> _native.GateList:
        if step.gate_list is None:
            step.gate_list = _native.GateList(step.gates, self._positions, len(self.active))
        return step.gate_list

    def survey(self, max_branches: int) -> Survey:
        """Goes through the steps once, taking every collapse to be random and every loop to make one turn.

        It tracks live qubits as a branch does, so that a run finds most of its gates compiled.
        """
        live = cleared = measured = passes = 0
        multiply_adds, effort, branches = 0.0, Effort(), 1
        size = 1 << len(self.active)
        for step in self.steps:
            if isinstance(step, MeasureQubit):
                measured |= 0 if step.final else step.qubit & live
                continue
            if isinstance(step, ResetQubit):
                cleared |= step.qubit & live
                continue
            if isinstance(step, RunGates | PrepareQubits):
                collapsing = (measured | cleared) & step.qubits
            elif isinstance(step, Choose | RepeatLoop | StoreBits) and step.reads:
                collapsing = measured
            else:
                continue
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
            elif isinstance(step, PrepareQubits):
                live |= step.qubits
                effort.calls += branches
                effort.swept += 2 * branches * size
        return Survey(passes, multiply_adds, effort, branches)
