"""Reads Qiskit circuits."""
