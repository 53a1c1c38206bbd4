"""Walks a Stim circuit, and checks what Stim's parser leaves to its simulators."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import stim

from qlockstep.circuit.limits import MAX_REPEATED_OPERATIONS, check_nesting
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.record import Detector, Feedback, ObservablePart, RecordBlock, RecordInstruction, Repeat, size_of
from qlockstep.errors import CircuitError
from qlockstep.readers.stim.instructions import ANNOTATIONS, instructions_of
from qlockstep.readers.stim.targets import Targets
from qlockstep.readers.stim.text import load_stim


def read_stim(source: Any, inline_feedback: bool = False) -> Circuit:
    """Reads a stim.Circuit, a path, text or a binary stream. Inlined feedback is a part of the detectors instead."""
    circuit, name = load_stim(source)
    circuit = circuit.without_tags()
    try:
        # Printed targets are much quicker to read than Stim's objects for them.
        body = _Reader(iter(str(circuit).split("\n"))).block(circuit, 0)
    except CircuitError as error:
        raise CircuitError(error.reason, name) from None
    if inline_feedback:
        try:
            inlined = circuit.with_inlined_feedback()
        except (ValueError, IndexError) as error:
            raise CircuitError(f"Stim cannot inline the feedback: {shorten(str(error), 300)}", name) from None
        return read_stim(inlined)
    return Circuit(circuit.num_qubits, (), body, counts_record=True)


class _Reader:
    def __init__(self, lines: Iterator[str]) -> None:
        self._lines, self._targets = lines, Targets()
        self._operations = self._results = 0

    def block(self, circuit: stim.Circuit, depth: int) -> RecordBlock:
        check_nesting(depth)
        body: list[RecordInstruction] = []
        for index, line in zip(range(len(circuit)), self._lines, strict=False):
            line = line.lstrip()
            name, has_arguments, rest = line.partition("(")
            if has_arguments:
                rest = rest.partition(")")[2]
            else:
                name, _, rest = line.partition(" ")
            if name == "REPEAT":
                body.append(self._loop(circuit[index], depth))
            elif name not in ANNOTATIONS:
                # Stim prints only six digits of an argument.
                arguments = circuit[index].gate_args_copy() if has_arguments and name != "DETECTOR" else []
                try:
                    body += map(self._checked, instructions_of(name, arguments, rest, self._targets))
                except CircuitError as error:
                    raise CircuitError(f"in `{shorten(line[:200], 60, placeholder=' ...')}`: {error}") from None
        return tuple(body)

    def _loop(self, loop: stim.CircuitRepeatBlock, depth: int) -> Repeat:
        """Only the first turn is checked: later ones have more measurements to look back on."""
        operations, results = self._operations, self._results
        body = self.block(loop.body_copy(), depth + 1)
        while next(self._lines).strip() != "}":
            pass
        self._operations += (self._operations - operations) * (loop.repeat_count - 1)
        self._results += (self._results - results) * (loop.repeat_count - 1)
        if self._operations > MAX_REPEATED_OPERATIONS:
            raise CircuitError(
                f"one shot takes more than {MAX_REPEATED_OPERATIONS:,} operations, which is the limit. "
                "Use fewer repetitions."
            )
        return Repeat(loop.repeat_count, body)

    def _checked(self, instruction: RecordInstruction) -> RecordInstruction:
        if isinstance(instruction, Detector | ObservablePart):
            farthest = max(instruction.lookbacks, default=0)
        else:
            farthest = instruction.bit if isinstance(instruction, Feedback) and not instruction.is_sweep_bit else 0
        if farthest > self._results:
            raise CircuitError(
                f"rec[-{farthest}] looks back before the first measurement; the record holds {self._results:,} here."
            )
        operations, results = size_of(instruction)
        self._operations += operations
        self._results += results
        return instruction
