import json
import math
from pathlib import Path

import numpy as np
import pytest
from sample_circuits import qasm3

import qlockstep as ql
from qlockstep.kernels import _native

BELL = qasm3("h q[0]; cx q[0], q[1]; c = measure q;")


def test_version(command):
    assert command("--version") == (0, f"qlockstep {ql.__version__}\n", "")


def test_the_default_is_a_histogram_of_1024_shots(command):
    code, output, errors = command("run circuit.qasm --seed 4")
    assert (code, errors) == (0, "")
    rows = [line.split() for line in output.splitlines()[1:3]]
    assert {row[0]: int(row[1]) for row in rows} == ql.run(BELL, shots=1024, seed=4).counts
    assert "seed=4" in output
    assert "engine=dense backend=cpu" in output


def test_a_long_histogram_sums_up_the_rest(command):
    _, output, _ = command("run circuit.qasm --shots 10000 --seed 0", qasm3("h q;", qubits=6))
    assert "48 more of 64 outcomes" in output
    assert len(output.splitlines()) < 30


def test_json_holds_what_the_library_returns(command):
    options = "--shots 50 --seed 1 --observable XX --observable -ZZ --precision single --threads 3 --memory-limit 1GiB"
    code, output, _ = command(f"run circuit.qasm --json --engine dense --backend cpu {options}")
    request = {"shots": 50, "seed": 1, "observables": ["XX", "-ZZ"], "precision": "single", "threads": 3}
    result = ql.run(BELL, engine="dense", backend="cpu", **request)
    assert code == 0
    assert json.loads(output) == {
        "counts": result.counts,
        "seed": 1,
        "plan": result.plan.to_dict(),
        "expectations": result.expectations.tolist(),
    }


def test_complex_expectations_in_json(command):
    report = json.loads(command("run circuit.qasm --json --observable iZZ", qasm3("x q[0];"))[1])
    assert (report["counts"], report["expectations"]) == (None, [{"real": 0, "imag": -1}])


def test_parameters(command):
    _, output, _ = command("run circuit.qasm --parameter a=1 --observable IZ", qasm3("input float a; ry(a) q[0];"))
    assert f"<IZ> = {math.cos(1):.12f}" in output


def test_the_state_is_saved_under_the_given_name(command):
    assert command("run circuit.qasm --save-state bell")[0] == 0
    assert np.load("bell").tobytes() == ql.run(BELL, statevector=True).statevector.tobytes()
    assert {file.name for file in Path().iterdir()} == {"bell", "circuit.qasm"}


@pytest.mark.parametrize("target", ["missing/state.npy", ".", "circuit.qasm"])
def test_an_unusable_state_file_is_refused_before_the_run(command, target, monkeypatch):
    monkeypatch.setattr(_native, "zero_state", lambda *_: pytest.fail("ran"))
    code, _, errors = command(f"run circuit.qasm --save-state {target}")
    assert code == 1
    assert f"the state as {target}" in errors


def test_an_interrupted_save_leaves_the_old_file(command, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    Path("state.npy").write_text("old")
    monkeypatch.setattr(np.lib.format, "write_array_header_1_0", interrupt)
    assert command("run circuit.qasm --save-state state.npy")[0] == 130
    assert Path("state.npy").read_text() == "old"
    assert {file.name for file in Path().iterdir()} == {"state.npy", "circuit.qasm"}


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        ("[bold]gone[/red].qasm", 1, "[bold]gone[/red].qasm"),
        ("circuit.qasm --shots 0", 1, "nothing"),
        ("circuit.qasm --shots -3", 1, "shots"),
        ("circuit.qasm --observable XXX", 1, "3 qubits"),
        ("circuit.qasm --backend gpu", 1, "cuda"),
        ("circuit.qasm --memory-limit 10", 1, "10 bytes"),
        ("circuit.qasm --memory-limit [/lots]", 2, "[/lots]"),
        ("circuit.qasm --shots many", 2, "--shots"),
        ("circuit.qasm --parameter a", 2, "NAME=NUMBER"),
        ("circuit.qasm --parameter 3", 2, "NAME=NUMBER"),
        ("circuit.qasm --parameter a=1 --parameter a=2", 2, "twice"),
    ],
)
def test_a_mistake_gets_a_message_and_no_output(command, arguments, code, named):
    ending, output, errors = command(f"run {arguments}")
    assert (ending, output) == (code, "")
    assert named in errors


def test_a_syntax_error_names_the_file_and_line(command):
    code, _, errors = command("run circuit.qasm", qasm3("h q[0];\nh q[;"))
    assert code == 1
    assert "circuit.qasm, line 3" in errors


def test_gradients_are_printed_by_observable_and_input(command):
    program = "OPENQASM 3; input float theta; input float phi; qubit q; U(theta, phi, 0) q;"
    line = "run circuit.qasm --observable Z --parameter phi=0 --parameter theta=0.5 --gradients"
    code, output, _ = command(line, program)
    assert code == 0
    assert f"d<Z>/d theta = {-math.sin(0.5):.12f}\nd<Z>/d phi = 0.000000000000\n" in output
    report = json.loads(command(f"{line} --json", program)[1])
    assert (report["gradients"], report["parameter_names"]) == ([pytest.approx([-math.sin(0.5), 0])], ["theta", "phi"])
    assert command(line.replace("run", "plan"), program)[0] == 0
    code, _, errors = command("run circuit.qasm --gradients", program)
    assert (code, "--observable" in errors) == (2, True)
