"""Cirq's measurements and the conditions on them. Each measurement is a register of its own."""

import operator
from functools import lru_cache, partial
from typing import Any

import cirq
import numpy as np

from qlockstep.circuit.classical import Bits, Constant, Expression, Operation
from qlockstep.circuit.limits import check_declared
from qlockstep.circuit.model import Block, Instruction, Measure
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import misreading
from qlockstep.readers.noise.operations import checked_chances

_INVERTED = np.array([[0.0, 1.0], [1.0, 0.0]])


class Records:
    def __init__(self) -> None:
        # The clbits of each measurement, with that of its last qubit first. So they spell Cirq's integer.
        self._registers: list[tuple[int, ...]] = []
        self._by_key: dict[Any, list[tuple[int, ...]]] = {}
        self._num_clbits = 0

    @property
    def key_groups(self) -> tuple[tuple[int, ...], ...]:
        return tuple(reversed(self._registers))

    def measurement(self, gate: Any, qubits: tuple[int, ...]) -> Block:
        clbits = tuple(range(self._num_clbits, self._num_clbits + len(qubits)))
        self._num_clbits += len(qubits)
        check_declared(0, self._num_clbits)
        earlier = self._by_key.setdefault(gate.mkey, [])
        if earlier and len(earlier[0]) != len(qubits):
            raise CircuitError(f"the key {gate.key!r} already has results of {len(earlier[0])} qubits. Use another.")
        earlier.append(clbits[::-1])
        self._registers.append(clbits[::-1])
        steps: list[Instruction] = list(map(Measure, qubits, clbits))
        for places, rows in gate.confusion_map.items():
            steps += misreading(tuple(clbits[place] for place in reversed(places)), checked_chances(rows, len(places)))
        for clbit, is_inverted in zip(clbits, gate.invert_mask, strict=False):
            # A store would read the outcome, and so keep the measurement from being final.
            steps += misreading((clbit,), _INVERTED) if is_inverted else ()
        return tuple(steps)

    def condition(self, condition: Any) -> Expression:
        if type(condition) is cirq.KeyCondition:
            return self._result(condition.key, condition.index)
        if type(condition) is cirq.BitMaskKeyCondition:
            value: Expression = self._result(condition.key, condition.index)
            if condition.bitmask is not None:
                value = Operation(operator.and_, (value, Constant(int(condition.bitmask))))
            compare = operator.eq if condition.equal_target else operator.ne
            return Operation(compare, (value, Constant(int(condition.target_value))))
        if type(condition) is not cirq.SympyCondition:
            raise CircuitError(f"a {type(condition).__name__} is not supported. Write it as a SympyCondition.")
        keys = tuple(sorted(condition.keys))
        results = tuple(self._result(key, -1) for key in keys)
        return Operation(partial(_holds, condition, keys, tuple(len(it.clbits) for it in results)), results)

    def _result(self, key: Any, index: int) -> Bits:
        results = self._by_key.get(key, [])
        if not -len(results) <= index < len(results):
            which = "" if index == -1 else f" with the index {index}"
            raise CircuitError(f"its condition reads the key {str(key)!r}, which has no result{which} yet.")
        return Bits(results[index])


# SymPy takes far longer than a small shot.
@lru_cache(maxsize=1 << 14)
def _holds(condition: Any, keys: tuple[Any, ...], widths: tuple[int, ...], *values: int) -> bool:
    data = cirq.ClassicalDataDictionaryStore()
    for key, width, value in zip(keys, widths, values, strict=True):
        data.record_measurement(key, cirq.big_endian_int_to_bits(value, bit_count=width), cirq.LineQubit.range(width))
    try:
        return bool(condition.resolve(data))
    except (TypeError, ValueError, IndexError) as error:
        raise CircuitError(f"cannot evaluate the condition {condition}: {error}") from None
