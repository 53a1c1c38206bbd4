"""`qlockstep doctor`."""

import qlockstep


def doctor() -> None:
    """Show the SIMD level, cores, memory, GPU and calibration."""
    print(qlockstep.doctor(), flush=True)
