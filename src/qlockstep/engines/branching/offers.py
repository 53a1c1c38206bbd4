"""Which tasks the walk can take, and how many branches they may have."""

from qlockstep.circuit import model
from qlockstep.circuit.rewrites import final_measurements
from qlockstep.engines import work
from qlockstep.engines.interface import Refusal, Task

_FOLLOWED = frozenset(
    {model.Gates, model.Measure, model.NoisyMeasure, model.Misread, model.Reset, model.Prepare, model.Store}
    | {model.If, model.Switch, model.While, model.For, model.Break, model.Continue}
)


def refusal_of(task: Task, *others: type) -> Refusal | None:
    """For an engine that follows gates, measurements, control flow, the noise among them, and the other kinds."""
    if task.circuit.counts_record:
        return Refusal("it does not run Stim's layers, noise and detectors")
    if unknown := task.used.kinds.difference(_FOLLOWED, others):
        if model.PrepareMixed in unknown:
            return Refusal("it holds no mixed state")
        return Refusal(f"it does not run instructions of the kind {min(kind.__name__ for kind in unknown)}")
    return None


def collapses(task: Task) -> int:
    """A loop's body counts once."""
    final = len(final_measurements(task.circuit.body)) if task.has_final_measurements else 0
    return task.used.resets + len(task.used.measurements) - final


def most_branches(task: Task) -> float:
    """If every collapse is random."""
    used = task.used
    if task.wants_one_state or not (used.resets or used.measurements):
        return 1
    branches = work.two_to(collapses(task))
    return branches if task.products or task.wants_marginals else min(branches, max(task.shots, 1))
