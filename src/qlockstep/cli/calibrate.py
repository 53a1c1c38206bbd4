"""`qlockstep calibrate`."""

import qlockstep


def calibrate() -> None:
    """Measure this machine, for the planner's estimates and its choice of backend."""
    print("Measuring for some seconds. Other work on this machine spoils the figures.", flush=True)
    print(f"Calibration saved as {qlockstep.calibrate()}", flush=True)
