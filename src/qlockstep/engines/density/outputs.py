"""Each kind of output has an evolution of its own, which keeps only the wires that it needs."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import chain

import numpy as np

from qlockstep.circuit.model import Measure
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.density.flattening import Flattener
from qlockstep.engines.density.operations import Narrowing, Operation
from qlockstep.engines.density.ordering import needed, reordered
from qlockstep.engines.density.placing import Layout
from qlockstep.engines.density.program import entries_at
from qlockstep.engines.interface import IDENTITY, Answers, Site, Task
from qlockstep.engines.keys import SPACE, key_columns, keys_bytes, most_keys
from qlockstep.engines.tiles.marginals import subsets
from qlockstep.engines.tiles.state import State
from qlockstep.kernels import _native

# For each outcome: its index, its entry, and their copies while they are gathered.
_BYTES_PER_OUTCOME = 64
_BYTES_PER_DRAWN_SHOT = 48
_SHOTS_PER_ROUND = 1 << 20


class Evolution(ABC):
    # Whether the host needs the whole state.
    takes_state = False

    def __init__(self, task: Task, operations: list[Operation], outputs: Sequence[int]) -> None:
        self.task, self.outputs = task, outputs
        self.layout = Layout(reordered(operations, set(outputs)), outputs)

    @abstractmethod
    def answers_bytes(self, single: bool) -> int: ...

    @abstractmethod
    def read(self, state: State, answers: Answers, site: Site, seed: int, threads: int) -> None: ...


def evolutions_for(task: Task) -> list[Evolution]:
    evolutions: list[Evolution] = [_Counts(task)] if task.shots else []
    if task.products or not (task.shots or task.wants_marginals):
        evolutions.append(Means(task))
    if task.probability_qubits:
        evolutions.append(_Probabilities(task, task.probability_qubits))
    # It comes last, since its state stays.
    return [*evolutions, _Matrix(task)] if task.density_qubits else evolutions


def _flattened(task: Task, is_measured: bool) -> Flattener:
    flat = Flattener(task.circuit.num_qubits)
    flat.block(task.circuit.body if is_measured else task.before_final_measurements())
    return flat


class _Counts(Evolution):
    def __init__(self, task: Task) -> None:
        flat = _flattened(task, is_measured=True)
        clbits = key_columns(task.circuit.key_groups)
        wires = list(dict.fromkeys(flat.clbits[clbit] for clbit in reversed(clbits) if clbit in flat.clbits))
        super().__init__(task, needed(flat.operations, wires), wires)
        self._template = "".join(" " if clbit == SPACE else "01"[flat.known >> clbit & 1] for clbit in clbits)
        place_of = {wire: place for place, wire in enumerate(wires)}
        self._columns = [(at, place_of[flat.clbits[clbit]]) for at, clbit in enumerate(clbits) if clbit in flat.clbits]

    def answers_bytes(self, single: bool) -> int:
        task = self.task
        drawing = (_BYTES_PER_OUTCOME << len(self.outputs)) + _BYTES_PER_DRAWN_SHOT * min(task.shots, _SHOTS_PER_ROUND)
        return drawing + keys_bytes(task.circuit.key_groups, most_keys(task.used, task.shots))

    def read(self, state: State, answers: Answers, site: Site, seed: int, threads: int) -> None:
        chances = entries_at(state, subsets([self.layout.places[wire][0] for wire in self.outputs]))
        roots = np.sqrt(chances.clip(0)).astype(np.complex128)
        indices, tallies = _native.sample(roots, len(roots) - 1, self.task.shots, seed, 0, threads)
        answers.counts = {}
        _native.add_counts(answers.counts, self._template, self._columns, indices, tallies)


class _Probabilities(Evolution):
    """Measures each qubit into the clbit of its place. The circuit's own use of the clbits is over by then."""

    def __init__(self, task: Task, qubits: Sequence[int]) -> None:
        flat = _flattened(task, is_measured=False)
        flat.block(tuple(map(Measure, qubits, range(len(qubits)))))
        self._width, self._places = len(qubits), [place for place in range(len(qubits)) if place in flat.clbits]
        wires = [flat.clbits[place] for place in self._places]
        super().__init__(task, needed(flat.operations, wires), wires)

    def answers_bytes(self, single: bool) -> int:
        return (_BYTES_PER_OUTCOME << len(self.outputs)) + (8 << self._width)

    def read(self, state: State, answers: Answers, site: Site, seed: int, threads: int) -> None:
        chances = entries_at(state, subsets([self.layout.places[wire][0] for wire in self.outputs]))
        if not site.crew or site.crew.is_first:
            answers.probabilities = np.zeros(1 << self._width)
            answers.probabilities[subsets(self._places)] += chances.clip(0) if self.outputs else 1


