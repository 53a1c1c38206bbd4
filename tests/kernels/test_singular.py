"""The singular value decomposition of the matrix product states, against LAPACK's."""

import numpy as np
import pytest

from qlockstep.kernels import _mps, _native

SPECTRA = {
    "random": lambda size, rng: rng.uniform(size=size),
    "equal": lambda size, rng: np.ones(size),
    "nearly equal": lambda size, rng: 1 + 1e-15 * rng.integers(8, size=size),
    "low rank": lambda size, rng: np.arange(size) <= size // 4,
    "graded": lambda size, rng: np.logspace(0, -40, size),
    "zero": lambda size, rng: np.zeros(size),
}


def orthonormal(rows, columns, rng, is_sparse):
    if is_sparse:
        return np.eye(rows)[:, rng.permutation(rows)[:columns]] * 1j ** rng.integers(4, size=columns)
    return np.linalg.qr(rng.normal(size=(rows, columns)) + 1j * rng.normal(size=(rows, columns)))[0]


@pytest.mark.parametrize("spectrum", SPECTRA)
@pytest.mark.parametrize("is_sparse", [False, True])
def test_it_decomposes_with_the_same_bits_on_every_word(spectrum, is_sparse):
    rng = np.random.default_rng(1)
    for rows, columns in ((1, 1), (1, 9), (2, 2), (7, 8), (9, 31), (33, 33), (64, 70)):
        values = np.sort(SPECTRA[spectrum](rows, rng).astype(float))[::-1]
        left, right = (orthonormal(size, rows, rng, is_sparse) for size in (rows, columns))
        matrix = np.ascontiguousarray(left * values @ right.T)
        first, *others = (_mps.singular(matrix, simd, 2) for simd in _native.simd_levels())
        assert all(
            own.tobytes() == other.tobytes() for parts in others for own, other in zip(first, parts, strict=True)
        )
        vectors, rest = first[0].reshape(rows, rows), first[2].reshape(rows, columns)
        for ours, expected in (
            (first[1], np.linalg.svd(matrix, compute_uv=False)),
            (vectors.conj().T @ vectors, np.eye(rows)),
            (vectors @ rest, matrix),
            (rest @ rest.conj().T, np.diag(values**2)),
        ):
            np.testing.assert_allclose(ours, expected, rtol=0, atol=1e-13)
