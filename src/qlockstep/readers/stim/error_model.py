"""Reads Stim's detector error models. Loops stay loops until the caller has seen how large they are."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep.circuit.limits import MAX_MODEL_ENTRIES, MAX_OBSERVABLES, check_nesting
from qlockstep.errors import CircuitError
from qlockstep.readers.stim.text import load_stim


class Errors(NamedTuple):
    """Each error has `lengths` of the `targets`: the number of a detector, or the complement of an observable's."""

    probabilities: NDArray[np.float64]
    lengths: NDArray[np.int64]
    targets: NDArray[np.int64]


@dataclass(slots=True)
class Block:
    """The counts include every turn of a loop. Detectors are numbered from the block's start."""

    errors: int = 0
    targets: int = 0
    detectors: int = 0
    observables: int = 0
    shift: int = 0
    # Runs of errors, and loops with their turns, each with the shift before it.
    parts: list[tuple[int, "Errors | tuple[int, Block]"]] = field(default_factory=list)

    def unrolled(self) -> Errors:
        runs = [Errors(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64))]
        for shift, part in self.parts:
            turns, step, run = (
                (1, 0, part) if isinstance(part, Errors) else (part[0], part[1].shift, part[1].unrolled())
            )
            targets = run.targets + (shift + step * np.arange(turns))[:, None] * (run.targets >= 0)
            runs.append(Errors(np.tile(run.probabilities, turns), np.tile(run.lengths, turns), targets.reshape(-1)))
        return Errors(*map(np.concatenate, zip(*runs, strict=True)))


def read_error_model(source: Any) -> Block:
    """Reads a stim.DetectorErrorModel, a path, text or a binary stream."""
    model, name = load_stim(source, stim.DetectorErrorModel)
    try:
        # Stim prints every digit of a probability here, and text is much quicker to read than its objects.
        return _block(iter(str(model.without_tags()).split("\n")), _Targets(), 0)
    except CircuitError as error:
        raise CircuitError(error.reason, name) from None


class _Targets(dict[str, int]):
    def __missing__(self, word: str) -> int:
        number = self[word] = int(word[1:]) if word[0] == "D" else ~int(word[1:])
        return number


def _block(lines: Iterator[str], known: _Targets, depth: int) -> Block:
    check_nesting(depth)
    block, probabilities, lengths, targets = Block(), array("d"), array("q"), array("q")

    def end_run() -> None:
        if probabilities:
            run = Errors(np.array(probabilities), np.array(lengths), np.array(targets))
            block.parts.append((block.shift, run))
            block.errors += len(probabilities)
            block.targets += len(targets)
            if targets:
                _declare(block, int(run.targets.min()))
                _declare(block, int(run.targets.max()))
            del probabilities[:], lengths[:], targets[:]

    for line in map(str.strip, lines):
        if line.startswith("error"):
            probability, _, rest = line[len("error(") :].partition(")")
            words = rest.replace("^", "").split()
            probabilities.append(float(probability))
            lengths.append(len(words))
            targets.extend(map(known.__getitem__, words))
        elif line.startswith(("detector", "logical_observable")):
            _declare(block, known[line.rpartition(" ")[2]])
        elif line.startswith("shift_detectors"):
            end_run()
            block.shift += sum(map(int, line.rpartition(")")[2].removeprefix("shift_detectors").split()))
        elif line.startswith("repeat"):
            end_run()
            _add_loop(block, int(line.split()[1]), _block(lines, known, depth + 1))
        elif line == "}":
            break
        elif line:
            raise CircuitError(
                f"`{line:.60}` is an instruction of Stim {stim.__version__} that this release cannot run."
            )
    end_run()
    if max(block.errors, block.targets, block.detectors, block.shift) > MAX_MODEL_ENTRIES:
        raise CircuitError(
            f"the model has more than {MAX_MODEL_ENTRIES:,} errors, targets or detectors, which is the limit. "
            "Use fewer repetitions or smaller numbers."
        )
    if block.observables > MAX_OBSERVABLES:
        raise CircuitError(f"the index of an observable must be below {MAX_OBSERVABLES:,}.")
    return block


def _declare(block: Block, target: int) -> None:
    if target < 0:
        block.observables = max(block.observables, ~target + 1)
    else:
        block.detectors = max(block.detectors, block.shift + target + 1)


def _add_loop(block: Block, turns: int, body: Block) -> None:
    # As in Stim, even a loop that never turns declares its observables.
    block.observables = max(block.observables, body.observables)
    if turns and body.errors:
        block.parts.append((block.shift, (turns, body)))
    if turns and body.detectors:
        _declare(block, (turns - 1) * body.shift + body.detectors - 1)
    block.errors += turns * body.errors
    block.targets += turns * body.targets
    block.shift += turns * body.shift
