"""The instruction set that the kernels use."""

import os

from qlockstep.errors import RequestError
from qlockstep.kernels import _native

_VECTOR_BITS = {"scalar": 0, "neon": 128, "avx2": 256, "avx512": 512}


def simd_level(levels: list[str] | None = None) -> str:
    """The widest of the levels that is no wider than QLOCKSTEP_SIMD. By default, those of the statevector kernels."""
    levels = levels or _native.simd_levels()
    cap = os.environ.get("QLOCKSTEP_SIMD")
    if not cap:
        return levels[-1]
    if cap not in _VECTOR_BITS:
        raise RequestError(f"QLOCKSTEP_SIMD is {cap!r}. Unset it, or set it to one of {', '.join(_VECTOR_BITS)}.")
    return [level for level in levels if _VECTOR_BITS[level] <= _VECTOR_BITS[cap]][-1]
