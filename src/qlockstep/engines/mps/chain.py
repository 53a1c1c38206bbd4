"""A task's qubits on a line: bounds on its bonds, and so on its work and its memory. None depends on an angle."""

import math
from itertools import accumulate, pairwise

from qlockstep.engines import work
from qlockstep.engines.interface import Task
from qlockstep.engines.mps.links import Links
from qlockstep.engines.mps.ordering import best_order, crossings, strain

# Without `max_bond`, a job whose bonds cannot pass the first always runs. Any other stops at the second, which a
# circuit that is hopeless reaches within seconds.
MAX_CERTAIN_BOND = 1024
BOND_LIMIT = 256
# The weight that one split may drop unreported. No number of shots can show the first, which is the rounding of the
# norm. The second moves an amplitude by 1e-13.
ROUNDING_FOR_SHOTS = 1e-16
ROUNDING = 1e-26

# In work units: a run, a split, and a split or a Pauli letter for each cube of the bond. Then a shot at one site.
_RUN = 2e7
_SPLIT = 3e5
_CUBE_OF_SPLIT = 250.0
_CUBE_OF_LETTER = 25.0
_SITE_OF_SHOT = 2e3
_SQUARE_OF_SHOT = 12.0
_SLOWDOWN_OF_CUTS = 3
_MOST_EBITS = 31
# As in kernels/mps/: a row has strips of 8 entries, and a split holds up to this many matrices.
_STRIP = 8
_COPIES_IN_SPLIT = 6


class Chain:
    """`order` has the qubit that starts at each site. `limit` is the bond at which the job stops, or 0 for none."""

    def __init__(self, task: Task) -> None:
        self._task, qubits = task, sorted(task.used.driven)
        links = Links(task.circuit.body, relabels=False)
        self.order = best_order(qubits, links.ebits)
        if links.may_relabel:
            relabelled = Links(task.circuit.body, relabels=True)
            order = best_order(qubits, relabelled.ebits)
            if strain(order, relabelled.ebits.items()) < strain(self.order, links.ebits.items()):
                links, self.order = relabelled, order
        self.relabels = links.relabels
        self._splits = crossings(self.order, links.blocks.items())
        self._operator_links = _operator_links(self.order, links)
        bonds, max_bond = _most_bonds(crossings(self.order, links.ebits.items())), task.cuts.max_bond
        self.limit = 0 if max_bond or max(bonds) <= MAX_CERTAIN_BOND else BOND_LIMIT
        # Those at both ends are among them.
        self._bonds = [min(bond, max_bond or self.limit or bond) for bond in bonds]
        self._is_cut = bool(task.cuts.cutoff) or 0 < (max_bond or 0) < max(bonds)
        is_for_shots = not (task.products or task.wants_one_state or task.wants_marginals)
        self.rounding = ROUNDING_FOR_SHOTS if is_for_shots and task.cuts.cutoff is None else ROUNDING

    @property
    def splits(self) -> int:
        return sum(self._splits)

    def work_of_a_run(self) -> float:
        task, inner = self._task, self._bonds[1:]
        cube = _CUBE_OF_SPLIT * (_SLOWDOWN_OF_CUTS if self._is_cut else 1)
        splitting = math.fsum(own * (_SPLIT + cube * bond**3) for own, bond in zip(self._splits, inner, strict=False))
        letters = sum((x | z).bit_count() for x, z in task.products)
        reading = letters * (work.PRODUCT + _CUBE_OF_LETTER * max(self._bonds) ** 3)
        return _RUN + work.GATE * (task.used.gates + len(task.used.measurements)) + splitting + reading

    def work_of_shots(self) -> float:
        return self._task.shots * math.fsum(_SITE_OF_SHOT + _SQUARE_OF_SHOT * bond**2 for bond in self._bonds)

    def most_bytes(self) -> int:
        """Of the tensors and a split, while the widest operator is being multiplied in."""
        bonds = [self._operator_links * bond for bond in self._bonds]
        tensors = sum(_matrix_bytes(2 * max(pair), max(pair)) for pair in pairwise(bonds))
        return tensors + _COPIES_IN_SPLIT * _matrix_bytes(
            2 * max(bonds), 2 * max(bonds) + _STRIP * self._operator_links
        )

    def most_reading_bytes(self) -> int:
        """For the environments of expectations and marginals, and the halves of a statevector."""
        task, bond = self._task, max(self._bonds)
        opened = max(len(task.probability_qubits or ()) // 2 + 1, len(task.density_qubits or ()) + 1)
        environments = len(self.order) * bool(task.products) + (8 << opened) * task.wants_marginals
        halves = 4 * _matrix_bytes(2 << len(self.order) // 2, bond) if task.statevector else 0
        return environments * _matrix_bytes(bond, bond) + halves


def _most_bonds(ebits: list[int]) -> list[int]:
    """A bond is at most twice its neighbour."""
    upwards = list(accumulate([0, *ebits, 0], lambda before, own: min(own, before + 1, _MOST_EBITS)))
    return [1 << own for own in accumulate(reversed(upwards), lambda before, own: min(own, before + 1))][::-1]


def _operator_links(order: list[int], links: Links) -> int:
    site_of = {wire: site for site, wire in enumerate(order)}
    apart = (ebits for own, ebits in links.widest.items() if len(own) > 2 or abs(site_of[own[0]] - site_of[own[1]]) > 1)
    return 1 << max(apart, default=0)


def _matrix_bytes(rows: int, columns: int) -> int:
    return 16 * (rows + 1) * (columns + _STRIP)
