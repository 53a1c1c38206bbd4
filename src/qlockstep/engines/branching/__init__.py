"""The walk through the outcomes of a circuit, for any engine that has a state to copy and to collapse.

`schedule` lays the circuit out as steps, and `walk` takes a `State` through them, branch by branch. From the steps on,
a mask of qubits refers to positions in the state, in which idle qubits have no place.
"""
