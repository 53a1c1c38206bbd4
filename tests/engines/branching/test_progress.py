import itertools
import time

import pytest
from sample_circuits import with_feedback

import qlockstep as ql


@pytest.mark.parametrize("request_", [{"shots": 1000}, {"observables": ["Z" * 8]}])
def test_progress_climbs_through_the_branches_to_one(request_, monkeypatch):
    # Reports are spaced in time, so on a clock that gains a second at each look, none is left out.
    monkeypatch.setattr(time, "monotonic", itertools.count(time.monotonic()).__next__)
    reports = []
    ql.run(with_feedback(8, 3), **request_, seed=0, progress=reports.append)
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == (0, 1)
    assert len(set(reports)) > 16
    assert reports[-2] > 0.9


def test_an_exception_in_the_callback_ends_the_run():
    with pytest.raises(ZeroDivisionError):
        ql.run(with_feedback(8, 1), shots=1, progress=lambda done: 1 / done)
