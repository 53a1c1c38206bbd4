"""Rewrites a circuit in layers on the record, if it is a Clifford circuit with Pauli feedback."""

from qlockstep.circuit.clifford.gates import NotCliffordError, may_be_clifford
from qlockstep.circuit.clifford.translation import Translation, translate

__all__ = ["NotCliffordError", "Translation", "may_be_clifford", "translate"]
