"""Walks a Stim circuit, and checks what Stim's parser leaves to its simulators."""

import re
from collections.abc import Iterator
from textwrap import shorten
from typing import Any

import stim

from qlockstep._warnings import warn
from qlockstep.circuit.limits import MAX_REPEATED_OPERATIONS, check_nesting
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.record import (
    Detector,
    Feedback,
    ObservablePart,
    PauliRotations,
    RecordBlock,
    RecordInstruction,
    Repeat,
    size_of,
)
from qlockstep.errors import CircuitError, RequestError
from qlockstep.readers.stim.instructions import ANNOTATIONS, instructions_of
from qlockstep.readers.stim.rotations import OWN_GATE, TSIM_GATE, added_gate, with_gates_as_tags
from qlockstep.readers.stim.targets import Targets
from qlockstep.readers.stim.text import load_stim

_TAGGED = re.compile(r"(\w+)\[[^\]]*\](.*)")


def read_stim(source: Any, inline_feedback: bool = False, tags: str | None = None, rotations: bool = False) -> Circuit:
    """Reads a stim.Circuit, a path, text or a binary stream. Inlined feedback is a part of the detectors instead.

    `tags` is the caller's choice, if it has made one. Without `rotations`, the gates that Stim lacks are refused.
    """
    if not (tags is None or (isinstance(tags, str) and tags in ("stim", "tsim"))):
        raise RequestError(f"tags must be 'stim', 'tsim' or None, not {tags!r:.80}.")
    tagged, name = load_stim(source, rewritten=with_gates_as_tags)
    circuit = tagged.without_tags()
    if circuit != tagged and _has_added_gates(str(tagged), tags):
        if not rotations:
            raise CircuitError("only `run` and the samplers of measurements and detectors take such gates as T.", name)
        circuit = tagged
    try:
        # Printed targets are much quicker to read than Stim's objects for them.
        body = _Reader(iter(str(circuit).split("\n")), circuit is tagged, tags == "tsim").block(circuit, 0)
    except CircuitError as error:
        raise CircuitError(error.reason, name, error.line) from None
    if inline_feedback:
        try:
            inlined = circuit.with_inlined_feedback()
        except (ValueError, IndexError) as error:
            raise CircuitError(f"Stim cannot inline the feedback: {shorten(str(error), 300)}", name) from None
        return read_stim(inlined)
    return Circuit(circuit.num_qubits, (), body, counts_record=True)


def _has_added_gates(text: str, tags: str | None) -> bool:
    tsim = TSIM_GATE.search(text)
    if tsim and tags is None:
        warn(
            f"{tsim[1]:.60} is how tsim writes a non-Clifford gate, but here the tag means nothing, as in Stim. Give a "
            'sampler tags="tsim" (--tags tsim) to run tsim\'s gates, or tags="stim" to silence this.'
        )
    return bool(OWN_GATE.search(text) or (tsim and tags == "tsim"))


class _Reader:
    def __init__(self, lines: Iterator[str], has_tags: bool, reads_tsim: bool) -> None:
        self._lines, self._targets = lines, Targets()
        self._has_tags, self._reads_tsim = has_tags, reads_tsim
        self._operations = self._results = 0

    def block(self, circuit: stim.Circuit, depth: int) -> RecordBlock:
        check_nesting(depth)
        body: list[RecordInstruction] = []
        for index, line in zip(range(len(circuit)), self._lines, strict=False):
            line = line.lstrip()
            if self._has_tags and (tagged := _TAGGED.fullmatch(line)):
                if (added := self._added(line, tagged[2])) is not None:
                    body += map(self._checked, added)
                    continue
                line = tagged[1] + tagged[2]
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

    def _added(self, line: str, targets: str) -> list[PauliRotations] | None:
        gate = None
        try:
            gate = added_gate(line, self._reads_tsim)
            return gate.rotations(targets.split(), self._targets) if gate else None
        except CircuitError as error:
            if gate and gate.line:
                raise CircuitError(error.reason, line=gate.line) from None
            raise CircuitError(f"in `{shorten(line[:200], 60, placeholder=' ...')}`: {error}") from None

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
