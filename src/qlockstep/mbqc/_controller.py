"""The bit-exact model of the controller. verilog/mbqc_row.v is its twin."""

from collections.abc import Sequence

from qlockstep.mbqc._packing import Packing

CYCLES_PER_ROUND = 2


class Controller:
    """Runs all rows, and several outcome branches, side by side. `word` is `Packing.masks` of the round's words."""

    def __init__(self, packing: Packing) -> None:
        self.z = self.x = self.stored_z = self.stored_x = self.s = 0
        self._history = (0, 0, 0)
        self._stride = packing.stride

    def sample_phase(self, word: Sequence[int], outcomes: int) -> None:
        near = outcomes << self._stride, outcomes, outcomes >> self._stride
        self.z ^= _parity(word[0:3], near)
        self.x ^= _parity(word[3:6], near)
        self._history = self._history[1], self._history[2], outcomes
        z_byp_enable, x_byp_enable = word[9:11]
        self.s = _parity(word[6:9], self._history) ^ (z_byp_enable & self.stored_z) ^ (x_byp_enable & self.stored_x)

    def boundary_phase(self, word: Sequence[int]) -> None:
        store_ops, cnot_enable, role_0, role_1, add_const = word[11:]
        if store_ops:
            self.stored_z ^= store_ops & (self.stored_z ^ self.z)
            self.stored_x ^= store_ops & (self.stored_x ^ self.x)
        if cnot_enable:
            controls = cnot_enable & role_0
            self.z ^= controls & self._of_partner(self.z, role_1)
            self.x ^= (cnot_enable ^ controls) & self._of_partner(self.x, role_1)
        if add_const:
            self.z ^= add_const & role_0
            self.x ^= add_const & role_1

    def _of_partner(self, bits: int, is_above: int) -> int:
        below, above = bits << self._stride, bits >> self._stride
        return below ^ (is_above & (below ^ above))


def _parity(masks: Sequence[int], bits: Sequence[int]) -> int:
    return (masks[0] & bits[0]) ^ (masks[1] & bits[1]) ^ (masks[2] & bits[2])
