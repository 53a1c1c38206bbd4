"""The script that starts a worker, in any interpreter.

It lends that interpreter the few pure-Python packages that a worker needs, each by its own location. Putting their
parent folder on the path would bring in every other package of the main environment too.
"""

import ctypes
import json
import os
import signal
import sys
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder

_PR_SET_PDEATHSIG = 1


class Lender(MetaPathFinder):
    def __init__(self, folders: dict[str, str]) -> None:
        self.folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self.folders[name]]) if name in self.folders else None


def main() -> None:
    order = json.loads(sys.argv[1])
    if sys.platform == "linux":
        # A worker that is deep in native code would not notice that the bench was killed.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != order["parent"]:
        return
    sys.path[:] = order["path"] or sys.path
    sys.meta_path.insert(0, Lender(order["lent"]))
    from qlockstep.bench.worker_loop import serve

    serve(order["socket"])


if __name__ == "__main__":
    main()
