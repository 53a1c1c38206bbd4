"""Random circuits through the exporters of Cirq, PennyLane, Braket and pytket. Nothing here may skip.

Braket's requirements conflict with ours, so the writers run in an environment that `make exporters-check` makes.
"""

import json
import os
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from exporters.comparison import assert_same_distribution, assert_same_ray

pytestmark = pytest.mark.exporters
SEED = 1
DIALECTS = [
    *[("cirq", "2"), ("cirq", "3"), ("pennylane", "2"), ("braket", "3")],
    *[("pytket", "qelib1"), ("pytket", "hqslib1"), ("pytket", "hqslib1_dev")],
]


@cache
def written_by(tool):
    command = [
        os.environ["QLOCKSTEP_EXPORTERS_PYTHON"],
        Path(__file__).parent / "writers" / f"with_{tool}.py",
        str(SEED),
    ]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize(("tool", "dialect"), DIALECTS)
def test_states(tool, dialect):
    cases = written_by(tool)[f"states_{dialect}"]
    assert cases
    for case in cases:
        assert_same_ray(case["text"], np.array([1, 1j]) @ case["state"])


@pytest.mark.parametrize(("tool", "dialect"), DIALECTS)
def test_distributions(tool, dialect):
    cases = written_by(tool)[f"distributions_{dialect}"]
    assert cases
    for case in cases:
        assert_same_distribution(case["text"], case["distribution"], case.get("scratch_registers", 0))
