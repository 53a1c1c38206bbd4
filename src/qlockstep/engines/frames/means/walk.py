"""Takes Pauli products from the end of a circuit to its start.

Feedback makes the sign of a product depend on a result. That is kept until the walk meets the result's measurement, so
nothing branches.
"""

import math
from collections.abc import Sequence
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import record
from qlockstep.circuit.record import PauliProduct, RecordBlock, RecordInstruction
from qlockstep.engines.frames.means.damping import Damping, channel_factors, heralded_factors
from qlockstep.engines.frames.means.products import Products
from qlockstep.engines.interface import Product, Progress

_OPERATIONS_BETWEEN_REPORTS = 10_000


def means_of(
    products: Sequence[Product], body: RecordBlock, has_final_measurements: bool, progress: Progress
) -> NDArray[np.float64]:
    """Before the final measurements: those whose result no feedback reads, and whose qubits nothing changes later."""
    walk = _Walk(
        products, has_final_measurements, progress, record.size_of(record.Repeat(1, body))[0] if progress else 0
    )
    # Enough noise takes a mean below the smallest float.
    with np.errstate(under="ignore"):
        walk.block(body)
        return walk.products.signs_at_start() * walk.damping.values()


class _Walk:
    def __init__(
        self, products: Sequence[Product], has_final_measurements: bool, progress: Progress, operations: int
    ) -> None:
        self.products, self.damping = Products(products), Damping(len(products))
        self._has_final_measurements = has_final_measurements
        self._changed: set[int] = set()
        # Results are numbered from the end. For each that feedback reads, the products that it negates.
        self._readers: dict[int, int] = {}
        self._results = 0
        self._progress, self._operations = progress, operations
        self._done = self._next_report = 0

    def block(self, body: RecordBlock) -> None:
        for instruction in reversed(body):
            self._pass(instruction)
            if self._progress is not None and not isinstance(instruction, record.Repeat):
                self._done += record.size_of(instruction)[0]
                if self._done > self._next_report:
                    self._next_report = self._done + _OPERATIONS_BETWEEN_REPORTS
                    self._progress(self._done / self._operations)

    def _pass(self, it: RecordInstruction) -> None:
        products = self.products
        match it:
            case record.CliffordLayer():
                self._changed.update(it.qubits)
                products.pass_layer(it.gate, it.qubits)
            case record.PauliChannel():
                self._changed.update(it.qubits)
                masks = (part[qubit] for qubit in it.qubits for part in (products.x, products.z))
                uses = zip(*[masks] * (2 * it.width), strict=True)
                self.damping.pass_channel(channel_factors(it.width, tuple(it.probabilities)), uses)
            case record.MeasurePaulis():
                for measured in reversed(it.products):
                    self._pass_measurement(measured, it)
            case record.ResetPaulis():
                for basis in reversed(it.products):
                    products.pass_reset(self._changing(basis))
            case record.Feedback():
                negated = products.anticommuting(self._changing(it.product))
                # Sweep bits are 0.
                if not it.is_sweep_bit:
                    result = self._results + it.bit
                    self._readers[result] = self._readers.get(result, 0) ^ negated
            case record.PauliRotations():
                assert abs(it.angle) == math.pi / 2, "only a quarter turn is a Clifford gate"
                for axis in reversed(it.products):
                    products.pass_quarter_turn(self._changing(axis), is_clockwise=it.angle < 0)
            case record.HeraldedChannel():
                self._changed.update(it.qubits)
                heralded = [(products.x[own], products.z[own], self._next_readers() or 0) for own in it.qubits[::-1]]
                self.damping.pass_channel(heralded_factors(tuple(it.probabilities)), heralded)
            case record.CorrelatedError():
                negated = products.anticommuting(self._changing(it.product))
                self.damping.pass_correlated_error(negated, it.probability, it.is_else)
            case record.Repeat():
                # No limit holds the turns of a loop that does nothing.
                for _ in range(it.turns if record.size_of(it)[0] else 0):
                    self.block(it.body)
            case record.Detector() | record.ObservablePart():
                pass
            case _:
                assert_never(it)

    def _pass_measurement(self, measured: PauliProduct, layer: record.MeasurePaulis) -> None:
        readers = self._next_readers()
        if layer.resets:
            self.products.pass_reset(self._changing(measured))
        is_last = self._changed.isdisjoint(qubit for qubit, _ in measured.factors)
        if self._has_final_measurements and is_last and readers is None:
            return
        self.products.pass_measurement(self._changing(measured), readers or 0)
        if readers is not None and layer.flip_probability:
            self.damping.pass_channel((1.0, 1 - 2 * layer.flip_probability), [(readers,)])

    def _next_readers(self) -> int | None:
        """Passes a result. None if no feedback reads it."""
        self._results += 1
        return self._readers.pop(self._results, None)

    def _changing(self, product: PauliProduct) -> PauliProduct:
        self._changed.update(qubit for qubit, _ in product.factors)
        return product
