"""What the compiled program holds, where no number of shots would show it."""

import math
import struct

import numpy as np
import pytest

from qlockstep.engines.frames.encoding import encode
from qlockstep.kernels import _frames
from qlockstep.readers.stim.reader import read_stim


def program_of(text):
    return _frames.compile(encode(read_stim(text).body).arrays, detectors=False)


@pytest.mark.parametrize("name", ["X_ERROR", "DEPOLARIZE1", "HERALDED_ERASE"])
def test_qubits_with_rates_of_their_own_share_steps(name):
    rates = np.random.default_rng(1).permutation(np.geomspace(0.0005, 0.016, 200))
    assert program_of("\n".join(f"{name}({p}) {qubit}" for qubit, p in enumerate(rates))).work.steps < 10


@pytest.mark.parametrize("p", [1e-12, 1e-9, 1e-4])
def test_the_threshold_of_a_tiny_probability_is_exact_to_the_last_unit(p):
    tables = program_of(f"X_ERROR({p}) 0").export()[3]
    (any_hit,) = struct.unpack_from("Q", tables, 256)
    assert any_hit == pytest.approx(-math.expm1(1024 * math.log1p(-2 * p) / 2) * 2**64, rel=1e-14, abs=1)
