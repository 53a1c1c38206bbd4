"""The classical side of one path through a circuit."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from qlockstep.circuit.model import Store, While
from qlockstep.engines.branching.loops import LoopWatch


@dataclass(slots=True)
class Branch:
    """Measurements and resets are only noted here. The state collapses when a later step depends on the outcome."""

    next_step: int = 0
    memory: int = 0
    # For each clbit that awaits an outcome, the mask of its qubit. These clbits are 0 in `memory`.
    pending: dict[int, int] = field(default_factory=dict)
    # Qubits that may be 1 in the state.
    live: int = 0
    # Qubits that owe a collapse, even if their clbit has been overwritten; those of them that a measurement other
    # than a final one has dephased; and those of them that then go to 0.
    deferred: int = 0
    dephased: int = 0
    cleared: int = 0
    collapses: int = 0
    # Keys the next random numbers.
    place: int = 0
    turns: int = 0
    loops: dict[While, LoopWatch] = field(default_factory=dict)

    def copy(self) -> "Branch":
        return replace(self, pending=self.pending.copy(), loops=self.loops.copy())

    def measure(self, qubit: int, clbit: int, final: bool) -> None:
        self.memory &= ~(1 << clbit)
        if qubit & self.live & ~self.cleared:
            self.pending[clbit] = qubit
            self.deferred |= qubit
            if not final:
                self.dephased |= qubit
        else:
            self.pending.pop(clbit, None)

    def reset(self, qubit: int) -> None:
        self.deferred |= qubit & self.live
        self.cleared |= qubit & self.live

    def store(self, store: Store) -> None:
        value = store.value.evaluate(self.memory)
        for place, clbit in enumerate(store.clbits):
            self.pending.pop(clbit, None)
            self.memory = self.memory & ~(1 << clbit) | (value >> place & 1) << clbit

    def qubits_awaited_by(self, clbits: Iterable[int]) -> int:
        qubits = 0
        for clbit in clbits:
            qubits |= self.pending.get(clbit, 0)
        return qubits

    def record_outcome(self, qubit: int, outcome: int) -> None:
        for clbit in [clbit for clbit, source in self.pending.items() if source == qubit]:
            del self.pending[clbit]
            self.memory |= outcome << clbit
        self.live &= ~(qubit & self.cleared)
        self.deferred &= ~qubit
        self.dephased &= ~qubit
        self.cleared &= ~qubit
        self.collapses += 1

    def situation(self) -> Hashable:
        return self.place, self.memory, frozenset(self.pending.items()), self.deferred, self.cleared
