"""A pattern's corrected counts, over all its branches."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from numpy.typing import ArrayLike

import qlockstep
from qlockstep._options import MAX_SHOTS, checked_options
from qlockstep.mbqc._arrays import Bits, geometry_of, words_of
from qlockstep.mbqc._branch_circuit import branch_circuit
from qlockstep.mbqc._checks import Progress, checked_integer, checked_progress, stage
from qlockstep.mbqc._coins import Coins
from qlockstep.mbqc._dependence import Dependence, dependence_of
from qlockstep.mbqc._flips import check_room_for_keys, with_flips
from qlockstep.mbqc._inputs import checked_start
from qlockstep.mbqc._pattern import MBQCPattern, checked_pattern
from qlockstep.mbqc._refusals import explaining_counts
from qlockstep.mbqc._replay import ControllerName, checked_controller, trace_of


def sample(
    pattern: MBQCPattern,
    shots: int,
    seed: int | None = None,
    *,
    initial_state: ArrayLike | None = None,
    controller: ControllerName = "model",
    engine: str = "auto",
    backend: str = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
) -> dict[str, int]:
    """Counts the output column's bits in the Z basis, each corrected by its row's x. Keys follow `pattern.readout`.

    A correct pattern gives the same distribution on every branch, and takes one simulation. A faulty one gives its
    true mixture. That takes one simulation for each combination of signs that its shots give to the angles which are
    no multiples of pi / 2.

    Args:
        engine: As for `qlockstep.run`. By default the planner picks, so the number of rows matters little if all
            angles are multiples of pi / 2, if few are not, or if the rows entangle little.

    The other arguments are those of `simulate`.

    Raises:
        QlockstepError: An argument is invalid, the pattern has no angles, or no engine can hold its state.
    """
    report = checked_progress(progress)
    geometry, words = geometry_of(checked_pattern(pattern)), words_of(pattern)
    shots, coins = checked_integer("shots", shots, 1, MAX_SHOTS), Coins(seed)
    start, controller = checked_start(initial_state, pattern), checked_controller(controller)
    options: dict[str, Any] = {"engine": engine, "backend": backend, "threads": threads}
    checked_options(options)
    # An engine needs something to measure, even if the readout shows no row.
    read_rows = sorted({row for group in pattern.readout for row in group if row is not None}) or [0]

    dependence = dependence_of(words, geometry, read_rows, stage(report, 0, 0.1))
    flips = dependence.flips if dependence else []
    check_room_for_keys(min(shots, 1 << len(flips)), len(read_rows))
    counts: Counter[str] = Counter()
    done = 0
    for outcomes, share in _branches(dependence, shots, words.shape, coins):
        own = stage(report, 0.1 + 0.85 * done / shots, 0.1 + 0.85 * (done + share) / shots)
        trace = trace_of(pattern, words, outcomes, controller, stage(own, 0, 0.1))
        circuit = _measuring(branch_circuit(geometry, trace, start.label, stage(own, 0.1, 0.2)), read_rows)
        options |= {"shots": share, "seed": coins.next_seed(), "progress": stage(own, 0.2, 0.99)}
        with explaining_counts(geometry, engine):
            counts.update(qlockstep.run(circuit, initial_state=start.amplitudes, **options).counts or {})
        done += share
    mixed = with_flips(counts, flips, coins.generator, stage(report, 0.95, 1)) if flips else counts
    keyed = _keyed(mixed, pattern, read_rows)
    report(1.0)
    return keyed


def _branches(
    dependence: Dependence | None, shots: int, shape: tuple[int, ...], coins: Coins
) -> Iterator[tuple[Bits, int]]:
    """Outcomes, each with the number of shots that it stands for."""
    if dependence is None:
        return ((coins.outcomes(shape), 1) for _ in range(shots))
    return coins.shared_out(shots, coins.outcomes(shape), dependence.sign_changes)


def _measuring(circuit: Any, rows: Sequence[int]) -> Any:
    from qiskit import ClassicalRegister

    circuit.add_register(ClassicalRegister(len(rows), "c"))
    circuit.measure(rows, range(len(rows)))
    return circuit


def _keyed(counts: Mapping[str, int], pattern: MBQCPattern, read_rows: Sequence[int]) -> dict[str, int]:
    """Takes keys that have the first of the rows on the right."""
    if pattern.readout != (tuple(reversed(read_rows)),):
        # Each character of a key is one of those of " 0" and the bits.
        places: dict[int | None, int] = {None: 1} | {row: -1 - index for index, row in enumerate(read_rows)}
        layout = [place for group in pattern.readout for place in (0, *map(places.__getitem__, group))]
        pick = itemgetter(*layout[1:])
        keyed: Counter[str] = Counter()
        for bits, count in counts.items():
            keyed["".join(pick(" 0" + bits))] += count
        counts = keyed
    return dict(sorted(counts.items()))
