"""Splits a circuit into batches of operations that share no memory."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import stim

from qlockstep.circuit.clifford import translate
from qlockstep.circuit.limits import MAX_GATES
from qlockstep.circuit.record import Repeat, size_of
from qlockstep.errors import CircuitError, RequestError
from qlockstep.frames._sampler import StimSource
from qlockstep.readers.stim.instructions import ANNOTATIONS
from qlockstep.readers.stim.reader import read_stim
from qlockstep.readers.stim.text import load_stim

_WORD_BITS = (1, 8, 16, 32, 64)


class _Operation(NamedTuple):
    """`memory` holds columns as numbers, and the flag of correlated errors and each observable under a name."""

    instruction: stim.CircuitInstruction
    memory: tuple[Hashable, ...]
    lookbacks: tuple[int, ...]
    measures: bool
    is_detector: bool


def partition_circuit(circuit: StimSource, word_bits: int = 1) -> list[list[stim.CircuitInstruction]]:
    """Splits a circuit into the fewest batches of single operations, no two of which in a batch share memory.

    Running the batches in order equals running the circuit. Loops are unrolled, look-backs are counted from an
    operation's new place, and `TICK` and the coordinate annotations are left out. A detector keeps its coordinates as
    written, without their shifts. At most 10,000,000 operations are listed.

    An operation goes into the batch after the last that touched any of its columns, which takes linear time. Records
    are memory too: feedback, detectors and `ELSE_CORRELATED_ERROR` wait for what they read, and measurements and
    detectors keep their order.

    Args:
        circuit: A `stim.Circuit`, or Stim's language as a path, as text or in a binary stream.
        word_bits: How many qubits share a word: 1, 8, 16, 32 or 64. Qubit q is in column `q // word_bits`.

    >>> [list(map(str, batch)) for batch in partition_circuit("H 0 1 \\n CX 0 2 \\n S 3")]
    [['H 0', 'H 1', 'S 3'], ['CX 0 2']]
    """
    if isinstance(word_bits, bool) or not isinstance(word_bits, int | np.integer) or word_bits not in _WORD_BITS:
        raise RequestError(f"word_bits must be 1, 8, 16, 32 or 64, not {word_bits!r}.")
    return _partition(circuit, int(word_bits))


def _partition(source: Any, word_bits: int) -> list[list[stim.CircuitInstruction]]:
    """Each operation goes into the earliest batch that it may, which gives the fewest batches."""
    original, name = load_stim(source)
    if size_of(Repeat(1, translate(read_stim(original, tags="stim")).body))[0] > MAX_GATES:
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
    name, gate = instruction.name, stim.gate_data(instruction.name)
    width = 1 if name == "MPAD" else gate.is_single_qubit_gate + 2 * gate.is_two_qubit_gate
    measures = instruction.num_measurements > 0
    shared: tuple[Hashable, ...] = ()
    if name in ("E", "ELSE_CORRELATED_ERROR"):
        shared = ("flag",)
    elif name == "OBSERVABLE_INCLUDE":
        shared = (("observable", instruction.gate_args_copy()[0]),)

    targets = instruction.targets_copy()
    groups: Iterable[list[stim.GateTarget]]
    if width:
        groups = (targets[first : first + width] for first in range(0, len(targets), width))
    elif name in ("MPP", "SPP", "SPP_DAG"):
        groups = _products(targets)
    else:
        groups = [targets]
    for group in groups:
        qubits = () if name == "MPAD" else (target.qubit_value for target in group)
        columns = (qubit // word_bits for qubit in qubits if qubit is not None)
        lookbacks = tuple(target.value for target in group if target.is_measurement_record_target)
        single = _with_targets(instruction, group)
        yield _Operation(single, (*columns, *shared), lookbacks, measures, name == "DETECTOR")


def _products(targets: list[stim.GateTarget]) -> Iterator[list[stim.GateTarget]]:
    first = 0
    for end in range(1, len(targets) + 1):
        if not any(target.is_combiner for target in targets[end - 1 : end + 1]):
            yield targets[first:end]
            first = end


def _with_targets(model: stim.CircuitInstruction, targets: list[stim.GateTarget]) -> stim.CircuitInstruction:
    return stim.CircuitInstruction(model.name, targets, model.gate_args_copy(), tag=model.tag)
