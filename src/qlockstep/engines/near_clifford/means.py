"""Exact means of Pauli products. kernels/near_clifford/means.h has the method."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qlockstep.circuit.open_angles import Angles
from qlockstep.circuit.record import ObservablePart, PauliProduct, RecordBlock
from qlockstep.circuit.wires import bits_of
from qlockstep.engines import work
from qlockstep.engines.frames.encoding import Encoded, encode
from qlockstep.engines.interface import Answers, Cost, Job, Memory, Placement, Product, Progress, Site, Task, part_of
from qlockstep.engines.near_clifford.tracing import Outputs, UnfitError, trace
from qlockstep.engines.rates import Calibration

MAX_TERM_BITS = 24
_PRODUCTS_AT_ONCE = 1024
# In work units, for one term: passing a rotation, and a fault.
_STEP = 3e3
_FAULT = 60.0
# Beside its bits: a term in a tree, and again among the new ones.
_BYTES_PER_TERM = 160


class Products:
    """The products at the end of a circuit. It raises UnfitError if their means could have too many terms."""

    def __init__(self, body: RecordBlock, products: Sequence[Product]) -> None:
        self._body, self._products = body, products
        self._starts = range(0, len(products), _PRODUCTS_AT_ONCE)
        circuit = self._encoded(0)
        first = trace(circuit, Outputs.PRODUCTS)
        self.term_bits, self.passes = first.term_bits(), len(self._starts)
        if self.term_bits > MAX_TERM_BITS:
            raise UnfitError(f"an expectation may have 2^{self.term_bits} terms, and the limit is 2^{MAX_TERM_BITS}")
        terms, columns = 1 << self.term_bits, circuit.num_rotations + circuit.num_observables
        each = work.PRODUCT + terms * (_STEP * circuit.num_rotations + _FAULT * first.faults)
        self.work = work.GATE * circuit.num_operations * self.passes + each * len(products)
        # A fault lists up to every column, and each column lists those faults.
        tables = columns * (len(circuit.qubits) + columns + 8 * first.faults)
        self.bytes = terms * (_BYTES_PER_TERM + columns) + tables + 48 * len(products)

    def means(self, progress: Progress) -> list[float]:
        means: list[float] = []
        for start in self._starts:
            circuit, count = self._encoded(start), len(self._products)
            outputs = np.arange(circuit.num_observables, dtype=np.uint32)
            report = part_of(progress, start / count, (start + len(outputs)) / count)
            traced = trace(circuit, Outputs.PRODUCTS)
            means += (traced.means(outputs, noisy=True, most_steps=math.inf, progress=report) + 0.0).tolist()
        return means

    def _encoded(self, start: int) -> Encoded:
        own = enumerate(self._products[start : start + _PRODUCTS_AT_ONCE])
        return encode((*self._body, *(ObservablePart(at, (), PauliProduct(tuple(_factors(*it)))) for at, it in own)))


class MeansJob(Job):
    """`counting` takes the shots, if there are any. The means are one thread's work on every rank."""

    def __init__(self, task: Task, products: Products, counting: Job | None, site: Site) -> None:
        super().__init__(task, site)
        self._products, self._counting = products, counting
        terms = f"near_clifford: at most {1 << products.term_bits:,} terms at once in an expectation"
        self.notes = (*(counting.notes if counting else ()), terms)
        self.ranks = counting.ranks if counting else 1

    def memory(self, backend: str) -> Memory | None:
        memory = self._counting.memory(backend) if self._counting else Memory(0)
        if memory is None or backend != "cpu":
            return None
        return memory._replace(state=memory.state + self._products.bytes)

    def cost(self) -> Cost:
        passes, amplitudes = self._counting.cost() if self._counting else (0, 0.0)
        return Cost(passes + self._products.passes, amplitudes + (len(self.task.products) << self._products.term_bits))

    def seconds(self, backend: str, calibration: Calibration) -> float:
        counting = self._counting.seconds(backend, calibration) if self._counting else 0.0
        return counting + calibration.work_seconds(self._products.work)

    def run(
        self, angle_sets: Sequence[Angles], seeds: Sequence[int], where: Placement, progress: Progress
    ) -> list[Answers]:
        means = self._products.means(part_of(progress, 0.0, 0.5 if self._counting else 1.0))
        if self._counting is None:
            return [Answers(means=means) for _ in seeds]
        counted = self._counting.run(angle_sets, seeds, where, part_of(progress, 0.5, 1.0))
        return [replace(answers, means=means) for answers in counted]


def _factors(x: int, z: int) -> Iterator[tuple[int, int]]:
    return ((qubit, x >> qubit & 1 | (z >> qubit & 1) << 1) for qubit in bits_of(x | z))
