import json
from pathlib import Path

import numpy as np
import pytest
from noisy_circuits import chain, damping_model
from qiskit import qasm2

import qlockstep as ql

TEXT = qasm2.dumps(chain(3, 3))


@pytest.fixture
def noisy(command):
    Path("noise.json").write_text(json.dumps(damping_model().to_dict(serializable=True)))
    return lambda options, verb="run", text=TEXT: command(f"{verb} circuit.qasm --noise noise.json {options}", text)


def test_json_holds_what_the_library_returns(noisy):
    code, output, _ = noisy("--shots 99 --observable ZZI --trajectories 50 --engine trajectories --seed 1 --json")
    request = {"shots": 99, "observables": "ZZI", "trajectories": 50, "engine": "trajectories", "seed": 1}
    result, report = ql.run(TEXT, noise=damping_model(), **request), json.loads(output)
    assert (code, report["counts"], report["standard_errors"]) == (0, result.counts, result.standard_errors.tolist())


def test_an_estimate_shows_its_error(noisy):
    assert " +/- 0.0" in noisy("--observable ZZI --trajectories 500 --engine trajectories")[1]
    assert "+/-" not in noisy("--observable ZZI")[1]


def test_a_density_matrix_is_saved(noisy):
    code, output, _ = noisy("--density-matrix rho.npy --qubits 2,0")
    assert (code, "shots=" in output) == (0, False)
    assert (np.load("rho.npy") == ql.run(TEXT, noise=damping_model(), density_matrix=[2, 0]).density_matrix).all()
    assert "engine=density" in noisy("--density-matrix other.npy", "plan")[1]
    assert not Path("other.npy").exists()


def test_a_warning_is_one_line(noisy):
    code, _, errors = noisy("", text="OPENQASM 2.0; qreg q[1]; U(1, 0, 0) q;")
    assert (code, errors.count("\n")) == (0, 1)
    assert errors.startswith("Warning: No gate error")


@pytest.mark.parametrize(
    ("options", "exit_code", "words"),
    [
        ("--save-state state.npy", 1, "no statevector"),
        ("--save-state noise.json", 1, "overwrite"),
        ("--density-matrix noise.json", 1, "overwrite"),
        ("--density-matrix missing/rho.npy", 1, "folder that exists"),
        ("--density-matrix rho.npy --qubits 7", 1, "qubit 7"),
        ("--density-matrix rho.npy --qubits one", 2, "list of qubits"),
        ("--qubits 1", 2, "--density-matrix"),
        ("--noise circuit.qasm", 1, "circuit.qasm: this is no noise model"),
    ],
)
def test_bad_options_are_named(noisy, options, exit_code, words):
    code, output, errors = noisy(options)
    assert (code, output) == (exit_code, "")
    assert words in errors
