"""The internal circuit and observable types, and their readers."""

from qlockstep.circuit.model import Circuit
from qlockstep.circuit.observables import Observable, PauliTerm, read_observables
from qlockstep.circuit.reading import read_circuit

__all__ = ["Circuit", "Observable", "PauliTerm", "read_circuit", "read_observables"]
