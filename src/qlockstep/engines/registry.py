"""The engines. Of two that offer the same work, the earlier is taken."""

from qlockstep.engines.dense import DenseEngine
from qlockstep.engines.frames import FramesEngine
from qlockstep.engines.interface import Engine

ENGINES: list[Engine] = [DenseEngine(), FramesEngine()]
