"""How fast this machine is: built-in figures, measured ones, and the file that keeps them."""

from qlockstep.planner.calibration.cache import current_calibration
from qlockstep.planner.calibration.rates import Calibration

__all__ = ["Calibration", "current_calibration"]
