"""The gradients of a task on a density matrix. They are taken on the CPU of one process."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from qlockstep._sizes import format_bytes
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Gates
from qlockstep.circuit.open_angles import Angles
from qlockstep.circuit.rewrites import replaced
from qlockstep.engines import work
from qlockstep.engines.adjoint.generators import OwnAngles
from qlockstep.engines.adjoint.job import AdjointJob
from qlockstep.engines.density.adjoint import Cut, cuts_of, states_backwards
from qlockstep.engines.density.job import program_bytes
from qlockstep.engines.density.outputs import Means
from qlockstep.engines.density.program import Program
from qlockstep.engines.density.stages import Stage
from qlockstep.engines.interface import IDENTITY, Answers, Cost, Memory, Placement, Progress, Site, Sums, Task
from qlockstep.engines.rates import Calibration
from qlockstep.engines.tiles import budget
from qlockstep.engines.tiles.effort import Effort
from qlockstep.engines.tiles.state import CpuState
from qlockstep.errors import NotEnoughMemoryError
from qlockstep.kernels import _native

# Runs forwards that one sum's gradient is worth.
RUNS = 6
# A real map has at most two qubits.
_WIDEST_ROTATION = 2
_MULTIPLY_ADDS_PER_BLOCK = 32


class Rotations:
    """The evolution of the means, with each open gate as a real map of one angle."""

    def __init__(self, task: Task) -> None:
        self.own = own = OwnAngles(_WIDEST_ROTATION)
        body = replaced(
            task.circuit.body, lambda it: (Gates(own.rotations(it.gates)) if isinstance(it, Gates) else it,)
        )
        self.means = Means(replace(task, circuit=replace(task.circuit, body=body), used=footprint(body)))


class GradientJob(AdjointJob):
    def __init__(self, task: Task, rotations: Rotations, site: Site) -> None:
        super().__init__(task, site)
        self._own, self._means = rotations.own, rotations.means
        self._program = Program(self._means.layout, site.single)
        self._state_bytes = (8 if site.single else 16) << self._program.qubits

    def memory(self, backend: str) -> Memory | None:
        if backend != "cpu":
            return None
        scratch = budget.scratch_bytes(self._state_bytes, self.task.used.widest_evolution)
        workspace = _native.workspace_bytes(min(self._program.qubits, _native.MAX_QUBITS), self.site.threads)
        answers = self._means.answers_bytes(self.site.single) + self.slopes_bytes
        return Memory(2 * self._state_bytes + scratch, answers, workspace + 2 * program_bytes(self.task))

    def shortage(self, backend: str, available: int) -> NotEnoughMemoryError:
        needed = self.host_bytes(backend)
        cause = "noise" if self.task.used.is_noisy else "mid-circuit measurements, resets and control flow"
        ways_out = ["use single precision"] * (not self.site.single and needed - self._state_bytes <= available)
        ways_out += ["use more memory" if self.site.memory_limit is None else "raise memory_limit"]
        message = (
            f"The gradients need {format_bytes(needed)}, for two density matrices as large as that of "
            f"{(self._program.qubits + 1) // 2:,} qubits, but may use {format_bytes(available)}. To run it, "
            f"{', or '.join(ways_out)}, or have the engine 'dense' take the circuit without {cause}."
        )
        return NotEnoughMemoryError(message, needed, available)

    def cost(self) -> Cost:
        return Cost(int(self._effort.passes), self._effort.multiply_adds)

    def seconds(self, backend: str, calibration: Calibration) -> float:
        return self._effort.seconds(calibration, backend, self.site.single, self._program.qubits, self.site.threads)

    def add_slopes(
        self, angles: Angles, sums: Sums, where: Placement, progress: Progress, by_slot: NDArray[np.float64]
    ) -> Sequence[float]:
        cuts, site, answers = self._cuts, self.site, Answers()
        program = self._program.with_angles(self._own.values(angles))
        zero = partial(CpuState.zero, program.qubits, program.qubits, site.single, site.simd, where.threads)
        spare = budget.spare_states(self._state_bytes, self.host_bytes("cpu"), where.memory_limit) if sums.size else 0
        done, total = 0, len(cuts) * max(sums.size, 1)

        def report(_: float) -> None:
            if progress:
                progress(done / total)

        def run(state: CpuState, stages: list[Stage]) -> None:
            for compiled in program.compiled(stages):
                state.run(compiled, report)

        def go_back(row: int, products: list[int], weights: list[float]) -> None:
            nonlocal done
            states = states_backwards(len(cuts), zero, lambda state, at: run(state, cuts[at].forward), spare)
            image = self._image(zero(), products, weights)
            for cut in reversed(cuts):
                state = next(states)
                if not answers.means:
                    self._means.read(state, answers, site, 0, where.threads)
                if not products:
                    break
                if cut.terms:
                    masks = [(term.x, term.z, *guard) for term, guard in zip(cut.terms, cut.guards, strict=True)]
                    slopes = _native.rotation_slopes(image.amplitudes, state.amplitudes, masks, where.threads)
                    np.add.at(by_slot[row], [it.slot for it in cut.terms], slopes * [it.weight for it in cut.terms])
                del state  # The next must not be allocated beside it.
                run(image, cut.backward)
                done += 1
                report(0.0)

        for row, (products, weights) in enumerate(sums.rows() if sums.size else [([], [])]):
            go_back(row, products, weights)
        return answers.means

    @cached_property
    def _cuts(self) -> list[Cut]:
        return cuts_of(self._means.layout, self._own)

    @cached_property
    def _effort(self) -> Effort:
        """Without compiling, so that it holds for all angles, and with a copy of the state at each cut."""
        rows, size, cuts = self.task.gradient_rows, work.two_to(self._program.qubits), self._cuts
        passes = 2 * len(cuts) * (1 + self._program.qubits // 13) * rows
        return Effort(
            states=2 * rows,
            calls=4 * len(cuts) * rows,
            passes=passes,
            allocated=(len(cuts) + 1) * size * rows,
            moved=passes * size,
            multiply_adds=_MULTIPLY_ADDS_PER_BLOCK * self._means.layout.numbers_met * rows,
            swept=sum(len(cut.terms) for cut in cuts) * size * rows,
            gates=2 * self.task.used.gates,
        )

    def _image(self, state: CpuState, products: list[int], weights: list[float]) -> CpuState:
        """The identity has no entry of its own, and no slope."""
        entries, indices = state.amplitudes.view(state.amplitudes.real.dtype), self._means.indices
        entries[0] = 0
        for product, weight in zip(products, weights, strict=True):
            if self.task.products[product] != IDENTITY:
                entries[indices[product]] += weight
        return state
