"""The adjoint method on the states of `tiles`.

One more qubit, the highest, tells the circuit's state from the observable's image of it. So one program takes both
back, and their overlap across a product P is the mean of Y on that qubit times P.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Gates, Prepare
from qlockstep.circuit.modifiers import inverse, moved
from qlockstep.circuit.open_angles import Angles, OpenAngle, is_open
from qlockstep.engines.adjoint.generators import OwnAngles
from qlockstep.engines.adjoint.strings import items_of
from qlockstep.engines.branching.expectations import on_state
from qlockstep.engines.dense.sleeping import Stretch, stretches
from qlockstep.engines.interface import IDENTITY, Progress, Sums, Task, part_of
from qlockstep.engines.tiles.state import State
from qlockstep.kernels import _native

# The halves are whole slots of the kernel that applies an observable.
LEAST_QUBITS = 3
_WIDEST_ROTATION = 5
# Compiling again gives the same bits.
_KEPT_STEPS = 1 << 16


class _Cut(NamedTuple):
    """Each of `slots` gains its weight times the mean of its product. Then `undoing` leads to the cut before."""

    undoing: _native.GateList
    gates: int
    live: int
    x_masks: list[int]
    z_masks: list[int]
    products: NDArray[np.intp]
    weights: NDArray[np.float64]
    slots: NDArray[np.intp]


class Adjoint:
    """It holds for all values of the open angles. Threads may share one.

    A state that `is_split` goes back whole, since its exchanges count on zeros where a qubit sleeps.
    """

    def __init__(self, task: Task, active: Sequence[int], single: bool, is_split: bool) -> None:
        self.qubits, self._single = max(len(active), LEAST_QUBITS) + 1, single
        self._image = 1 << self.qubits - 1
        positions, body = {qubit: place for place, qubit in enumerate(active)}, task.circuit.body
        self._products = on_state(task.products, active)
        # Nothing has touched a qubit that is prepared, so that can come first.
        self._prepared = [(list(map(positions.__getitem__, it.qubits)), it) for it in body if isinstance(it, Prepare)]
        gates = moved([gate for run in body if isinstance(run, Gates) for gate in run.gates], positions)
        self._forward, self._own = self._listed(gates), OwnAngles(_WIDEST_ROTATION)
        self._live = sum(1 << place for places, _ in self._prepared for place in places)
        items = items_of(self._own.rotations(gates), self._own)
        found = stretches(items, self.qubits - 1, self._image - 1 if is_split else self._live)
        found = list(dropwhile(lambda stretch: not stretch.terms, found))
        self.cuts = [self._cut(it if index else it._replace(gates=[])) for index, it in enumerate(found)][::-1]
        self._gates = len(gates)
        self.slots = 1 + max(it.slot for gate in filter(is_open, gates) for it in gate.values if type(it) is OpenAngle)

    def run(
        self,
        new_state: Callable[[], State],
        angles: Angles,
        sums: Sums,
        progress: Progress,
        by_slot: NDArray[np.float64],
    ) -> list[float]:
        """Returns the means. Each sum starts from zero again, since going back uses the state up."""
        forward, own_angles = self._forward.compile(angles, self._live, self._single), self._own.values(angles)
        kept: dict[int, _native.Program] = {}
        rows = [(row, terms) for row, terms in enumerate(map(self._terms, sums.rows())) if terms[0]]
        shares = iter(self._shares(len(rows), progress))
        state: State | None = self._evolved(new_state, forward, next(shares))
        assert state is not None
        means = self._means(state)
        for row, terms in rows:
            state = state or self._evolved(new_state, forward, next(shares))
            state.add_products(*terms, self.qubits - 1)
            for index, cut in enumerate(self.cuts):
                report = next(shares)
                if cut.x_masks:
                    overlaps = state.expectations_within(cut.live, cut.x_masks, cut.z_masks)
                    np.add.at(by_slot[row], cut.slots, cut.weights * overlaps[cut.products])
                if cut.gates:
                    program = kept.get(index) or cut.undoing.compile(own_angles, cut.live, self._single)
                    if len(rows) > 1 and program.steps * len(self.cuts) < _KEPT_STEPS:
                        kept[index] = program
                    state.run(program, report)
                if report:
                    report(1.0)
            state = None
        return means

    def _listed(self, gates: list[Gate]) -> _native.GateList:
        return _native.GateList(gates, range(self.qubits), self.qubits)

    def _cut(self, stretch: Stretch) -> _Cut:
        gates, terms, awake = stretch
        places: dict[tuple[int, int], int] = {}
        products = np.array([places.setdefault((x, z), len(places)) for x, z, _, _ in terms], np.intp)
        x_masks, z_masks = [x | self._image for x, _ in places], [z | self._image for _, z in places]
        weights, slots = np.array([-it.weight for it in terms]), np.array([it.slot for it in terms], np.intp)
        return _Cut(
            self._listed(inverse(gates)), len(gates), awake | self._image, x_masks, z_masks, products, weights, slots
        )

    def _terms(self, row: tuple[list[int], list[float]]) -> tuple[list[int], list[int], list[float]]:
        """Each also flips the highest qubit. The identity has no slope, and a large one would add rounding."""
        kept = [(self._products[at], weight) for at, weight in zip(*row, strict=True) if self._products[at] != IDENTITY]
        return [x | self._image for (x, _), _ in kept], [z for (_, z), _ in kept], [weight for _, weight in kept]

    def _evolved(self, new_state: Callable[[], State], forward: _native.Program, progress: Progress) -> State:
        state = new_state()
        for places, prepare in self._prepared:
            state.prepare(places, prepare.amplitudes)
        state.run(forward, progress)
        return state

    def _means(self, state: State) -> list[float]:
        values = {IDENTITY: 1.0}
        if needed := [product for product in self._products if product != IDENTITY]:
            x_masks, z_masks = zip(*needed, strict=True)
            means = state.expectations_within(self._image - 1, x_masks, z_masks)
            values.update(zip(needed, means.tolist(), strict=True))
        return list(map(values.__getitem__, self._products))

    def _shares(self, rows: int, progress: Progress) -> Iterator[Progress]:
        """For each program that runs, in order."""
        back = ((cut.gates + len(cut.x_masks)) << cut.live.bit_count() for cut in self.cuts if rows)
        sizes = [(self._gates + 1) * self._image // 2, *back]
        done, total = 0, sum(sizes) * max(rows, 1)
        for _ in range(max(rows, 1)):
            for size in sizes:
                yield part_of(progress, done / total, (done + size) / total)
                done += size
