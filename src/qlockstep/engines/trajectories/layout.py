"""Lays a noisy circuit out for the kernels. It depends on the circuit alone, and so do the bits of each history."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import assert_never

import numpy as np

from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.classical import Constant
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import Block, Misread, Prepare, Store
from qlockstep.circuit.noise import with_plain_measurements
from qlockstep.circuit.rewrites import preparing_gates
from qlockstep.circuit.unravelling import MEASURING, RESETTING, Unravelling, unravelled
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.branching import steps as kinds
from qlockstep.engines.branching.loops import ALWAYS_HOLDING, endless, holds_for_all, too_many_turns
from qlockstep.engines.branching.schedule import final_steps, jump_targets, noisy_schedule
from qlockstep.engines.branching.steps import MeasureQubit, MisreadBits, NoisyStep
from qlockstep.kernels import _native

_Classical = kinds.StoreBits | kinds.Jump | kinds.Choose | kinds.RepeatLoop

# A history shares the state before its first error's segment, and the compiled gates of each segment without one. But
# the compiler merges nothing across an end.
_SEGMENTS = 2.5
_LEAST_GATES_PER_QUBIT = 4
_MOST_GATES_PER_QUBIT = 48
# The draw of a segment's next event loses this many bits.
_LEAST_SURVIVAL = 2.0**-10
_NO_CLBIT = -1


class Layout:
    """With `shown` clbits it is for counts. Without, the body has no final measurements."""

    def __init__(self, body: Block, active: Sequence[int], shown: Sequence[int] | None, has_final: bool) -> None:
        used = footprint(body)
        self._memory_bytes = max([*used.written, *used.read, *(shown or ())], default=0) // 8 + 1
        self.circuit = _native.NoisyCircuit(len(active), self._memory_bytes)
        self._active, self._positions = active, {qubit: position for position, qubit in enumerate(active)}
        per_qubit = (used.gates - used.channels) / _SEGMENTS / max(len(active), 1)
        self._segment_gates = len(active) * min(max(per_qubit, _LEAST_GATES_PER_QUBIT), _MOST_GATES_PER_QUBIT)
        self._gates: list[Gate] = []
        # Each channel's number, its rate, and the kind and values of the gate that stands for it.
        self._channels: dict[int, tuple[int, float, Gate | None]] = {}
        self._steps = self._first_gate = self._sites = 0
        self._survival = 1.0
        self._classical: dict[int, _Classical] = {}
        # For each step of the schedule that a jump leads to, the kernels' step.
        self._starts: dict[int, int] = {}
        self._add_all(noisy_schedule(with_plain_measurements(body), active, shown is not None, has_final))
        self.gates = _native.GateList(self._gates, self._positions, len(active))

    def decide(self, number: int, memory_bytes: bytes, has_too_many_turns: bool) -> tuple[int, bytes]:
        """The step that follows a classical one, and the memory that it writes."""
        step, memory = self._classical[number], int.from_bytes(memory_bytes, "little")
        match step:
            case kinds.StoreBits():
                value = step.store.value.evaluate(memory)
                ones = (clbit for place, clbit in enumerate(step.store.clbits) if value >> place & 1)
                return number + 1, self._memory_of(ones)
            case kinds.Jump():
                return self._starts[step.target], memory_bytes
            case kinds.Choose():
                return self._starts[step.targets.get(step.value.evaluate(memory), step.default)], memory_bytes
            case kinds.RepeatLoop():
                if has_too_many_turns:
                    raise too_many_turns(step.loop)
                if not step.loop.condition.evaluate(memory):
                    return self._starts[step.exit], memory_bytes
                if step.written is not None and holds_for_all(step.loop, step.written, memory):
                    raise endless(step.loop, ALWAYS_HOLDING)
                return number + 1, memory_bytes
            case _:
                assert_never(step)

    def _add_all(self, steps: Sequence[NoisyStep]) -> None:
        final, targets = final_steps(steps), jump_targets(steps)
        for index, step in enumerate(steps):
            if index in targets:
                self._end_segment()
                self._starts[index] = self._steps
            if index not in final:
                self._add(step)
        self._end_segment()
        self._starts[len(steps)] = self._steps
        for step in (steps[index] for index in sorted(final)):
            if isinstance(step, MisreadBits):
                self._add_misreading(step.misread, is_final=True)
            elif isinstance(step, MeasureQubit):
                position = step.qubit.bit_length() - 1 if step.qubit else len(self._active)
                self.circuit.add_final_measurement(position, step.clbit)

    def _add(self, step: NoisyStep) -> None:
        match step:
            case kinds.RunGates():
                for gate in step.gates:
                    if gate.kind == GateKind.CHANNEL:
                        self._add_site(channel_in(gate), gate.targets)
                    else:
                        self._add_gate(gate)
            case kinds.PrepareQubits():
                self._gates += preparing_gates(Prepare(self._qubits(step.positions), step.amplitudes))
            case MeasureQubit() if step.qubit:
                self._add_site(MEASURING, self._qubits(bits_of(step.qubit)), step.clbit)
            case MeasureQubit():
                self._add_classical(kinds.StoreBits(Store((step.clbit,), Constant(0)), ()))
            case kinds.ResetQubit():
                if step.qubit:
                    self._add_site(RESETTING, self._qubits(bits_of(step.qubit)))
            case MisreadBits():
                self._end_segment()
                self._add_misreading(step.misread, is_final=False)
            case kinds.StoreBits() | kinds.Jump() | kinds.Choose() | kinds.RepeatLoop():
                self._add_classical(step)
            case kinds.EnterLoop():
                pass
            case _:
                assert_never(step)

    def _qubits(self, positions: Iterable[int]) -> tuple[int, ...]:
        return tuple(map(self._active.__getitem__, positions))

    def _add_gate(self, gate: Gate) -> None:
        if len(self._gates) - self._first_gate >= self._segment_gates:
            self._end_segment()
        self._gates.append(gate)

    def _add_site(self, channel: Channel | Unravelling, qubits: tuple[int, ...], clbit: int = _NO_CLBIT) -> None:
        if id(channel) not in self._channels:
            self._channels[id(channel)] = len(self._channels), *self._add_channel(channel)
        number, rate, usual = self._channels[id(channel)]
        positions = [self._positions[qubit] for qubit in qubits]
        self.circuit.add_site(len(self._gates), number, positions, usual is not None, clbit)
        if usual is not None:
            self._gates.append(Gate(usual.kind, qubits, usual.values))
        self._sites += 1
        self._survival *= 1 - rate
        if self._survival < _LEAST_SURVIVAL:
            self._end_segment()

    def _add_channel(self, channel: Channel | Unravelling) -> tuple[float, Gate | None]:
        if isinstance(channel, PauliMixture):
            ends = list(accumulate(channel.probabilities))
            self.circuit.add_paulis(ends, [x for x, _ in channel.paulis], [z for _, z in channel.paulis], channel.width)
            return min(ends[-1], 1.0), None
        rate, operators = channel if isinstance(channel, Unravelling) else unravelled(channel)
        self.circuit.add_operators(rate, operators)
        if rate == 1:
            return rate, None
        usual, diagonal = operators[-1], operators[-1].diagonal().copy()
        is_diagonal = np.count_nonzero(usual) == np.count_nonzero(diagonal)
        return rate, Gate(GateKind.DIAGONAL, (), diagonal) if is_diagonal else Gate(GateKind.MATRIX, (), usual)

    def _end_segment(self) -> None:
        if self._sites or len(self._gates) > self._first_gate:
            self.circuit.add_segment(len(self._gates))
            self._steps += 1
            self._first_gate, self._sites, self._survival = len(self._gates), 0, 1.0

    def _add_misreading(self, misread: Misread, is_final: bool) -> None:
        self.circuit.add_misreading(misread.clbits, misread.probabilities.cumsum(axis=1).ravel().tolist(), is_final)
        self._steps += 1

    def _add_classical(self, step: _Classical) -> None:
        self._end_segment()
        reads = self._memory_of(() if isinstance(step, kinds.Jump) else step.reads)
        writes = self._memory_of(step.store.clbits if isinstance(step, kinds.StoreBits) else ())
        self.circuit.add_classical(reads, writes, isinstance(step, kinds.RepeatLoop))
        self._classical[self._steps] = step
        self._steps += 1

    def _memory_of(self, clbits: Iterable[int]) -> bytes:
        return sum(1 << clbit for clbit in set(clbits)).to_bytes(self._memory_bytes, "little")
