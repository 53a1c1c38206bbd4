"""`qlockstep doctor`."""

import qlockstep


def doctor() -> None:
    """Show the SIMD level, cores, memory, GPU and calibration.

    If no GPU is usable, it gives the cause and the cure, and still ends with code 0.
    """
    print(qlockstep.doctor(), flush=True)
