"""Splits a circuit into batches of operations that share no memory."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import stim

from qlockstep.circuit.from_stim import read_stim
from qlockstep.circuit.limits import MAX_GATES
from qlockstep.circuit.stabilizer import Action
from qlockstep.circuit.stim_gates import ANNOTATIONS, meaning_of
from qlockstep.circuit.stim_text import load_stim
from qlockstep.errors import CircuitError


class _Operation(NamedTuple):
    """`memory` holds columns as numbers, and the flag of correlated errors and each observable under a name."""

    instruction: stim.CircuitInstruction
    memory: tuple[Hashable, ...]
    lookbacks: tuple[int, ...]
    measures: bool
    is_detector: bool


def partition(source: Any, word_bits: int) -> list[list[stim.CircuitInstruction]]:
    """Each operation goes into the earliest batch that it may, which gives the fewest batches."""
    original, name = load_stim(source)
    if read_stim(original).num_operations > MAX_GATES:
        limit = f"the batches would list more than {MAX_GATES:,} operations, which is the limit."
        raise CircuitError(f"{limit} Partition the body of a loop instead.", name)
    batches: list[list[tuple[_Operation, list[int], int]]] = []
    free_from: dict[Hashable, int] = {}  # the first batch in which each piece of memory is not in use
    records = 0
    last_measurement = last_detector = 0
    for operation in _operations(original, word_bits):
        read = [records + lookback for lookback in operation.lookbacks]
        memory = [*operation.memory, *(("record", index) for index in read)]
        batch = max((free_from.get(piece, 0) for piece in memory), default=0)
        # A result may share a batch with the one before it, since a batch lists its operations in their order.
        if operation.measures:
            batch = last_measurement = max(batch, last_measurement)
            memory.append(("record", records))
        elif operation.is_detector:
            batch = last_detector = max(batch, last_detector)
        free_from.update(dict.fromkeys(memory, batch + 1))
        if batch == len(batches):
            batches.append([])
        batches[batch].append((operation, read, records))
        records += operation.measures
    return list(_with_new_lookbacks(batches))


def _with_new_lookbacks(
    batches: list[list[tuple[_Operation, list[int], int]]],
) -> Iterator[list[stim.CircuitInstruction]]:
    """A look-back counts from where its operation now stands."""
    records = 0
    for batch in batches:
        instructions = []
        for operation, read, records_before in batch:
            instruction = operation.instruction
            if read and records != records_before:
                lookbacks = (stim.target_rec(index - records) for index in read)
                targets = [
                    next(lookbacks) if it.is_measurement_record_target else it for it in instruction.targets_copy()
                ]
                instruction = _with_targets(instruction, targets)
            instructions.append(instruction)
            records += operation.measures
        yield instructions


def _operations(circuit: stim.Circuit, word_bits: int) -> Iterator[_Operation]:
    for item in circuit:
        if isinstance(item, stim.CircuitRepeatBlock):
            body = list(_operations(item.body_copy(), word_bits))
            for _ in range(item.repeat_count if body else 0):
                yield from body
        elif item.name not in ANNOTATIONS:
            yield from _split(item, word_bits)


def _split(instruction: stim.CircuitInstruction, word_bits: int) -> Iterator[_Operation]:
    action, width, _, _ = meaning_of(instruction.name)
    measures = instruction.num_measurements > 0
    shared: tuple[Hashable, ...] = ()
    if action in (Action.CORRELATED_ERROR, Action.ELSE_ERROR):
        shared = ("flag",)
    elif action == Action.OBSERVABLE:
        shared = (("observable", instruction.gate_args_copy()[0]),)

    targets = instruction.targets_copy()
    groups: Iterable[list[stim.GateTarget]]
    if width:
        groups = (targets[first : first + width] for first in range(0, len(targets), width))
    elif action in (Action.MEASURE, Action.PRODUCT_PHASE):
        groups = _products(targets)
    else:
        groups = [targets]
    for group in groups:
        qubits = () if action == Action.PAD else (target.qubit_value for target in group)
        columns = (qubit // word_bits for qubit in qubits if qubit is not None)
        lookbacks = tuple(target.value for target in group if target.is_measurement_record_target)
        single = _with_targets(instruction, group)
        yield _Operation(single, (*columns, *shared), lookbacks, measures, action == Action.DETECTOR)


def _products(targets: list[stim.GateTarget]) -> Iterator[list[stim.GateTarget]]:
    first = 0
    for end in range(1, len(targets) + 1):
        if not any(target.is_combiner for target in targets[end - 1 : end + 1]):
            yield targets[first:end]
            first = end


def _with_targets(model: stim.CircuitInstruction, targets: list[stim.GateTarget]) -> stim.CircuitInstruction:
    return stim.CircuitInstruction(model.name, targets, model.gate_args_copy(), tag=model.tag)
