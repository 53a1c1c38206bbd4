"""Flattens a circuit into the arrays that the kernels read, with loops kept as loops.

An instruction is a row of its action, its targets for each operation (0 for any), a detail, and its numbers of targets
and of arguments. The numbers here are shared with kernels/frames/compiler/program.h.
"""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import chain
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import record
from qlockstep.circuit.clifford.rotations import is_quarter_turn
from qlockstep.circuit.record import PAULI_BITS, Clifford, PauliProduct, RecordBlock, RecordInstruction
from qlockstep.kernels import _frames


class _Action(IntEnum):
    CLIFFORD = 0
    MEASURE = 1  # detail: the Pauli of its basis, if it has one. Argument: the chance of a wrong result
    MEASURE_AND_RESET = 2
    RESET = 3
    PRODUCT_PHASE = 4  # exp(-i pi P / 4). With an argument, which only the near-Clifford kernels take, any angle
    FEEDBACK = 5  # targets: the bit, and then the product
    PAULI_NOISE = 6
    HERALDED_NOISE = 7
    CORRELATED_ERROR = 8
    ELSE_ERROR = 9
    DETECTOR = 10
    OBSERVABLE = 11  # detail: its index
    REPEAT = 12  # detail: the number of turns
    END = 13


# A target is a qubit, a look-back or a sweep bit, under these flags.
_VALUE_MASK = (1 << 24) - 1
_PAULI_SHIFT = 24
_JOINS_NEXT = 1 << 26  # in a product
_CONSTANT = 1 << 27  # a sweep bit, or a product of no factors: neither is ever flipped
_RECORD = 1 << 28
_NEGATED = 1 << 29  # on the last target of a product
_SIGNS_SHIFT = 16


@dataclass(frozen=True, slots=True, eq=False)
class Encoded:
    """The kernels number the `qubits` by their places in this ascending list. Counts include every turn of a loop."""

    arrays: _frames.Circuit
    qubits: NDArray[np.uint32]
    num_targets: int
    num_operations: int
    num_measurements: int
    num_detectors: int
    num_observables: int
    num_lookbacks: int
    num_sweep_bits: int
    num_rotations: int

    @property
    def reference_bytes(self) -> int:
        """A bound for the tableau and the record of the reference run."""
        return len(self.qubits) ** 2 + 2 * self.num_measurements


def encode(body: RecordBlock) -> Encoded:
    encoder = _Encoder()
    encoder.block(body, 1)
    targets = np.array(encoder.targets, np.uint32)
    is_qubit = targets & (_CONSTANT | _RECORD) == 0
    qubits, places = np.unique(targets[is_qubit] & _VALUE_MASK, return_inverse=True)
    targets[is_qubit] = targets[is_qubit] & ~np.uint32(_VALUE_MASK) | places.astype(np.uint32)
    instructions, arguments = np.array(encoder.instructions, np.uint64).reshape(-1, 5), np.array(encoder.arguments)
    arrays = _frames.Circuit(instructions, targets, arguments, len(qubits), encoder.observables)
    operations, measurements = record.size_of(record.Repeat(1, body))
    counts = encoder.detectors, encoder.observables, encoder.lookbacks, encoder.sweep_bits, encoder.rotations
    return Encoded(arrays, qubits, len(targets), operations, measurements, *counts)


class _Products(dict[PauliProduct, list[int]]):
    def __missing__(self, product: PauliProduct) -> list[int]:
        codes = self[product] = [code | _JOINS_NEXT for code in _factors(product)] or [_CONSTANT]
        codes[-1] = codes[-1] & ~_JOINS_NEXT | product.is_negated * _NEGATED
        return codes


