"""Takes observables apart into Pauli products."""

from collections.abc import Iterable, Sequence

from qlockstep.circuit.observables import Observable
from qlockstep.engines.interface import IDENTITY


class Terms:
    """`products` are distinct, and act on driven qubits only. Each of `sums` lists weights and indices of products."""

    def __init__(self, observables: Sequence[Observable], driven: Iterable[int]) -> None:
        self.is_real = all(term.coefficient.imag == 0 for observable in observables for term in observable.terms)
        active = sum(1 << qubit for qubit in driven)
        indices: dict[tuple[int, int], int] = {}
        # An idle qubit is 0: Z on it is 1, and X or Y makes the whole term 0.
        self.sums = [
            [
                (coefficient, indices.setdefault((x, z & active), len(indices)))
                for x, z, coefficient in observable.terms
                if not x & ~active
            ]
            for observable in observables
        ]
        # Even if every term is known to be 0, the circuit may hold a loop that never ends.
        self.products = list(indices) or [IDENTITY] * bool(observables)
        # Those for the imaginary parts come after the others.
        self.gradient_rows = len(observables) * (1 if self.is_real else 2)
