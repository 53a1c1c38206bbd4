"""Tells whether a pattern's corrected bits have the same distribution on every outcome branch."""

import math
import random

from qlockstep.mbqc._checks import Progress, report_round
from qlockstep.mbqc._controller import Controller
from qlockstep.mbqc._pattern import MBQCPattern

# Every condition below is affine in the outcomes. One that can fail does so on half of all branches, and so escapes
# this many random ones with probability 2**-128.
_BRANCHES = 129
_ALL = (1 << _BRANCHES) - 1
_ROUNDING = 1e-15


def is_deterministic(pattern: MBQCPattern, progress: Progress) -> bool:
    """Follows the Pauli by which each branch's state differs from that of branch 0. False where no Pauli does."""
    num_rows = pattern.num_logical_qubits
    controller = Controller(num_rows, _BRANCHES)
    coins = random.Random(0)
    edges = set(pattern.edges)
    x, z = [0] * num_rows, [0] * num_rows
    for column, cells in enumerate(pattern.rounds):
        report_round(progress, column, len(pattern.rounds))
        for row in range(num_rows - 1):
            if (column, row) in edges:
                z[row] ^= x[row + 1]
                z[row + 1] ^= x[row]
        outcomes = [coins.getrandbits(_BRANCHES) for _ in cells]
        for row, cell in enumerate(cells):
            # An X turns the angle around, which the setting must undo. For a Pauli measurement it need not.
            if wrong_sign := x[row] ^ _against_first(controller.s[row]):
                theta = cell.theta or 0.0
                if abs(math.sin(2 * theta)) > _ROUNDING:
                    return False
                if abs(math.sin(theta)) > 0.5:
                    z[row] ^= wrong_sign
            x[row], z[row] = z[row] ^ _against_first(outcomes[row]), x[row]
        controller.sample_phase(cells, outcomes)
        controller.boundary_phase(cells)
    return x == [_against_first(bits) for bits in controller.x]


def _against_first(bits: int) -> int:
    """The branches whose bit differs from that of branch 0."""
    return bits ^ _ALL if bits & 1 else bits
