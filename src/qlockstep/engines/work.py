"""Work units: a rough cost that needs no compiling and that no machine changes. One unit is about one multiply-add.

These numbers choose the strategy, and so the bits of every answer. Changing one takes a new release.
"""

# Interpreting Python, for each of these.
REGION = 8e6
GATE = 1e5
PRODUCT = 1e5
# Drawing one shot, or pairing it with those of other regions.
SHOT = 2e3
# For each amplitude: allocating and moving it, a gate, a sweep for one X mask, one product, and a tensor product.
STATE = 250.0
STEP = 3.0
SWEEP = 8.0
SUM = 0.5
JOIN = 300.0

# A search for a better strategy may cost this share of the work that it could save.
SEARCH_SHARE = 1 / 20
# Far past any state that can run, and far from the end of a float's range.
_MAX_POWER = 400
_LARGEST_SHOWN = 1e100


def two_to(power: int) -> float:
    return float(1 << min(power, _MAX_POWER))


def comparison(loser: float, winner: float) -> str:
    shown = [f"{units:.2g}" if units < _LARGEST_SHOWN else f"over {_LARGEST_SHOWN:.0e}" for units in (loser, winner)]
    return f"{shown[0]} work units against {shown[1]}"


def state_work(qubits: int, gates: float, sweeps: float, products: float) -> float:
    """For one state that never branches."""
    per_amplitude = STATE + STEP * gates + SWEEP * sweeps + SUM * products
    return REGION + GATE * gates + PRODUCT * products + two_to(qubits) * per_amplitude
