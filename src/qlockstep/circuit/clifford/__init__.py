"""Writes a circuit in Stim's language, if it is a Clifford circuit with Pauli feedback. Loads Stim only if it must."""

from qlockstep.circuit.clifford.gates import NotCliffordError
from qlockstep.circuit.clifford.translation import Translation, translate

__all__ = ["NotCliffordError", "Translation", "translate"]
