"""The engines. Of two that offer the same work, the earlier is taken."""

from qlockstep.engines.dense import DenseEngine
from qlockstep.engines.density import DensityEngine
from qlockstep.engines.frames import FramesEngine
from qlockstep.engines.interface import Engine
from qlockstep.engines.mps import MpsEngine
from qlockstep.engines.near_clifford import NearCliffordEngine
from qlockstep.engines.trajectories import TrajectoriesEngine

ENGINES: list[Engine] = [
    DenseEngine(),
    FramesEngine(),
    TrajectoriesEngine(),
    DensityEngine(),
    NearCliffordEngine(),
    MpsEngine(),
]
