"""Averages Pauli products over branches, in an order that no machine changes."""

from collections.abc import Sequence
from typing import Any

from qlockstep.engines.branching.branch import Branch
from qlockstep.engines.branching.state import State
from qlockstep.engines.interface import IDENTITY, Product


def on_state(products: Sequence[Product], active: Sequence[int]) -> Sequence[Product]:
    """Renumbers products of active qubits by their positions in the state."""
    if not active or active[-1] < len(active):
        return products
    moved = {
        mask: sum((mask >> qubit & 1) << position for position, qubit in enumerate(active))
        for mask in {mask for product in products for mask in product}
    }
    return [(moved[x], moved[z]) for x, z in products]


class Averager:
    def __init__(self, products: Sequence[Product], active: Sequence[int]) -> None:
        """The products act on active qubits only."""
        self.means = [0.0] * len(products)
        self._products = on_state(products, active)

    def add(self, branch: Branch, state: State[Any], probability: float) -> None:
        # Averaged over its outcomes, a collapse that is still owed erases X and Y, and a reset also makes Z read 1.
        erased, kept = branch.dephased | branch.cleared, ~branch.cleared
        remaining = {index: (x, z & kept) for index, (x, z) in enumerate(self._products) if not x & erased}
        values = {IDENTITY: 1.0}
        if needed := [product for product in dict.fromkeys(remaining.values()) if product not in values]:
            x_masks, z_masks = zip(*needed, strict=True)
            values.update(zip(needed, state.pauli_expectations(x_masks, z_masks).tolist(), strict=True))
        for index, equivalent in remaining.items():
            self.means[index] += probability * values[equivalent]
