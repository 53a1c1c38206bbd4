"""Reads a Stim circuit, and checks what Stim's parser leaves to its simulators."""

from array import array
from collections.abc import Iterator
from itertools import chain
from textwrap import shorten
from typing import Any

import numpy as np
import stim

from qlockstep.circuit.limits import MAX_OBSERVABLES, MAX_REPEATED_OPERATIONS, check_nesting
from qlockstep.circuit.stabilizer import (
    CONSTANT,
    JOINS_NEXT,
    PAULI_BITS,
    PAULI_SHIFT,
    RECORD,
    VALUE_MASK,
    Action,
    StabilizerCircuit,
)
from qlockstep.circuit.stim_gates import ANNOTATIONS, CLASSICAL_PLACES, meaning_of
from qlockstep.circuit.stim_text import load_stim
from qlockstep.errors import CircuitError

_MEASURING = (Action.MEASURE, Action.MEASURE_AND_RESET, Action.PAD, Action.HERALDED_NOISE)
_HERMITIAN = (Action.MEASURE, Action.PRODUCT_PHASE)


def read_stim(source: Any) -> StabilizerCircuit:
    """Reads a stim.Circuit, a path, text or a binary stream."""
    circuit, name = load_stim(source)
    circuit = circuit.without_tags()
    reader = _Reader()
    try:
        # Printed targets are much quicker to read than Stim's objects for them.
        reader.read_block(circuit, iter(str(circuit).split("\n")), 0)
    except CircuitError as error:
        raise CircuitError(error.reason, name) from None
    targets = np.array(reader.targets, np.uint32)
    is_qubit = targets < CONSTANT
    qubits, places = np.unique(targets[is_qubit] & VALUE_MASK, return_inverse=True)
    targets[is_qubit] = targets[is_qubit] & ~np.uint32(VALUE_MASK) | places.astype(np.uint32)
    return StabilizerCircuit(
        np.array(reader.instructions, np.uint64).reshape(-1, 5),
        targets,
        np.array(reader.arguments, np.float64),
        qubits.astype(np.uint32),
        reader.tally["measurements"],
        reader.tally["detectors"],
        reader.observables,
        reader.tally["operations"],
        reader.tally["measurements"] + reader.tally["resets"],
        circuit,
    )


class _Targets(dict[str, int]):
    """The code of each target, by its text."""

    def __missing__(self, text: str) -> int:
        bare = text.removeprefix("!")
        if bare.startswith("rec"):
            code = RECORD | int(bare[len("rec[-") : -1])
            if code == RECORD:
                raise CircuitError("rec[-0] is no measurement. The latest is rec[-1].")
        elif bare.startswith("sweep"):
            code = CONSTANT
        elif bare[0] in PAULI_BITS:
            code = PAULI_BITS[bare[0]] << PAULI_SHIFT | int(bare[1:])
        else:
            code = int(bare)
        self[text] = code
        return code


class _Products(dict[str, tuple[int, ...]]):
    """The codes of each product of Paulis, by its text."""

    def __init__(self, targets: _Targets) -> None:
        self._targets = targets

    def __missing__(self, text: str) -> tuple[int, ...]:
        factors = [self._targets[factor] for factor in text.split("*")]
        so_far: dict[int, int] = {}
        is_imaginary = False
        for factor in factors:
            earlier, pauli = so_far.get(factor & VALUE_MASK, 0), factor >> PAULI_SHIFT
            is_imaginary ^= earlier not in (0, pauli)
            so_far[factor & VALUE_MASK] = earlier ^ pauli
        if is_imaginary:
            raise CircuitError(f"the product {text:.60} is not Hermitian. Name each qubit in it once.")
        self[text] = (*(factor | JOINS_NEXT for factor in factors[:-1]), factors[-1])
        return self[text]


