"""Flat programs for small states, where compiling for tiles would take longer than the arithmetic.

`layout` writes a circuit for kernels/lanes/, which run a set of angles or a shot in each SIMD lane. `limits` says which
tasks take this way. The dense engine and the trajectories engine both use it.
"""
