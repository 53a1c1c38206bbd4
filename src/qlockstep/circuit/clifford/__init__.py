"""Rewrites a circuit in layers on the record, if it is a Clifford circuit with Pauli feedback."""

from qlockstep.circuit.clifford.gates import NotCliffordError, may_be_clifford
from qlockstep.circuit.clifford.translation import Translation, is_ruled_out, translate, translate_without_keys

__all__ = ["NotCliffordError", "Translation", "is_ruled_out", "may_be_clifford", "translate", "translate_without_keys"]
