"""What the engines share of the adjoint method: the generators of open gates, and the cuts at which they are read.

With the state at the end and the observable applied to it, both go back through the circuit. The derivative by a
gate's angle is the overlap of the two, with the gate's generator between them.
"""
