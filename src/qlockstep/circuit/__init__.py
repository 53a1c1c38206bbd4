"""The internal circuit and observable types, and their readers."""

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.observables import Observable, PauliTerm, read_observables
from qlockstep.circuit.reading import is_stim, read_circuit

__all__ = ["Circuit", "Observable", "PauliTerm", "is_stim", "read_circuit", "read_observables"]
