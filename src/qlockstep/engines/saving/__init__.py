"""Runs a circuit with saves, for any engine that has a state to copy, to collapse and to read.

A save sees the state of each shot, so `walk` takes the shots through the circuit in groups that share a history.
`histories` draws the noise of pure states, and `gathering` keeps what each save asks for. `vector` is the state that
the statevector engines share.
"""