class Means(Evolution):
    """A qubit on which the products have two Paulis keeps one bit after its last gate, and with one it keeps none."""

    def __init__(self, task: Task) -> None:
        flat = _flattened(task, is_measured=False)
        self._letters = [[(q, x >> q & 1 | (z >> q & 1) << 1) for q in bits_of(x | z)] for x, z in task.products]
        uses: defaultdict[int, Counter[int]] = defaultdict(Counter)
        for (qubit, pauli), count in Counter(chain.from_iterable(self._letters)).items():
            uses[qubit][pauli] = count
        operations = needed(flat.operations, list(map(flat.qubits.__getitem__, uses)))
        # For each qubit that keeps bits, their wire, and the Pauli that each of their values stands for.
        self._kept: dict[int, tuple[int, Sequence[int]]] = {}
        products = sum(map(bool, self._letters))
        for qubit, counts in uses.items():
            wire, paulis = flat.qubits[qubit], [0] * (counts.total() < products) + sorted(counts)
            # A loop must find the weights in the state.
            if len(paulis) > 2 or task.used.has_while:
                self._kept[qubit] = wire, range(4)
            elif len(paulis) == 2:
                narrowing = Narrowing(wire, next(flat.new_wires), (paulis[0], paulis[1]))
                self._kept[qubit] = narrowing.wire, paulis
                operations.append(Operation(narrowing, narrowing[:2], (), narrowing[:2]))
            else:
                operations.append(Operation(np.outer([1.0, 0, 0, 0], np.eye(4)[paulis[0]]), (wire,), (), (wire,)))
        super().__init__(task, operations, [wire for wire, _ in self._kept.values()])

    def answers_bytes(self, single: bool) -> int:
        return _BYTES_PER_OUTCOME * len(self.task.products)

    @cached_property
    def indices(self) -> list[int]:
        """The entry of each product."""
        kept, places = self._kept, self.layout.places
        return [
            sum(kept[qubit][1].index(pauli) << places[kept[qubit][0]][0] for qubit, pauli in letters if qubit in kept)
            for letters in self._letters
        ]

    def read(self, state: State, answers: Answers, site: Site, seed: int, threads: int) -> None:
        is_identity = [product == IDENTITY for product in self.task.products]
        answers.means = np.where(is_identity, 1.0, entries_at(state, np.array(self.indices, np.int64))).tolist()


class _Matrix(Evolution):
    takes_state = True

    def __init__(self, task: Task) -> None:
        flat = _flattened(task, is_measured=False)
        wires = [flat.qubits[qubit] for qubit in task.density_qubits or ()]
        super().__init__(task, needed(flat.operations, wires), wires)
        self._order = self.layout.as_matrix(self.outputs)

    def answers_bytes(self, single: bool) -> int:
        """A matrix that fills its state takes that over."""
        return 0 if len(self._order) == self.layout.bits - 1 else (8 if single else 16) << len(self._order)

    def read(self, state: State, answers: Answers, site: Site, seed: int, threads: int) -> None:
        qubits, size = self.layout.bits - 1, 1 << len(self.outputs)
        amplitudes = state.into_statevector((1 << qubits) - 1)
        if site.crew and not site.crew.is_first:
            return
        _native.permute(amplitudes, [*self._order, *sorted(set(range(qubits)) - set(self._order))], threads)
        entries = amplitudes if amplitudes.size == size * size else amplitudes[: size * size].copy()
        # Backends may differ in the sign of a zero.
        entries += 0
        answers.density_matrix = entries.reshape(size, size)
