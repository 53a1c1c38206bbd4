"""Leaves out what no output depends on, and orders the rest so that qubits end early and their bits are used again."""

from collections.abc import Collection, Sequence

import numpy as np

from qlockstep.engines.density.operations import Loop, Measuring, Operation

_DEPHASING = np.diag([1.0, 0, 1, 0])
# A smaller state takes less time than the search.
_LEAST_BITS = 16
# These keep the search linear in the circuit.
_CANDIDATES = 256
_MAX_TRACED_BITS = 1 << 30


def needed(operations: Sequence[Operation], outputs: Collection[int]) -> list[Operation]:
    """Each operation preserves the trace, so one that only changes wires that are then dropped has no effect."""
    live, kept = set(outputs), []
    for operation in reversed(operations):
        action, changed, guard, wires = operation
        if isinstance(action, Loop):
            # It stays even so, to show that it ends.
            operation = operation._replace(action=action._replace(body=needed(action.body, changed)))
        elif live.isdisjoint(changed):
            continue
        elif isinstance(action, Measuring) and action.clbit not in live:
            operation = Operation(_DEPHASING, changed[:1], guard, changed[:1] + wires[2:])
        live.update(operation.wires)
        kept.append(operation)
    return kept[::-1]


def last_uses(operations: Sequence[Operation]) -> dict[int, int]:
    return {wire: index for index, operation in enumerate(operations) for wire in operation.wires}


def reordered(operations: list[Operation], outputs: Collection[int]) -> list[Operation]:
    """Again and again, it finishes the qubit that needs the fewest further wires."""
    last, bits = last_uses(operations), _most_bits(operations, outputs)
    ends = sorted({index for wire, index in last.items() if wire >= 0 and wire not in outputs})
    if not ends or bits < _LEAST_BITS or len(last) * len(operations) > _MAX_TRACED_BITS:
        return operations
    before, needs = _traced(operations)
    order: list[int] = []
    done: set[int] = set()
    started = 0
    while ends:
        end = min(ends[:_CANDIDATES], key=lambda index: (needs[index] & ~started).bit_count())
        ends.remove(end)
        started |= needs[end]
        cone, waiting = [], [end]
        while waiting:
            if (index := waiting.pop()) not in done:
                done.add(index)
                cone.append(index)
                waiting += before[index]
        order += sorted(cone)
    order += (index for index in range(len(operations)) if index not in done)
    ordered = [operations[index] for index in order]
    return ordered if _most_bits(ordered, outputs) <= bits else operations


def _traced(operations: Sequence[Operation]) -> tuple[list[list[int]], list[int]]:
    """For each operation, those just before it, and a mask of all the wires in its past."""
    latest: dict[int, int] = {}
    before: list[list[int]] = []
    needs: list[int] = []
    for index, operation in enumerate(operations):
        own, mask = [], 0
        for wire in operation.wires:
            if wire in latest:
                own.append(latest[wire])
                mask |= needs[latest[wire]]
            else:
                mask |= 1 << len(latest)
            latest[wire] = index
        before.append(own)
        needs.append(mask)
    return before, needs


def _most_bits(operations: Sequence[Operation], outputs: Collection[int]) -> int:
    changes = np.zeros(len(operations) + 1, int)
    ends = last_uses(operations)
    for wire, from_end in last_uses(operations[::-1]).items():
        changes[-2 - from_end] += 1 + (wire >= 0)
        if wire not in outputs:
            changes[ends[wire] + 1] -= 1 + (wire >= 0)
    return int(changes.cumsum().max())
