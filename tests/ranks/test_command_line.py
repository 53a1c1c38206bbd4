import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from qiskit import qasm2
from rank_launch import mpiexec
from sample_circuits import layered

import qlockstep as ql

COMMAND = (sys.executable, "-m", "qlockstep")
NOISY = "X_ERROR(0.25) 0 1\nM 0 1\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-2]"


@pytest.fixture
def folder(tmp_path):
    qasm2.dump(layered(18, 4), tmp_path / "circuit.qasm")
    (tmp_path / "noisy.stim").write_text(NOISY)
    return tmp_path


def alone(line, folder):
    return subprocess.run([*COMMAND, *line.split()], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_rank_0_alone_prints_and_the_plan_was_right(folder):
    ended = mpiexec(
        "-n",
        4,
        *COMMAND,
        *["run", "circuit.qasm", "--mpi", "--json", "--shots", "99", "--save-state", "s.npy"],
        folder=folder,
    )
    assert (ended.returncode, ended.stderr) == (0, "")
    report = json.loads(ended.stdout)
    expected = ql.run(folder / "circuit.qasm", shots=99, statevector=True, seed=report["seed"])
    assert report["counts"] == expected.counts
    assert np.load(folder / "s.npy").tobytes() == expected.statevector.tobytes()
    predicted = json.loads(alone("plan circuit.qasm --ranks 4 --json --shots 99 --statevector", folder))
    assert predicted["sent_bytes"] == report["plan"]["sent_bytes"] > 0


@pytest.mark.parametrize("name", ["sample", "detect"])
def test_shots_are_those_of_one_process(folder, name):
    line = f"{name} --in noisy.stim --shots 5000 --seed 3"
    ended = mpiexec("-n", 2, *COMMAND, *line.split(), "--mpi", folder=folder)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, alone(line, folder), "")


@pytest.mark.parametrize(
    ("lines", "code", "message"),
    [
        (["run circuit.qasm"] * 3, 1, "power of two, not 3"),
        (["run circuit.qasm", "run gone.qasm"], 1, "Rank 1 of 2 failed"),
        (["run circuit.qasm --unknown"] * 2, 2, "No such option"),
        (["run circuit.qasm", "run circuit.qasm --parameter a"], 2, "NAME=NUMBER"),
        (["detect"] * 2, 1, "--in"),
    ],
)
def test_a_mistake_is_reported_once(folder, lines, code, message):
    arguments = [word for line in lines for word in (":", "-n", 1, *COMMAND, *line.split(), "--mpi")]
    ended = mpiexec(*arguments[1:], folder=folder)
    assert (ended.returncode, ended.stdout) == (code, "")
    assert ended.stderr.count("Error") == ended.stderr.count(message) == 1


def test_without_mpi4py_the_message_names_the_extra(folder):
    script = "import sys; sys.modules['mpi4py'] = None; from qlockstep.cli import main; main()"
    command = [sys.executable, "-c", script, "run", "circuit.qasm", "--mpi"]
    ended = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)
    assert '".[mpi]"' in ended.stderr


def test_the_example_in_the_manual(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "guide" / "gpus-and-ranks.md").read_text()
    ended = mpiexec("-n", 2, sys.executable, "-c", page.split("```py\n")[1].split("```")[0], folder=tmp_path)
    assert (ended.returncode, ended.stderr, ended.stdout.count("ranks=2 exchanges=")) == (0, "", 1)
    assert np.linalg.norm(np.load(tmp_path / "state.npy")) == pytest.approx(1)
