import pytest

from qlockstep.errors import RequestError
from qlockstep.hardware import simd_level
from qlockstep.kernels import _native


@pytest.mark.parametrize(
    ("levels", "cap", "expected"),
    [
        (["scalar", "avx2", "avx512"], "", "avx512"),
        (["scalar", "avx2", "avx512"], "avx2", "avx2"),
        (["scalar", "avx2"], "avx512", "avx2"),
        (["scalar", "avx2"], "neon", "scalar"),
        (["scalar", "neon"], "avx2", "neon"),
        (["scalar", "neon"], "scalar", "scalar"),
    ],
)
def test_the_widest_level_under_the_cap(levels, cap, expected, monkeypatch):
    monkeypatch.setattr(_native, "simd_levels", lambda: levels)
    monkeypatch.setenv("QLOCKSTEP_SIMD", cap)
    assert simd_level() == expected


def test_an_unknown_cap_is_an_error(monkeypatch):
    monkeypatch.setenv("QLOCKSTEP_SIMD", "sse9")
    with pytest.raises(RequestError, match="sse9"):
        simd_level()
