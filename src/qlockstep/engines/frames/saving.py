"""Saves on a stabilizer tableau for each history. Stim keeps the tableau, and is told every outcome."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import compress
from operator import xor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.channels import PauliMixture
from qlockstep.circuit.clifford.gates import NotCliffordError, Recipe, gate_recipe, state_recipe
from qlockstep.circuit.gates import Gate, GateKind, channel_in
from qlockstep.circuit.model import PrepareMixed
from qlockstep.circuit.record import Clifford
from qlockstep.circuit.saves import Quantity, Save
from qlockstep.circuit.wires import bits_of
from qlockstep.engines.branching.steps import PrepareQubits, RunGates
from qlockstep.engines.interface import Memory, Offer, Placement, Product, Progress, Refusal, Task
from qlockstep.engines.saving import values
from qlockstep.engines.saving.job import SavingJob, lacks_shots, refusal_of_saves, saving_work
from qlockstep.engines.saving.script import Script
from qlockstep.errors import RequestError

_QUANTITIES = frozenset(
    {Quantity.SQUARED_AMPLITUDES, Quantity.PROBABILITIES, Quantity.TABLEAU}
    | {Quantity.MEAN, Quantity.MEAN_AND_VARIANCE}
)
# In work units: interpreting Python for one gate.
_GATE = 3e5
MAX_LISTED_COINS = 20
_GATES_BETWEEN_REPORTS = 1 << 14


def tableau_offer(task: Task) -> Offer | Refusal:
    if refusal := refusal_of_saves(task, _QUANTITIES):
        return refusal
    script = Script(task.circuit, sorted(task.used.driven), is_pure=True)
    units = saving_work(task, script, per_gate=_GATE + len(script.active))
    try:
        _check_clifford(script)
    except NotCliffordError as error:
        return Refusal(str(error))
    return lacks_shots(task, script) or Offer(units, partial(_TableauJob, task, script, units))


def _check_clifford(script: Script) -> None:
    for step in script.steps:
        if isinstance(step, PrepareQubits):
            state_recipe(step.amplitudes)
        for gate in step.gates if isinstance(step, RunGates) else ():
            if gate.kind != GateKind.CHANNEL:
                gate_recipe(gate)
            elif not isinstance(channel_in(gate), PauliMixture):
                raise NotCliffordError(f"the noise on qubit {gate.targets[0]} is no mixture of Paulis")


class _TableauJob(SavingJob):
    def memory(self, backend: str) -> Memory | None:
        # Stim pads each side to whole words, and reading a tableau takes a few copies.
        one = (len(self.qubits) + 256) ** 2 // 2
        return Memory((self.states + 4) * one, self.answers_bytes()) if backend == "cpu" else None

    def value_bytes(self, save: Save) -> int:
        if save.quantity is Quantity.TABLEAU:
            return 2 * (2 * len(save.qubits)) ** 2
        if save.is_sparse:
            return values.BYTES_PER_SPARSE_ENTRY << min(len(save.qubits), MAX_LISTED_COINS)
        return values.array_bytes(save, self.site.single)

    def new_state(self, where: Placement) -> "_Tableau":
        import stim

        simulator = stim.TableauSimulator(seed=0)
        simulator.set_num_qubits(len(self.qubits))
        return _Tableau(self.script.positions, simulator)


@dataclass(slots=True)
class _Tableau:
    """Implements `PureState`."""

    positions: dict[int, int]
    simulator: Any

    def copy(self) -> "_Tableau":
        return replace(self, simulator=self.simulator.copy(seed=0))

    def run(self, step: RunGates | PrepareQubits | PrepareMixed, progress: Progress) -> None:
        assert not isinstance(step, PrepareMixed)
        if isinstance(step, PrepareQubits):
            self._follow(state_recipe(step.amplitudes), step.positions)
            return
        for first in range(0, len(step.gates), _GATES_BETWEEN_REPORTS):
            self.apply(step.gates[first : first + _GATES_BETWEEN_REPORTS])
            if progress:
                progress(first / len(step.gates))

    def apply(self, gates: list[Gate]) -> None:
        for gate in gates:
            qubits = gate.targets + gate.controls + gate.open_controls
            self._follow(gate_recipe(gate), [self.positions[qubit] for qubit in qubits])

    def weight(self) -> float:
        return 1.0

    def normalise(self) -> None:
        """A tableau has no norm to lose."""

    def outcome_weights(self, position: int) -> tuple[float, float]:
        mean = self.simulator.peek_z(position)
        return (1 + mean) / 2, (1 - mean) / 2

    def collapse(self, position: int, outcome: int, weight: float, reset: bool) -> None:
        self.simulator.postselect_z(position, desired_value=bool(outcome))
        if reset and outcome:
            self.simulator.x(position)

    def sample(self, positions: Sequence[int], shots: int, dice: np.random.Generator) -> Iterable[tuple[int, int]]:
        first, flips = self._outcomes(positions)
        tosses = (dice.integers(2, size=len(flips)).tolist() for _ in range(shots))
        tallies = Counter(reduce(xor, compress(flips, coins), first) for coins in tosses)
        return zip(values.placed_indices(list(tallies), positions), tallies.values(), strict=True)

    def means(self, products: Sequence[Product]) -> Sequence[float]:
        import stim

        means = []
        for x, z in products:
            product = stim.PauliString(len(self.positions))
            for position in bits_of(x | z):
                product[position] = "_XZY"[(x >> position & 1) + 2 * (z >> position & 1)]
            means.append(float(self.simulator.peek_observable_expectation(product)))
        return means

    def read(self, save: Save, positions: Sequence[int], is_last_use: bool) -> Any:
        if save.quantity is Quantity.TABLEAU:
            return self._rows(positions)
        first, flips = self._outcomes(positions)
        chance = 2.0 ** -len(flips)
        if save.quantity is Quantity.SQUARED_AMPLITUDES:
            return np.array([chance * _is_spanned(index ^ first, flips) for index in save.indices])
        if save.is_sparse and len(flips) > MAX_LISTED_COINS:
            raise RequestError(
                f"The probabilities {save.label!r} have 2^{len(flips)} outcomes, and a dictionary may have "
                f"2^{MAX_LISTED_COINS}. Save those of fewer qubits."
            )
        outcomes = np.array([first], object if save.is_sparse else np.intp)
        for flip in flips:
            outcomes = np.concatenate([outcomes, outcomes ^ flip])
        if save.is_sparse:
            return dict.fromkeys(sorted(outcomes), chance)
        probabilities = np.zeros(1 << len(positions))
        probabilities[outcomes] = chance
        return probabilities

    def _follow(self, recipe: Recipe, positions: Sequence[int]) -> None:
        for layer in recipe.layers:
            tableau, width = _tableau_of(layer.gate), len(layer.gate) // 2
            for first in range(0, len(layer.qubits), width):
                self.simulator.do_tableau(tableau, [positions[place] for place in layer.qubits[first : first + width]])

    def _outcomes(self, positions: Sequence[int]) -> tuple[int, list[int]]:
        """One outcome, and the masks that fair coins add to it. Each mask's lowest bit is in none of the later ones."""
        simulator, first, flips = self.simulator.copy(seed=0), 0, []
        for place, position in enumerate(positions):
            outcome, kickback = simulator.measure_kickback(position)
            if kickback is None:
                first |= outcome << place
                continue
            if outcome:
                simulator.do_pauli_string(kickback)
            flipped = np.packbits(kickback.to_numpy()[0][positions], bitorder="little")
            flips.append(int.from_bytes(flipped.tobytes(), "little"))
        return first, flips

    def _rows(self, positions: Sequence[int]) -> NDArray[np.bool_]:
        """As `Clifford.tableau` in Qiskit: destabilizers and then stabilizers, each as its X, its Z and its sign."""
        *blocks, x_signs, z_signs = self.simulator.current_inverse_tableau().inverse().to_numpy()
        xx, xz, zx, zz = (block[:, positions] for block in blocks)
        return np.block([[xx, xz, x_signs[:, None]], [zx, zz, z_signs[:, None]]])


@cache
def _tableau_of(gate: Clifford) -> Any:
    import stim

    images = list(map(stim.PauliString, gate))
    return stim.Tableau.from_conjugated_generators(xs=images[::2], zs=images[1::2])


def _is_spanned(mask: int, flips: Sequence[int]) -> bool:
    for flip in flips:
        if mask & flip & -flip:
            mask ^= flip
    return not mask
