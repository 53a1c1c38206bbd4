"""A scheduled circuit with its compiled gates. It depends on the circuit and the request, never on the machine."""

from collections.abc import Sequence
from typing import NamedTuple

from qlockstep.circuit.model import Block
from qlockstep.dense.schedule import schedule
from qlockstep.dense.steps import MeasureQubit, PrepareQubits, ResetQubit, RunGates
from qlockstep.kernels import _native

# Conditional gates can give a run exponentially many live masks. Compiling one again gives the same bits.
_KEPT_MASKS = 16


class Work(NamedTuple):
    """The cost of applying every gate in the circuit once."""

    passes: int
    multiply_adds: float


class Program:
    def __init__(self, body: Block, active: Sequence[int], single: bool, counts_only: bool) -> None:
        """`active` lists the qubits that the state holds, ascending."""
        self.active = active
        self._single = single
        positions = {qubit: position for position, qubit in enumerate(active)}
        self._positions = [positions.get(qubit, -1) for qubit in range(active[-1] + 1 if active else 0)]
        self.steps = schedule(body, positions, counts_only)

    @property
    def may_branch(self) -> bool:
        return any(
            isinstance(step, ResetQubit) or (isinstance(step, MeasureQubit) and not step.final) for step in self.steps
        )

    def compiled(self, step: RunGates, live: int) -> _native.Program:
        programs = step.programs_by_live_mask
        if live not in programs:
            if len(programs) == _KEPT_MASKS:
                del programs[next(iter(programs))]
            programs[live] = _native.compile_gates(step.gates, self._positions, len(self.active), live, self._single)
        return programs[live]

    def work(self) -> Work:
        """Tracks live qubits as a branch does, so that a run finds most of its gates compiled."""
        live = cleared = passes = 0
        multiply_adds = 0.0
        for step in self.steps:
            if isinstance(step, RunGates):
                program = self.compiled(step, live & ~(cleared & step.qubits))
                live = program.live_after
                cleared &= ~step.qubits
                passes += program.passes
                multiply_adds += program.multiply_adds
            elif isinstance(step, PrepareQubits):
                live |= step.qubits
                cleared &= ~step.qubits
            elif isinstance(step, ResetQubit):
                cleared |= step.qubit
        return Work(passes, multiply_adds)
