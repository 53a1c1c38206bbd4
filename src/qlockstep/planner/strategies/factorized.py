"""The strategy that serves independent parts of a circuit one after another, and multiplies their answers."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.model import Block, Circuit
from qlockstep.engines import work
from qlockstep.engines.interface import IDENTITY, Product, Task
from qlockstep.engines.keys import keys_bytes, most_keys
from qlockstep.planner.strategies.cutting import CutAndRecombine
from qlockstep.planner.strategies.direct import Direct, Part

# Each has a `name`, its `work`, the `joining_work` in that, and `parts`, which run in their order.
Strategy: TypeAlias = "Direct | CutAndRecombine | Factorized"

# While shots are paired: the shuffled outcomes of one region and the sort's indices, and copies of rows and keys.
_BYTES_PER_PAIRED_SHOT = 32
_COPIES_OF_WORDS = 4
_COPIES_OF_KEYS = 3

# Which task, and which of its products.
Factor = tuple[int, int]


@dataclass
class Factorized:
    """`strategies` serve `tasks`. The mean of each product of `whole` is the product of its `factors`."""

    whole: Task
    tasks: Sequence[Task]
    strategies: Sequence[Strategy]
    factors: Sequence[Sequence[Factor]]
    joining_work: float = field(init=False)
    work: float = field(init=False)

    def __post_init__(self) -> None:
        own = work.SHOT * self.whole.shots * len(self.tasks)
        if self.whole.statevector:
            own += work.JOIN * work.two_to(len(self.whole.used.driven))
        self.joining_work = own + math.fsum(strategy.joining_work for strategy in self.strategies)
        self.work = own + math.fsum(strategy.work for strategy in self.strategies)

    @property
    def name(self) -> str:
        """Leaving out what no answer depends on can bring a job down to one state."""
        names = [strategy.name for strategy in self.strategies]
        if CutAndRecombine.name in names:
            return CutAndRecombine.name
        return "factorized" if len(names) > 1 or "factorized" in names else Direct.name

    def parts(self) -> Iterator[Part]:
        counts = self._counts_bytes()
        for index, strategy in enumerate(self.strategies):
            for part in strategy.parts():
                held_bytes, held_amplitudes = part.held_bytes + counts, part.held_amplitudes
                if index and self.whole.statevector:
                    # The whole statevector, and this part's state in double precision.
                    held_amplitudes += 1 << self.whole.circuit.num_qubits
                    held_bytes += 16 << len(part.region.task.used.driven)
                yield part._replace(held_bytes=held_bytes, held_amplitudes=held_amplitudes)

    def _counts_bytes(self) -> int:
        whole, shots = self.whole, self.whole.shots
        if not shots:
            return 0
        keys = [most_keys(task.used, task.shots) for task in self.tasks]
        kept = sum(keys_bytes(task.circuit.key_groups, most) for task, most in zip(self.tasks, keys, strict=True))
        joint_keys = most_keys(whole.used, shots)
        width = sum(len(group) + 1 for group in whole.circuit.key_groups)
        pairing = _pairing_bytes(width, joint_keys, shots if sum(most > 1 for most in keys) > 1 else joint_keys)
        return kept + pairing + keys_bytes(whole.circuit.key_groups, joint_keys)


def _pairing_bytes(width: int, keys: int, shots: int) -> int:
    """A bound on what pairing shots needs beside its input and its result, for keys of `width` characters."""
    # A shot is a row of words, and any two in a row hold more than one word's worth of bits.
    words = 2 * width // 63 + 1
    return shots * (_BYTES_PER_PAIRED_SHOT + _COPIES_OF_WORDS * 8 * words) + _COPIES_OF_KEYS * keys * width


def by_groups(whole: Task, bodies: Sequence[Block], serve: Callable[[Task], Strategy]) -> Factorized:
    """Takes the bodies of groups that never interact. A group on which no answer depends is not run."""
    groups = [(body, footprint(body)) for body in bodies]
    if whole.statevector:
        # The first state is computed where the statevector will be. The others then join it, the small ones early.
        groups.sort(key=lambda group: len(group[1].driven))
        groups.insert(0, groups.pop())
    products, factors = _restricted(whole.products, [used.driven for _, used in groups])
    shown = {clbit for group in whole.circuit.key_groups for clbit in group} if whole.shots else set()
    needs_all = whole.statevector or not (whole.shots or whole.products)

    tasks: list[Task] = []
    task_of = {}
    for index, (body, used) in enumerate(groups):
        clbits = tuple(sorted(used.written & shown, reverse=True))
        # A loop that never ends is reported, whatever depends on it.
        shots = whole.shots if clbits or used.has_while else 0
        own = products[index] or [IDENTITY] * (used.has_while and bool(whole.products))
        if shots or own or needs_all:
            task_of[index] = len(tasks)
            circuit = Circuit(whole.circuit.num_qubits, (clbits,), body)
            tasks.append(Task(circuit, used, shots, own, whole.statevector, trajectories=whole.trajectories))
            tasks[-1].gradient_rows, tasks[-1].cuts = whole.gradient_rows_of(body, own), whole.cuts
    renumbered = [[(task_of[group], place) for group, place in own] for own in factors]
    return Factorized(whole, tasks, list(map(serve, tasks)), renumbered)


def _restricted(products: Sequence[Product], groups: list[set[int]]) -> tuple[list[list[Product]], list[list[Factor]]]:
    """The distinct parts of the products that lie on each group, and for each product where its parts are."""
    places: list[dict[Product, int]] = [{} for _ in groups]
    group_of = {qubit: index for index, qubits in enumerate(groups) for qubit in qubits}
    masks: dict[int, int] = {}
    factors: list[list[Factor]] = []
    for x, z in products:
        factors.append([])
        rest = x | z
        while rest:
            group = group_of[rest.bit_length() - 1]
            if group not in masks:
                masks[group] = sum(1 << qubit for qubit in groups[group])
            mask, known = masks[group], places[group]
            factors[-1].append((group, known.setdefault((x & mask, z & mask), len(known))))
            rest &= ~mask
    return [list(known) for known in places], factors
