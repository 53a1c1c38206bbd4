"""Exact expectations of Clifford circuits with Pauli noise.

Such a circuit, run backwards, turns a Pauli product into a number times another one. `walk` takes all `products`
through it at once, `conjugation` says what a gate does to them, and `damping` keeps the numbers that noise gives them.
"""
