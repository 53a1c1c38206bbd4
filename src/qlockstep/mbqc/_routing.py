"""Brings the qubits of every CNOT onto adjacent rows, and every qubit back to its own row at the end."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial

from qlockstep.mbqc._checks import PatternError, Progress, check_size, stage
from qlockstep.mbqc._matrices import Matrix, merged
from qlockstep.mbqc._wires import CNOT_ROUNDS, ROTATION_ROUNDS, Cnot, Wires

# Qiskit's router cannot be interrupted, so it gets a piece at a time: this many CNOTs divided by the rows.
_PIECE_SIZE = 40_000
# Fixed, because Qiskit's default depends on the machine's cores.
_SABRE_TRIALS = 2
# The router counts swaps, not rounds, so it runs with several seeds, within this budget of CNOTs times rows.
_SEARCH_BUDGET = 100_000
_MAX_SEEDS = 16


class Line:
    """CNOTs on adjacent rows. Two equal ones in a row cancel, and leave None in `cnots`.

    The runs that came before a cancelled pair wait in `runs`, by row, for that row's next gate.
    """

    def __init__(self, num_rows: int) -> None:
        self.cnots: list[Cnot | None] = []
        self.runs: list[Matrix | None] = [None] * num_rows
        self.wire_on = list(range(num_rows))
        self.row_of = list(range(num_rows))
        # For each row, its CNOTs so far: the index in `cnots`, and the round in which each ends.
        self._stacks = [[(-1, 0)] for _ in range(num_rows)]

    @property
    def num_rounds(self) -> int:
        return max(stack[-1][1] for stack in self._stacks)

    def add(self, cnot: Cnot) -> None:
        """Takes a CNOT on wires that lie on adjacent rows."""
        self._add_on_rows(cnot._replace(control=self.row_of[cnot.control], target=self.row_of[cnot.target]))

    def swap_with_above(self, row: int) -> None:
        last = self._shared_last(row, row + 1)
        first, second = (last.control, last.target) if last else (row, row + 1)
        for control, target in (first, second), (second, first), (first, second):
            self._add_on_rows(Cnot(control, target))
        lower, upper = self.wire_on[row : row + 2]
        self.wire_on[row : row + 2] = upper, lower
        self.row_of[lower], self.row_of[upper] = row + 1, row

    def _shared_last(self, first: int, second: int) -> Cnot | None:
        index = self._stacks[first][-1][0]
        return self.cnots[index] if index >= 0 and index == self._stacks[second][-1][0] else None

    def _add_on_rows(self, cnot: Cnot) -> None:
        control, target = cnot.control, cnot.target
        runs = merged(self.runs[control], cnot.before_control), merged(self.runs[target], cnot.before_target)
        self.runs[control] = self.runs[target] = None
        last = self._shared_last(control, target)
        stacks = self._stacks[control], self._stacks[target]
        if last and last.control == control and runs[0] is None and runs[1] is None:
            self.runs[control], self.runs[target] = last.before_control, last.before_target
            self.cnots[stacks[0][-1][0]] = None
            for stack in stacks:
                stack.pop()
            return
        start = max(stack[-1][1] + ROTATION_ROUNDS * (run is not None) for stack, run in zip(stacks, runs, strict=True))
        check_size(len(self._stacks), start + CNOT_ROUNDS)
        for stack in stacks:
            stack.append((len(self.cnots), start + CNOT_ROUNDS))
        self.cnots.append(Cnot(control, target, *runs))


def route(wires: Wires, progress: Progress) -> Line:
    """The shortest of several routes. Qiskit's looks ahead, but does not know that the qubits must come back."""
    is_local = all(abs(cnot.control - cnot.target) == 1 for cnot in wires.cnots)
    num_rows = len(wires.wire_of)
    # Setting the router up costs about as much as one CNOT for each row.
    cost = (len(wires.cnots) + num_rows) * num_rows
    num_seeds = 0 if is_local else min(_SEARCH_BUDGET // cost + 1, _MAX_SEEDS)
    routers: list[Callable[[Line, list[Cnot], Progress], None]] = [_there_and_back]
    routers += [partial(_sabre, seed) for seed in range(num_seeds)]
    lines, refusals = [], []
    for place, router in enumerate(routers):
        line = Line(num_rows)
        try:
            router(line, wires.cnots, stage(progress, place / len(routers), (place + 1) / len(routers)))
            _restore_order(line, wires.wire_of)
            lines.append(line)
        except PatternError as too_long:
            refusals.append(too_long)
    if not lines:
        raise refusals[0]
    return min(lines, key=lambda line: line.num_rounds)


def _pieces(cnots: list[Cnot], num_rows: int, progress: Progress) -> Iterator[list[Cnot]]:
    size = _PIECE_SIZE // num_rows
    for start in range(0, len(cnots), size):
        progress(start / len(cnots))
        yield cnots[start : start + size]


def _there_and_back(line: Line, cnots: list[Cnot], progress: Progress) -> None:
    for piece in _pieces(cnots, len(line.row_of), progress):
        for cnot in piece:
            lower, upper = sorted((cnot.control, cnot.target))
            middle = (lower + upper) // 2
            swaps = [*range(lower, middle), *range(upper - 1, middle, -1)]
            for row in swaps:
                line.swap_with_above(row)
            line.add(cnot)
            for row in reversed(swaps):
                line.swap_with_above(row)


def _sabre(seed: int, line: Line, cnots: list[Cnot], progress: Progress) -> None:
    """Qiskit sees bare CNOTs and only chooses the swaps, so it cannot change a matrix."""
    from qiskit import QuantumCircuit
    from qiskit.transpiler import CouplingMap
    from qiskit.transpiler.passes import SabreSwap

    num_rows = len(line.row_of)
    router = SabreSwap(CouplingMap.from_line(num_rows), heuristic="decay", seed=seed, trials=_SABRE_TRIALS)
    for piece in _pieces(cnots, num_rows, progress):
        skeleton = QuantumCircuit(num_rows)
        waiting: defaultdict[tuple[int, int], deque[Cnot]] = defaultdict(deque)
        for cnot in piece:
            skeleton.cx(line.row_of[cnot.control], line.row_of[cnot.target])
            waiting[cnot.control, cnot.target].append(cnot)
        routed = router(skeleton)
        row_of_qubit = {qubit: row for row, qubit in enumerate(routed.qubits)}
        for instruction in routed.data:
            first, second = (row_of_qubit[qubit] for qubit in instruction.qubits)
            if instruction.name == "swap":
                line.swap_with_above(min(first, second))
            else:
                line.add(waiting[line.wire_on[first], line.wire_on[second]].popleft())


def _restore_order(line: Line, wire_of: list[int]) -> None:
    """An odd-even transposition sort, which takes at most one layer of swaps for each row."""
    home = {wire: row for row, wire in enumerate(wire_of)}
    while line.wire_on != wire_of:
        for row in [*range(0, len(home) - 1, 2), *range(1, len(home) - 1, 2)]:
            if home[line.wire_on[row]] > home[line.wire_on[row + 1]]:
                line.swap_with_above(row)
