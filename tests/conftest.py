import signal
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec

import pytest
from emulation.stand_in import EmulatedCuda, Toolchain
from paths import lanes_off

from qlockstep.hardware import gpu_search


@pytest.fixture(scope="session", autouse=True)
def _not_the_users_cache_folder(tmp_path_factory):
    """Fixtures of a module start before those of a test, and an emulated kernel must never reach the real cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _own_cache_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c():
    """A shell starts a job in the background with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def without_lanes():
    with lanes_off():
        yield


@pytest.fixture(params=["lanes", "tiles"])
def on_both_paths(request):
    if request.param == "tiles":
        request.getfixturevalue("without_lanes")


@pytest.fixture(scope="session")
def emulation_toolchain(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the GPU emulation needs Linux, as CUDA does")
    return Toolchain(tmp_path_factory.mktemp("emulation"))


@pytest.fixture
def emulated_gpu(emulation_toolchain, monkeypatch):
    """Makes qlockstep find a GPU that runs on the host. Gives the stand-in for `cupy.cuda`."""
    cupy = module_from_spec(ModuleSpec("cupy", None))
    cupy.cuda = EmulatedCuda(emulation_toolchain)
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    gpu_search._search.cache_clear()
    yield cupy.cuda
    gpu_search._search.cache_clear()
