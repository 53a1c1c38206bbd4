"""What a request changes about how its circuit is read."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from qlockstep.readers.noise.model import Noise


class Reading(NamedTuple):
    """With `formulas`, an evolution is its own product formula. Unless the circuit `starts_at_zero`, any state may.

    One that `differentiates` leaves every angle open that depends on a parameter, or refuses the circuit.
    One that `keeps_fresh_resets` has the resets of an `initialize` even on qubits that are known to be 0.
    """

    noise: "Noise | None" = None
    formulas: bool = False
    starts_at_zero: bool = True
    differentiates: bool = False
    keeps_fresh_resets: bool = False


PLAIN = Reading()
