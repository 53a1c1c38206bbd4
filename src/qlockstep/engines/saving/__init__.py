"""Runs a circuit with saves, for any engine that has a state to copy, to collapse and to read.

A save sees the state of each shot, so `walk` takes the shots through the circuit in groups that share a history.
`histories` draws the noise of pure states, and `gathering` keeps what each save asks for. `vector` is the state that
the statevector engines share.

Shots share the work up to the outcome that parts them, and any number of saves take one pass through the circuit. A
circuit whose shots can part holds up to 1 + log2(shots) states, and a statevector that is saved last is not copied.
Drawn noise takes some Python for each history. A circuit with saves is one region, and runs on the first rank.
"""
