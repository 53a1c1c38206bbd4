import pytest

from qlockstep.engines.registry import ENGINES


@pytest.fixture(autouse=True)
def _only_the_walk(without_lanes):
    """A density matrix would take many of these circuits, and follow no branch."""
    all_engines = ENGINES.copy()
    ENGINES[:] = [engine for engine in ENGINES if engine.name != "density"]
    yield
    ENGINES[:] = all_engines
