"""A fast quantum circuit simulator that gives the same bits on every machine.

The names in `__all__` are the public interface, with those of `bench` and of the modules in `interop`. Every other
submodule is internal, and may change in any release.
"""

from typing import TYPE_CHECKING

from qlockstep._forks import imported as _imported
from qlockstep._version import __version__ as __version__
from qlockstep.errors import QlockstepError

__all__ = [
    "CompiledCircuit",
    "Plan",
    "QlockstepError",
    "Result",
    "calibrate",
    "compile",
    "doctor",
    "frames",
    "mbqc",
    "plan",
    "run",
]

if TYPE_CHECKING:
    from qlockstep import frames, mbqc
    from qlockstep._api import Plan, Result, calibrate, doctor, plan, run
    from qlockstep._compiled import CompiledCircuit, compile
else:
    # NumPy and the kernels load on first use, which keeps `qlockstep --help` quick.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("frames", "mbqc"):
            return _imported(f"qlockstep.{name}")
        home = "_compiled" if name in ("CompiledCircuit", "compile") else "_api"
        globals()[name] = getattr(_imported(f"qlockstep.{home}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
