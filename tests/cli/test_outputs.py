import json

import numpy as np
import pytest
from sample_circuits import qasm3

ROOT_HALF = 0.5**0.5


def test_probabilities_and_amplitudes(command):
    code, output, _ = command("run circuit.qasm --probabilities --amplitude 11 --amplitude 01")
    assert code == 0
    assert output.startswith(
        "P(00) = 0.500000000000\nP(11) = 0.500000000000\n\n"
        "<11|state> = 0.707106781187+0.000000000000j\n<01|state> = 0.000000000000+0.000000000000j\n"
    )
    report = json.loads(command("run circuit.qasm --probabilities --qubits 1 --amplitude 00 --json")[1])
    assert (report["counts"], report["probabilities"]) == (None, pytest.approx([0.5, 0.5]))
    assert report["amplitudes"] == [{"real": pytest.approx(ROOT_HALF), "imag": 0}]


def test_only_the_likeliest_are_printed(command):
    output = command("run circuit.qasm --probabilities", qasm3("ry(1) q;", 7, 1))[1]
    assert (output.count("P("), "P(0000000)" in output, "and 96 more" in output) == (32, True, True)


def test_a_unitary_and_an_initial_state(command):
    np.save("start.npy", [0, 0, 1.0, 0])
    options = "circuit.qasm --initial-state start.npy --unitary u.npy"
    assert command(f"plan {options}")[0] == command(f"run {options} --save-state end.npy")[0] == 0
    assert np.load("u.npy")[:, 0] == pytest.approx([ROOT_HALF, 0, 0, ROOT_HALF])
    assert np.load("end.npy") == pytest.approx([0, ROOT_HALF, ROOT_HALF, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--amplitude 1", "one bit for each"),
        ("--initial-state none.npy", "no such file"),
        ("--initial-state circuit.qasm", "no whole .npy file"),
        ("--initial-state u.npy --unitary u.npy", "would overwrite"),
    ],
)
def test_refusals(command, options, message):
    code, _, errors = command(f"run circuit.qasm {options}")
    assert code != 0
    assert message in " ".join(errors.split())
