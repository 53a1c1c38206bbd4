"""Histories of errors and outcomes: about how many distinct ones some shots have, and means over them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit import model
from qlockstep.circuit.channels import Channel, PauliMixture
from qlockstep.circuit.gates import GateKind, channel_in
from qlockstep.circuit.rewrites import final_measurements
from qlockstep.engines import work
from qlockstep.engines.interface import Task
from qlockstep.kernels import _native

# The spread of this many batches' means gives a standard error to about 2%.
BATCHES = 1024


def histories_of(task: Task, shots: int) -> float:
    """Shots with no error share one, and so do those with the same single error. Every collapse counts as random."""
    none, one, single_errors = 1.0, 0.0, 0
    for channel, times in Counter(_channels(task.circuit.body)).items():
        single_errors += times * (len(channel.paulis) if isinstance(channel, PauliMixture) else len(channel.matrix))
        chance = channel.disturbance
        for _ in range(times):
            none, one = none * (1 - chance), one * (1 - chance) + none * chance
    of_errors = 1 + min(shots * one, single_errors) + shots * max(1 - none - one, 0)
    used = task.used
    final = len(final_measurements(task.circuit.body)) if task.has_final_measurements else 0
    collapses = max(used.resets + len(used.measurements) - final, 0)
    return min(shots, of_errors * work.two_to(collapses))


def _channels(block: model.Block) -> Iterator[Channel]:
    """Those of each branch and each loop's body, once."""
    for instruction in block:
        if isinstance(instruction, model.Gates):
            yield from (channel_in(gate) for gate in instruction.gates if gate.kind == GateKind.CHANNEL)
        elif isinstance(instruction, model.NoisyMeasure):
            yield instruction.channel
        elif isinstance(instruction, model.While):
            yield from _channels(instruction.body)
        elif isinstance(instruction, model.If | model.Switch | model.For):
            for inner in instruction.iterations if isinstance(instruction, model.For) else instruction.blocks:
                yield from _channels(inner)


def estimates(sums: NDArray[np.int64], trajectories: int) -> tuple[list[float], NDArray[np.float64]]:
    """The means and the deviations, from a row of sums for each batch. Trajectories go to the batches in turn."""
    batches, unit = len(sums), 1 << _native.MEAN_BITS
    means = [sum(column) / (trajectories * unit) for column in sums.T.tolist()]
    sizes = trajectories // batches + (np.arange(batches) < trajectories % batches)
    from_mean = sums.T / (sizes * float(unit)) - np.array(means)[:, None]
    return means, from_mean * np.sqrt(sizes / float((batches - 1) * trajectories))
