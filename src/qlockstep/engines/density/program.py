"""Compiles the stages of a layout, and takes a state through them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.open_angles import NO_ANGLES, Angles
from qlockstep.engines.branching.loops import MAX_TURNS, UNCHANGING, LoopWatch, endless, too_many_turns, useful_turns
from qlockstep.engines.density.placing import Layout
from qlockstep.engines.density.stages import ComplexGates, Maps, Stage, Turns
from qlockstep.engines.interface import Progress, part_of
from qlockstep.engines.tiles.marginals import subsets
from qlockstep.engines.tiles.state import State
from qlockstep.errors import RequestError
from qlockstep.kernels import _native

# A block's matrix takes 4 KiB. Compiling again gives the same bits.
KEPT_BYTES = 32 << 20
_KEPT_STEPS = KEPT_BYTES >> 12
# A loop ends once the weight that is left in it cannot change a result, or is no more than rounding and stays.
_NO_WEIGHT = 2.0**-53
_ROUNDING = {False: 1e-12, True: 1e-5}
# A change to less weight than this might not show in the state's fingerprint.
_LEAST_WATCHED = 1e-2


class Program:
    """Threads may share one. Those that race for a stage only compile it twice."""

    def __init__(self, layout: Layout, single: bool) -> None:
        self.layout, self.qubits, self._single = layout, layout.bits - 1, single
        self._angles = NO_ANGLES
        self._read: dict[Maps, _native.MapList] = {}
        self._compiled: dict[Stage, _native.Program] = {}
        self._kept_steps = 0

    def with_angles(self, angles: Angles) -> "Program":
        if not angles.size:
            return self
        other = Program(self.layout, self._single)
        other._angles, other._read = angles, self._read
        return other

    def compiled(self, stages: Sequence[Stage] | None = None) -> Iterator[_native.Program]:
        """With one turn of each loop."""
        for stage in self.layout.stages if stages is None else stages:
            yield from self.compiled(stage.body) if isinstance(stage, Turns) else [self._compile(stage)]

    def run(self, state: State, progress: Progress) -> None:
        stages = self.layout.stages
        sizes = [1 << stage.live.bit_count() if isinstance(stage, ComplexGates) else _size(stage) for stage in stages]
        turns, done, total = iter(range(MAX_TURNS)), 0, sum(sizes)
        for stage, size in zip(stages, sizes, strict=True):
            self._run(stage, state, turns, part_of(progress, done / total, (done + size) / total))
            done += size

    def _run(self, stage: Stage, state: State, turns: Iterator[int], progress: Progress) -> None:
        if not isinstance(stage, Turns):
            state.run(self._compile(stage), progress)
            return
        loop, useful, watch, earlier = stage.source, useful_turns(stage.source), LoopWatch(), math.inf
        indices = stage.running | subsets([bit for bit in range(self.layout.bits) if stage.others >> bit & 1])
        rounding = _ROUNDING[self._single]
        while (weight := math.fsum(np.abs(entries_at(state, indices)).tolist())) > _NO_WEIGHT:
            if earlier <= weight < rounding:
                break
            if watch.turns == useful and weight >= rounding:
                raise endless(loop, UNCHANGING)
            if next(turns, None) is None:
                raise too_many_turns(loop)
            # The state holds the clbits too, so it has come round if it is the same.
            watch = watch.after_turn(loop, round(weight / rounding) if weight > _LEAST_WATCHED else object(), state)
            for inner in stage.body:
                self._run(inner, state, turns, part_of(progress, 0, 0))
            if progress:
                progress(0.0)
            earlier = weight

    def _compile(self, stage: Maps | ComplexGates) -> _native.Program:
        if (program := self._compiled.get(stage)) is None:
            program = self._listed(stage).compile(self._angles, stage.live >> 1, self._single)
            if self._kept_steps + program.steps <= _KEPT_STEPS:
                self._kept_steps += program.steps
                self._compiled[stage] = program
        return program

    def _listed(self, stage: Maps | ComplexGates) -> _native.MapList | _native.GateList:
        if self.qubits >= _native.MAX_QUBITS:
            raise RequestError(f"A density matrix holds at most {_native.MAX_QUBITS // 2} qubits at once.")
        if isinstance(stage, ComplexGates):
            return _native.GateList([gate for part in stage.parts for gate in part()], range(self.qubits), self.qubits)
        if (listed := self._read.get(stage)) is None:
            gates = _native.GateList(stage.gates, stage.slots, self.layout.bits // 2)
            listed = _native.MapList(gates, stage.maps, self.qubits)
            if len(stage.maps) + sum(len(kept.maps) for kept in list(self._read)) <= _KEPT_STEPS:
                self._read[stage] = listed
        return listed


def entries_at(state: State, indices: NDArray[np.int64]) -> NDArray[np.float64]:
    amplitudes = state.amplitudes_at(indices >> 1)
    return np.where(indices & 1, amplitudes.imag, amplitudes.real).astype(np.float64)


def _size(stage: Maps | Turns) -> int:
    """A rough share of the time."""
    if isinstance(stage, Turns):
        return 1
    touched = stage.live
    for _, bits, _, _ in stage.maps:
        touched |= 1 << bits[0] | 1 << bits[-1]
    return len(stage.maps) << touched.bit_count()
