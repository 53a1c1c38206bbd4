"""Calls functions on the ranks of a real `mpiexec`. As a script, it is one of those ranks."""

import os
import pickle
import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

MPIEXEC = Path(sysconfig.get_path("scripts"), "mpiexec")
# Only a hang takes this long. `mpiexec` then ends its own ranks.
_TIME_LIMIT = {"MPIEXEC_TIMEOUT": "600"}


def mpiexec(*arguments, folder):
    command = [MPIEXEC, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=os.environ | _TIME_LIMIT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def launch(size, module, names, folder):
    return mpiexec("-n", size, sys.executable, __file__, module, *names, folder=folder)


def on_ranks(size, module, names, folder):
    """For each function of `comm` in the module's `JOBS`, a list of what each rank returned or raised.

    Starting ranks takes seconds, so one start serves many jobs. That also shows that a failed job harms no later one.
    """
    ended = launch(size, module, names, folder)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, "", "")
    outcomes = [pickle.loads((folder / f"{rank}.pickle").read_bytes()) for rank in range(size)]
    return {name: [own[name] for own in outcomes] for name in names}


def _serve(module, *names):
    from mpi4py import MPI

    jobs, outcomes = runpy.run_path(module)["JOBS"], {}
    for name in names:
        try:
            outcomes[name] = jobs[name](MPI.COMM_WORLD)
        except BaseException as error:
            outcomes[name] = error
    Path(f"{MPI.COMM_WORLD.rank}.pickle").write_bytes(pickle.dumps(outcomes))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
