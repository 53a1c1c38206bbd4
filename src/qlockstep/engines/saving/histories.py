"""Draws the noise in a run of gates for pure states. Shots that draw the same errors share one history."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.unravelling import Unravelling, unravelled
from qlockstep.engines.saving.state import PureState

# For each channel at which something may happen: its number, and the Pauli or a number drawn below its rate.
History: TypeAlias = tuple[tuple[int, int | float], ...]

_DRAWS_AT_ONCE = 1 << 20
_PAULIS = (None, GateKind.X, GateKind.Z, GateKind.Y)


class NoisyRun:
    """A draw above a channel's rate is no jump for any state. Only below it is the state asked."""

    def __init__(self, gates: list[Gate], known: dict[Channel, Unravelling]) -> None:
        # With the usual operator in the place of each channel that has one.
        self._quiet: list[Gate] = []
        self._sites: list[tuple[int, tuple[int, ...], PauliMixture | Unravelling]] = []
        for gate in gates:
            if gate.kind != GateKind.CHANNEL:
                self._quiet.append(gate)
            elif isinstance(channel := channel_in(gate), PauliMixture):
                self._sites.append((len(self._quiet), gate.targets, channel))
            else:
                if channel not in known:
                    known[channel] = unravelled(channel)
                self._sites.append((len(self._quiet), gate.targets, known[channel]))
                self._quiet.append(Gate(GateKind.MATRIX, gate.targets, known[channel].operators[-1]))
        self._rates = np.array([it.rate if isinstance(it, Unravelling) else it.disturbance for _, _, it in self._sites])
        self._keeps_norm = all(isinstance(channel, PauliMixture) for _, _, channel in self._sites)

    def draw(self, shots: int, dice: np.random.Generator) -> Counter[History]:
        histories: Counter[History] = Counter()
        rows = max(_DRAWS_AT_ONCE // len(self._sites), 1)
        for first in range(0, shots, rows):
            draws = dice.random((min(rows, shots - first), len(self._sites)))
            by_shot: dict[int, list[tuple[int, int | float]]] = {}
            for shot, site in np.argwhere(draws < self._rates).tolist():
                by_shot.setdefault(shot, []).append((site, self._choice(site, float(draws[shot, site]))))
            histories.update(map(tuple, by_shot.values()))
            histories += {(): len(draws) - len(by_shot)}
        return histories

    def follow(self, history: History, state: PureState) -> None:
        gates: list[Gate] = []
        done = 0
        for site, choice in history:
            place, qubits, channel = self._sites[site]
            gates += self._quiet[done:place]
            done = place
            if isinstance(channel, PauliMixture):
                x, z = channel.paulis[int(choice)]
                letters = (_PAULIS[(x >> bit & 1) + 2 * (z >> bit & 1)] for bit in range(len(qubits)))
                gates += (Gate(kind, (qubit,)) for kind, qubit in zip(letters, qubits, strict=True) if kind)
            else:
                state.apply(gates)
                state.normalise()
                gates, done = [_operator(channel, qubits, choice, state)], place + 1
        state.apply(gates + self._quiet[done:])
        if not self._keeps_norm:
            state.normalise()

    def _choice(self, site: int, draw: float) -> int | float:
        if isinstance(channel := self._sites[site][2], Unravelling):
            return draw
        return min(bisect_right(list(accumulate(channel.probabilities)), draw), len(channel.paulis) - 1)


def _operator(channel: Unravelling, qubits: tuple[int, ...], draw: float, state: PureState) -> Gate:
    """If rounding leaves a draw over that the usual operator cannot take, the likeliest jump takes it."""
    gates, weights = [Gate(GateKind.MATRIX, qubits, operator) for operator in channel.operators], []
    for gate in gates:
        trial = state.copy()
        trial.apply([gate])
        weights.append(trial.weight())
        del trial  # The next must not be allocated beside it.
        if draw < sum(weights):
            return gate
    return gates[weights.index(max(weights))]
