"""Reads OpenQASM 2 with Qiskit's parser, and translates for it what the exporters add to the language."""

from qlockstep.readers.qasm2.program import with_includes

__all__ = ["with_includes"]
