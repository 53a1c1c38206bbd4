"""The strategy that cuts the few gates between fragments, and recombines their expectations exactly.

Twice the projector of a link is II + XX - YY + ZZ. So the mean of a product is a sum, over one Pauli letter for each
link, of the product of the fragments' means with those letters on their ends. Each choice of letters is a cut term.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Block, Circuit
from qlockstep.engines import work
from qlockstep.engines.interface import Product, Task
from qlockstep.planner.strategies.direct import Direct, Part
from qlockstep.planner.strategies.fragments import Fragment, cut_into, link_graph
from qlockstep.planner.strategies.partition import best_partition

# Fragments are joined one at a time. No step sums over more links than this.
MAX_LINKS = 8
MAX_CUT_TERMS = 4**MAX_LINKS

_MAX_ORDERS = 16
# In work units: weighing one gate, trying one order for each qubit in it, and one cut term of one product.
_WEIGHING = 1.5e5
_ORDERING = 4e6
_TERM = 400.0
# A product on a fragment is a tuple of two integers in several lists and dictionaries, and then a mean.
_BYTES_PER_PRODUCT = 600
# Products are recombined in batches of this many cut terms, which NumPy holds a few times over.
BATCH_TERMS = 4 * MAX_CUT_TERMS
_BATCH_BYTES = 4 * 8 * BATCH_TERMS


@dataclass
class _Side:
    """A fragment, and the distinct parts of the products that lie on it. `rows` says which part each product has."""

    circuit: Circuit
    qubits: Sequence[int]
    ends: dict[int, int]
    products: list[Product]
    rows: list[int]

    @classmethod
    def of(cls, fragment: Fragment, whole: Task) -> "_Side":
        mask = sum(1 << qubit for qubit in fragment.qubits)
        places: dict[Product, int] = {}
        rows = [places.setdefault((x & mask, z & mask), len(places)) for x, z in whole.products]
        circuit = Circuit(whole.circuit.num_qubits + len(fragment.ends), (), fragment.builder.finish())
        return cls(circuit, fragment.qubits, fragment.ends, list(places), rows)

    @property
    def work(self) -> float:
        sweeps = len({x for x, _ in self.products})
        gates = footprint(self.circuit.body).gates
        return _fragment_work(len(self.qubits), len(self.ends), gates, sweeps, len(self.products))

    def with_ends(self) -> list[Product]:
        """Each product with I, X, Y and Z on each end. The last end's letter changes fastest."""
        products = self.products
        for end in self.ends.values():
            letters = ((0, 0), (1 << end, 0), (1 << end, 1 << end), (0, 1 << end))
            products = [(x | more_x, z | more_z) for x, z in products for more_x, more_z in letters]
        return products

    def task(self, products: list[Product]) -> Task:
        used = footprint(self.circuit.body)
        used.driven.update(self.qubits)
        return Task(self.circuit, used, products=products)


class CutAndRecombine:
    name = "cut_and_recombine"

    def __init__(self, whole: Task, fragments: Sequence[Fragment], serve: Callable[[Task], Direct]) -> None:
        self._serve = serve
        self.sides = [_Side.of(fragment, whole) for fragment in fragments]
        self.products = len(whole.products)
        steps = []
        open_links: set[int] = set()
        for fragment in fragments:
            steps.append(len(open_links | fragment.ends.keys()))
            open_links ^= fragment.ends.keys()
        self.widest_step = max(steps)
        self.joining_work = _TERM * self.products * math.fsum(work.two_to(2 * links) for links in steps)
        self.work = self.joining_work + math.fsum(side.work for side in self.sides)

    @property
    def is_refused(self) -> bool:
        """Asks without the letters on the ends, which are many."""
        return not all(self._serve(side.task(side.products)).engine for side in self.sides)

    def parts(self) -> Iterator[Part]:
        held = _BATCH_BYTES + sum(_BYTES_PER_PRODUCT * len(side.products) * 4 ** len(side.ends) for side in self.sides)
        for side in self.sides:
            yield Part(self._serve(side.task(side.with_ends())), held_bytes=held, links=len(side.ends))


def search_work(task: Task) -> float:
    """For the shortest search."""
    return _WEIGHING * task.used.gates + 2 * _ORDERING * len(task.used.driven)


def best_cut(whole: Task, body: Block, budget: float, serve: Callable[[Task], Direct]) -> CutAndRecombine | None:
    """`body` is the task's gates and preparations. The search takes about `budget` work units at most."""
    qubits, products = len(whole.used.driven), len(whole.products)
    sweeps = len({x for x, _ in whole.products})

    def work_of(size: int, links: int) -> float:
        # Local products spread over the fragments, and each fragment also needs the identity.
        own_sweeps, own_products = (min(count, 1 + count * size / qubits) for count in (sweeps, products))
        return _fragment_work(size, links, whole.used.gates * size / qubits, own_sweeps, own_products)

    orders = int(min(max(budget / (_ORDERING * qubits), 2), _MAX_ORDERS))
    partition = best_partition(link_graph(body, whole.used.driven), work_of, MAX_LINKS, orders)
    if len(partition) < 2:
        return None
    cut = CutAndRecombine(whole, cut_into(body, partition, whole.circuit.num_qubits), serve)
    return cut if cut.widest_step <= MAX_LINKS and not cut.is_refused else None


def _fragment_work(qubits: int, links: int, gates: float, sweeps: float, products: float) -> float:
    return work.state_work(qubits + links, gates, sweeps * work.two_to(links), products * work.two_to(2 * links))
