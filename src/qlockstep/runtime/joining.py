"""Joins the answers of a strategy's regions."""

import math
from collections.abc import Callable, Sequence
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.interface import Answers
from qlockstep.planner.strategies.cutting import BATCH_TERMS, CutAndRecombine
from qlockstep.planner.strategies.direct import Direct
from qlockstep.planner.strategies.factorized import Factorized, Strategy
from qlockstep.runtime.pairing import RegionCounts, paired_counts
from qlockstep.runtime.seeds import pairing_key
from qlockstep.runtime.tensor import join_state


def joined_answers(strategy: Strategy, run_next: Callable[[], Answers], key: int, threads: int) -> Answers:
    """`run_next` runs the strategy's parts in their order."""
    match strategy:
        case Direct():
            return run_next()
        case Factorized():
            return _multiplied(strategy, run_next, key, threads)
        case CutAndRecombine():
            return _recombined(strategy, run_next)
        case _:
            assert_never(strategy)


def _multiplied(factorized: Factorized, run_next: Callable[[], Answers], key: int, threads: int) -> Answers:
    whole, joint = factorized.whole, Answers()
    means, deviations, counts = [], [], []
    held: list[int] = []
    for task, strategy in zip(factorized.tasks, factorized.strategies, strict=True):
        answers = joined_answers(strategy, run_next, key, threads)
        joint.discarded_weight += (1 - joint.discarded_weight) * answers.discarded_weight
        means.append(answers.means)
        deviations.append(answers.deviations)
        if answers.counts is not None:
            counts.append(RegionCounts(task.circuit.key_groups[0], answers.counts))
        if answers.statevector is not None:
            qubits = sorted(task.used.driven)
            if joint.statevector is None:
                joint.statevector, held = answers.statevector, qubits
            else:
                held = join_state(joint.statevector, held, answers.statevector, qubits, threads)
        del answers  # The next state must not be allocated beside this one.
    joint.means = [math.prod((means[task][index] for task, index in own), start=1.0) for own in factorized.factors]
    joint.deviations = _deviations(factorized, means, deviations)
    if whole.shots:
        joint.counts = paired_counts(whole.circuit, counts, whole.shots, pairing_key(key))
    return joint


def _deviations(
    factorized: Factorized, means: list[Sequence[float]], deviations: list[NDArray[np.float64] | None]
) -> NDArray[np.float64] | None:
    """To first order. The regions are independent, so their rows add like those of one sample."""
    widths = [own.shape[1] for own in deviations if own is not None]
    if not widths:
        return None
    rows = np.zeros((len(factorized.factors), widths[0]))
    for row, factors in zip(rows, factorized.factors, strict=True):
        for task, index in factors:
            if (own := deviations[task]) is not None:
                others = (means[other][place] for other, place in factors if (other, place) != (task, index))
                row += math.prod(others, start=1.0) * own[index]
    return rows


def _recombined(cut: CutAndRecombine, run_next: Callable[[], Answers]) -> Answers:
    tables = [np.array(run_next().means).reshape(-1, *[4] * len(side.ends)) for side in cut.sides]
    means: list[float] = []
    batch = BATCH_TERMS // 4**cut.widest_step
    for start in range(0, cut.products, batch):
        joint, links = np.ones(1), list[int]()
        for side, table in zip(cut.sides, tables, strict=True):
            joint, links = _summed_over_links(joint, links, table[side.rows[start : start + batch]], list(side.ends))
        means += joint.tolist()
    return Answers(means=means)


def _summed_over_links(
    first: NDArray[np.float64], first_links: list[int], second: NDArray[np.float64], second_links: list[int]
) -> tuple[NDArray[np.float64], list[int]]:
    """Sums over the links that both have. Axis 0 is the product, and the others are the links, in ascending order.

    It multiplies and adds real arrays entry by entry, which rounds alike on every machine. `einsum` and BLAS do not.
    """
    links = sorted({*first_links, *second_links})
    joint = first.reshape(-1, *(4 if link in first_links else 1 for link in links))
    joint = joint * second.reshape(-1, *(4 if link in second_links else 1 for link in links))
    for link in sorted(set(first_links) & set(second_links)):
        i, x, y, z = np.moveaxis(joint, 1 + links.index(link), 0)
        joint = (i + z) + (x - y)
        links.remove(link)
    return joint, links
