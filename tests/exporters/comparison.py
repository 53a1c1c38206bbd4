"""Holds our answer for an exported program against that of the tool that wrote it."""

from collections import Counter

import numpy as np
from branch_oracle import assert_sampled_from

import qlockstep as ql

SHOTS = 200_000


def assert_same_ray(text, expected):
    """Exporters drop the global phase, and Cirq rounds its angles to ten digits."""
    state = ql.run(text, statevector=True, threads=1).statevector
    phase = np.exp(1j * np.angle(np.vdot(state, expected)))
    np.testing.assert_allclose(state * phase, expected, rtol=0, atol=1e-7, err_msg=text)


def assert_same_distribution(text, expected, scratch_registers=0):
    counts = Counter()
    for key, count in ql.run(text, shots=SHOTS, seed=1, threads=1).counts.items():
        counts[key.split(" ", scratch_registers)[-1]] += count
    try:
        assert_sampled_from(counts, expected)
    except AssertionError as error:
        error.add_note(text)
        raise
