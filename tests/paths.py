"""Steers small circuits onto one path, and tells which one they took. A user can do neither."""

from contextlib import contextmanager
from math import inf
from unittest.mock import patch

from qlockstep.engines import dense, trajectories
from qlockstep.engines.dense.small_job import SmallJob
from qlockstep.engines.lanes import limits, shots


def lanes_off():
    """Small circuits take the tile compiler and the walks, as large ones do."""
    return patch.multiple(limits, MAX_QUBITS=-1, MAX_SHOT_QUBITS=-1)


@contextmanager
def lanes_for_all_shots():
    """Even where a walk through the branches is less work."""

    def with_lanes(task, walk):
        offer = shots.with_lanes(task, walk._replace(work=inf))
        return walk if offer.work == inf else offer._replace(work=walk.work)

    with patch.object(dense, "with_lanes", with_lanes), patch.object(trajectories, "with_lanes", with_lanes):
        yield


@contextmanager
def flat_jobs():
    """Gives a set, which gains "state" or "shots" when a job of that kind is made."""
    made = set()

    def noting(kind, job):
        make = job.__init__
        return patch.object(job, "__init__", lambda *arguments: made.add(kind) or make(*arguments))

    with noting("state", SmallJob), noting("shots", shots.ShotsJob):
        yield made
