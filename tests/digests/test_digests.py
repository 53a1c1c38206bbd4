"""No result changes by a bit unless someone means it to, and then runs `python tests/digests/renew.py`."""

import json

import pytest
from digests.cases import RECORD, digests


@pytest.fixture(scope="module")
def computed():
    return digests()


def test_every_result_has_its_recorded_bits(computed):
    recorded = json.loads(RECORD.read_text())
    changed = [name for name in recorded | computed if recorded.get(name) != computed.get(name)]
    report = "\n".join(f"{name}: was {recorded.get(name)}, is {computed.get(name)}" for name in changed)
    assert not changed, f"If that is meant, run `python tests/digests/renew.py`.\n{report}"


@pytest.mark.parametrize(
    ("prefix", "how"),
    [
        ("wide/", "direct dense"),
        ("groups/", "factorized dense"),
        ("cones/", "factorized dense"),
        ("cut/", "cut_and_recombine dense"),
        ("sweep/clifford_angles", "direct frames"),
        (("clifford/gates", "clifford/angles", "clifford/matrices", "clifford/prepared"), "direct frames"),
        (("clifford/feedback", "clifford/qasm", "clifford/measurements", "clifford/remeasured"), "direct frames"),
        ("clifford/beside_dense", "factorized dense frames"),
        ("mps/", "direct mps"),
        ("lanes/gate/", "direct dense"),
        ("lanes/dynamic/", "direct dense"),
        ("lanes/trajectories/", "direct trajectories"),
    ],
)
def test_the_cases_reach_the_strategy_and_the_engines_that_they_are_for(computed, prefix, how):
    """Renewing after a change to the planner could otherwise leave one of them with no digest."""
    assert {line.rpartition(" ")[0] for name, line in computed.items() if name.startswith(prefix)} == {how}
