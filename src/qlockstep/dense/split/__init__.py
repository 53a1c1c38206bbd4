"""Internal. A state that is split over a power-of-two number of ranks.

A position is a bit of the index over all slices. The low positions index a slice, and the high ones number the ranks.
`layout` decides which qubit sits where and what must move, without any amplitudes, so it also serves `forecast`.
`state` carries its decisions out, on one of the two kinds of `slices`.
"""

from qlockstep.dense.split.courier import Courier
from qlockstep.dense.split.forecast import forecast
from qlockstep.dense.split.layout import Traffic, can_split
from qlockstep.dense.split.slices import CpuSlice, CudaSlice
from qlockstep.dense.split.state import SplitState, buffer_bytes

__all__ = ["Courier", "CpuSlice", "CudaSlice", "SplitState", "Traffic", "buffer_bytes", "can_split", "forecast"]
