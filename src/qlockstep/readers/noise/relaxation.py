"""Thermal relaxation, and the exponential that noise needs."""

import math
from typing import NamedTuple

import numpy as np

from qlockstep.circuit.channels import Channel, channel_of
from qlockstep.circuit.precise import context
from qlockstep.errors import CircuitError


def decayed(exponent: float) -> float:
    """1 - exp(-exponent), rounded alike on every machine."""
    return float(-context().expm1(-exponent)) if exponent < math.inf else 1.0


class Relaxation(NamedTuple):
    """Times in seconds, which may be infinite. `excited` is the share of 1 in the end."""

    t1: float
    t2: float
    excited: float = 0.0

    def losses(self, seconds: float) -> tuple[float, float]:
        """By what share Z shrinks, and by what share X and Y do."""
        if not (self.t1 > 0 and 0 < self.t2 <= 2 * self.t1 and 0 <= self.excited <= 1 and seconds >= 0):
            raise CircuitError(
                f"no qubit relaxes with T1 = {self.t1:g} s and T2 = {self.t2:g} s for {seconds:g} s. Correct the "
                "device's calibration."
            )
        return decayed(seconds / self.t1), decayed(seconds / self.t2)

    def channel(self, seconds: float) -> Channel | None:
        along, across = self.losses(seconds)
        transfer = np.diag([1, 1 - across, 1 - along, 1 - across])
        transfer[2, 0] = along * (1 - 2 * self.excited)
        return channel_of(transfer)
