"""Work units: a rough cost that needs no compiling and that no machine changes. One unit is about one multiply-add.

These numbers choose the strategy, and so the bits of every answer. Changing one takes a new release.
"""

from qlockstep.dense import Task
from qlockstep.dense.rewrite import final_measurements

# Interpreting Python, for each of these.
REGION = 8e6
BRANCH = 2e6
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
# On the frames engine: a region, an instruction for one shot, and a bit of the reference run's tableau.
FRAMES_REGION = 1e8
FRAME_STEP = 0.5
TABLEAU_BIT = 0.5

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


def task_work(task: Task) -> float:
    """For serving the task with one state."""
    sweeps = len({x for x, _ in task.products})
    work = state_work(len(task.used.driven), task.used.gates, sweeps, len(task.products))
    if (branches := _branches(task)) > 1:
        # Branches share what comes before they part, which is half of the circuit on average.
        work += (branches - 1) * (BRANCH + (work - REGION - GATE * task.used.gates) / 2)
    return work + SHOT * task.shots


def frames_work(task: Task) -> float:
    """For sampling the task with Pauli frames, if its circuit allows that."""
    used = task.used
    collapses = len(used.measurements) + used.resets
    steps = used.gates + collapses
    reference = tableau_work(len(used.driven), steps, collapses)
    return FRAMES_REGION + GATE * steps + reference + (SHOT + FRAME_STEP * steps) * task.shots


def tableau_work(qubits: int, steps: int, collapses: int) -> float:
    """A gate changes a few rows of the tableau, and a measurement up to all."""
    return TABLEAU_BIT * (4 * (qubits + 1024) * steps + qubits**2 * (1 + collapses))


def _branches(task: Task) -> float:
    used = task.used
    if task.state_width is not None or not (used.resets or used.measurements):
        return 1
    final = len(final_measurements(task.circuit.body)) if task.has_final_measurements else 0
    branches = two_to(used.resets + len(used.measurements) - final)
    return branches if task.products else min(branches, max(task.shots, 1))