class _Encoder:
    def __init__(self) -> None:
        self.instructions, self.targets, self.arguments = array("Q"), array("I"), array("d")
        self.detectors = self.observables = self.lookbacks = self.sweep_bits = self.rotations = 0
        self._products = _Products()

    def block(self, body: RecordBlock, turns: int) -> None:
        for instruction in body:
            self._encode(instruction, turns)

    def _encode(self, it: RecordInstruction, turns: int) -> None:
        match it:
            case record.Detector():
                self.detectors += turns
                self.lookbacks += turns * len(it.lookbacks)
                self._add(_Action.DETECTOR, _records(it.lookbacks))
            case record.CliffordLayer():
                self._add(_Action.CLIFFORD, it.qubits, width=len(it.gate) // 2, detail=_gate_code(it.gate))
            case record.PauliChannel():
                self._add(_Action.PAULI_NOISE, it.qubits, it.probabilities, it.width)
            case record.MeasurePaulis():
                action = _Action.MEASURE_AND_RESET if it.resets else _Action.MEASURE
                self._add(
                    action,
                    self._codes(it.products),
                    [it.flip_probability],
                    len(it.basis),
                    PAULI_BITS.get(it.basis[:1], 0),
                )
            case record.ResetPaulis():
                self._add(_Action.RESET, self._codes(it.products), (), len(it.basis), PAULI_BITS.get(it.basis[:1], 0))
            case record.PauliRotations() if not is_quarter_turn(it):
                self.rotations += turns * len(it.products)
                self._add(_Action.PRODUCT_PHASE, self._codes(it.products), [it.angle])
            case record.PauliRotations():
                turned = (PauliProduct(factors, is_negated != (it.angle < 0)) for factors, is_negated in it.products)
                self._add(_Action.PRODUCT_PHASE, self._codes(turned))
            case record.Feedback():
                self.sweep_bits = max(self.sweep_bits, it.is_sweep_bit * (it.bit + 1))
                self._add(
                    _Action.FEEDBACK, [(_CONSTANT if it.is_sweep_bit else _RECORD) | it.bit, *_factors(it.product)]
                )
            case record.HeraldedChannel():
                self._add(_Action.HERALDED_NOISE, it.qubits, it.probabilities)
            case record.CorrelatedError():
                action = _Action.ELSE_ERROR if it.is_else else _Action.CORRELATED_ERROR
                self._add(action, _factors(it.product), [it.probability])
            case record.ObservablePart():
                self.observables = max(self.observables, it.index + 1)
                self.lookbacks += turns * len(it.lookbacks)
                self._add(_Action.OBSERVABLE, _records(it.lookbacks) + _factors(it.product), detail=it.index)
            case record.Repeat():
                self._add(_Action.REPEAT, (), detail=it.turns)
                self.block(it.body, turns * it.turns)
                self._add(_Action.END, ())
            case _:
                assert_never(it)

    def _add(
        self, action: _Action, targets: Sequence[int], arguments: Sequence[float] = (), width: int = 0, detail: int = 0
    ) -> None:
        self.instructions.extend((action, width, detail, len(targets), len(arguments)))
        self.targets.extend(targets)
        self.arguments.extend(arguments)

    def _codes(self, products: Iterable[PauliProduct]) -> list[int]:
        return list(chain.from_iterable(map(self._products.__getitem__, products)))


def _records(lookbacks: Sequence[int]) -> list[int]:
    return [_RECORD | lookback for lookback in lookbacks]


def _factors(product: PauliProduct) -> list[int]:
    return [pauli << _PAULI_SHIFT | qubit for qubit, pauli in product.factors]


@cache
def _gate_code(gate: Clifford) -> int:
    """Bit 4 i + j says that part j of the frame (X, Z, X, Z) is a term of the new part i. The images' signs follow."""
    code = 0
    for old, image in enumerate(gate if len(gate) == 4 else (*gate, "+_X", "+_Z")):
        parts = sum(PAULI_BITS[letter] << 2 * place for place, letter in enumerate(image[1:]))
        code |= sum((parts >> new & 1) << 4 * new + old for new in range(4)) | (image[0] == "-") << _SIGNS_SHIFT + old
    return code
