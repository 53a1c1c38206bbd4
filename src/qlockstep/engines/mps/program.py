"""A circuit as steps of the shared walk, with its gates and channels in the kernels' hands."""

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.classical import Bits
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.model import Block, Instruction, Measure, Misread, Prepare, Reset, Switch
from qlockstep.circuit.noise import with_plain_measurements
from qlockstep.circuit.rewrites import final_measurements, replaced
from qlockstep.circuit.unravelling import unravelled
from qlockstep.engines.branching.schedule import schedule
from qlockstep.engines.branching.steps import MeasureQubit, RepeatLoop, ResetQubit, RunGates
from qlockstep.engines.interface import Task
from qlockstep.engines.mps.chain import Chain
from qlockstep.kernels import _mps


class GateRange(NamedTuple):
    first: int
    end: int
    live_after: int


class Program:
    """`order` has the position at each site. `misreadings` are left for the counts.

    Unless it `keeps_final` measurements, it ends before them. If it is `counts_only`, it ends with the last of them.
    """

    def __init__(self, task: Task, chain: Chain, keeps_final: bool, counts_only: bool) -> None:
        body = task.circuit.body if keeps_final else task.before_final_measurements()
        self.misreadings: list[Misread] = []
        coins: list[int] = []
        if task.used.is_noisy:
            body, self.misreadings = _without_last_misreadings(body)
            body, coins = _with_coins(with_plain_measurements(body), task.circuit.num_qubits)
        self.active = [*sorted(chain.order), *coins]
        positions = {qubit: position for position, qubit in enumerate(self.active)}
        self.order = [positions[qubit] for qubit in (*chain.order, *coins)]
        self.steps = schedule(body, self.active, counts_only, keeps_final and task.has_final_measurements)
        self.may_branch = any(
            isinstance(step, ResetQubit | RepeatLoop) or (isinstance(step, MeasureQubit) and not step.final)
            for step in self.steps
        )
        self.circuit = _mps.Circuit(len(self.active), chain.relabels)
        self._channels: dict[Channel, int] = {}
        self._runs = [step for step in self.steps if isinstance(step, RunGates)]
        self._starts = [0, *(self.circuit.add_gates(run.gates, positions, self._number_of) for run in self._runs)]
        self._ranges = dict(zip(self._runs, zip(self._starts, self._starts[1:], strict=False), strict=True))

    def compiled(self, step: RunGates, live: int) -> GateRange:
        return GateRange(*self._ranges[step], live | step.qubits)

    def gate(self, number: int) -> Gate:
        index = bisect_right(self._starts, number) - 1
        return self._runs[index].gates[number - self._starts[index]]

    def _number_of(self, channel: Channel) -> int:
        if channel not in self._channels:
            if isinstance(channel, PauliMixture):
                number = self.circuit.add_paulis(list(accumulate(channel.probabilities)), channel.paulis)
            else:
                rate, operators = unravelled(channel)
                number = self.circuit.add_operators(rate, list(operators))
            self._channels[channel] = number
        return self._channels[channel]


def _without_last_misreadings(body: Block) -> tuple[Block, list[Misread]]:
    """Takes out those whose clbits nothing else reads or writes later."""
    final, kept, last, touched = final_measurements(body), list[Instruction](), list[Misread](), set[int]()
    for index, instruction in reversed(list(enumerate(body))):
        if isinstance(instruction, Misread) and index in final and touched.isdisjoint(instruction.clbits):
            last.append(instruction)
        else:
            kept.append(instruction)
            touched |= footprint((instruction,)).written
    return tuple(reversed(kept)), last[::-1]


def _with_coins(body: Block, first_coin: int) -> tuple[Block, list[int]]:
    """Lets the walk draw each misreading, by measuring further qubits whose state has its probabilities."""
    coins: list[int] = []

    def tossed(instruction: Instruction) -> Block:
        if not isinstance(instruction, Misread):
            return (instruction,)
        own = tuple(range(first_coin, first_coin + len(instruction.clbits)))
        coins.extend(own[len(coins) :])
        states = [Prepare(own, np.sqrt(row).astype(complex)) for row in instruction.probabilities]
        choice = Switch(Bits(instruction.clbits), {value: (state,) for value, state in enumerate(states)})
        return choice, *map(Measure, own, instruction.clbits), *map(Reset, own)

    return replaced(body, tossed), coins
