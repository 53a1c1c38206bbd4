"""The bit-exact model of the controller. verilog/mbqc_row.v is its twin."""

from collections.abc import Sequence

from qlockstep.mbqc._pattern import MBQCRound

CYCLES_PER_ROUND = 2


class Controller:
    """Runs several outcome branches side by side: bit b of every number belongs to branch b."""

    def __init__(self, num_rows: int, num_branches: int = 1) -> None:
        self.z, self.x = [0] * num_rows, [0] * num_rows
        self.stored_z, self.stored_x = [0] * num_rows, [0] * num_rows
        self.s = [0] * num_rows
        self._histories = [(0, 0, 0)] * num_rows
        self._all_branches = (1 << num_branches) - 1

    def sample_phase(self, cells: Sequence[MBQCRound], outcomes: Sequence[int]) -> None:
        padded = (0, *outcomes, 0)
        for row, cell in enumerate(cells):
            update, adaptive = cell.program_word.byproduct_update, cell.program_word.adaptive
            near = padded[row : row + 3]
            self.z[row] ^= _parity(update.z_mask, near)
            self.x[row] ^= _parity(update.x_mask, near)
            _, older, newer = self._histories[row]
            history = self._histories[row] = (older, newer, outcomes[row])
            setting = _parity(adaptive.sr_mask, history)
            if adaptive.z_byp_enable:
                setting ^= self.stored_z[row]
            if adaptive.x_byp_enable:
                setting ^= self.stored_x[row]
            self.s[row] = setting

    def boundary_phase(self, cells: Sequence[MBQCRound]) -> None:
        # All rows act at once, so each reads its partner as the sample phase left it.
        padded_z, padded_x = (0, *self.z, 0), (0, *self.x, 0)
        for row, cell in enumerate(cells):
            boundary = cell.program_word.commutation
            if boundary.store_ops:
                self.stored_z[row], self.stored_x[row] = self.z[row], self.x[row]
            if boundary.cnot_enable:
                partner = row + 2 if boundary.role & 2 else row
                if boundary.role & 1:
                    self.z[row] ^= padded_z[partner]
                else:
                    self.x[row] ^= padded_x[partner]
            elif boundary.add_const:
                self.z[row] ^= self._all_branches * (boundary.role & 1)
                self.x[row] ^= self._all_branches * (boundary.role >> 1)


def _parity(mask: int, bits: Sequence[int]) -> int:
    return (bits[0] if mask & 1 else 0) ^ (bits[1] if mask & 2 else 0) ^ (bits[2] if mask & 4 else 0)