class _Reader:
    def __init__(self) -> None:
        self.instructions = array("Q")
        self.targets = array("I")
        self.arguments = array("d")
        self.tally = {"measurements": 0, "resets": 0, "detectors": 0, "operations": 0}
        self.observables = 0
        self._targets = _Targets()
        self._products = _Products(self._targets)

    def read_block(self, circuit: stim.Circuit, lines: Iterator[str], depth: int) -> None:
        check_nesting(depth)
        for index, line in zip(range(len(circuit)), lines, strict=False):
            line = line.lstrip()
            name, has_arguments, rest = line.partition("(")
            if has_arguments:
                rest = rest.partition(")")[2]
            else:
                name, _, rest = line.partition(" ")
            if name == "REPEAT":
                self._read_loop(circuit[index], lines, depth)
            elif name not in ANNOTATIONS:
                # Stim prints only six digits of an argument.
                instruction = circuit[index] if has_arguments and name != "DETECTOR" else None
                try:
                    self._read_instruction(name, instruction.gate_args_copy() if instruction else [], rest)
                except CircuitError as error:
                    raise CircuitError(f"in `{shorten(line[:200], 60, placeholder=' ...')}`: {error}") from None

    def _read_loop(self, loop: stim.CircuitRepeatBlock, lines: Iterator[str], depth: int) -> None:
        """Only the first turn is checked: later ones have more measurements to look back on."""
        before = self.tally.copy()
        self.instructions.extend((Action.REPEAT, 0, loop.repeat_count, 0, 0))
        self.read_block(loop.body_copy(), lines, depth + 1)
        self.instructions.extend((Action.END, 0, 0, 0, 0))
        while next(lines).strip() != "}":
            pass
        self.tally = {name: count + (self.tally[name] - count) * loop.repeat_count for name, count in before.items()}
        if self.tally["operations"] > MAX_REPEATED_OPERATIONS:
            raise CircuitError(
                f"one shot takes more than {MAX_REPEATED_OPERATIONS:,} operations, which is the limit. "
                "Use fewer repetitions."
            )

    def _read_instruction(self, name: str, arguments: list[float], text: str) -> None:
        action, width, detail, shares = meaning_of(name)
        if not width and action in _HERMITIAN:
            words = text.split()
            targets = list(chain.from_iterable(map(self._products.__getitem__, words)))
        else:
            words = text.replace("*", " ").split()
            targets = [CONSTANT] * len(words) if action == Action.PAD else list(map(self._targets.__getitem__, words))

        highest = max(targets, default=0)
        if highest >= RECORD and highest - RECORD > self.tally["measurements"]:
            raise CircuitError(
                f"rec[-{highest - RECORD}] looks back before the first measurement; "
                f"the record holds {self.tally['measurements']:,} here."
            )
        if highest >= CONSTANT and action == Action.CLIFFORD:
            _check_controls(name, targets)

        operations = len(words) // (width or 1) if width or action in _HERMITIAN else 1
        self.tally["operations"] += operations
        if action in _MEASURING:
            self.tally["measurements"] += operations
        elif action == Action.RESET:
            self.tally["resets"] += operations
        elif action == Action.DETECTOR:
            self.tally["detectors"] += 1
        elif action == Action.OBSERVABLE:
            if arguments[0] >= MAX_OBSERVABLES:
                raise CircuitError(f"the index of an observable must be below {MAX_OBSERVABLES:,}.")
            detail = int(arguments.pop())
            self.observables = max(self.observables, detail + 1)
        if shares is not None:
            arguments = [arguments[0] * share for share in shares]
        self.instructions.extend((action, width, detail, len(targets), len(arguments)))
        self.targets.extend(targets)
        self.arguments.extend(arguments)


def _check_controls(name: str, targets: list[int]) -> None:
    for place in {0, 1}.difference(CLASSICAL_PLACES.get(name, ())):
        if max(targets[place::2]) >= CONSTANT:
            raise CircuitError("a record or a sweep bit can control a gate, but cannot be its target.")
