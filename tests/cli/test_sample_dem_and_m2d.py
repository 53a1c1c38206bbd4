import io
import shlex
import sys
from pathlib import Path

import pytest
import stim

CIRCUIT = """
CX sweep[1] 0
X 1
X_ERROR(0.3) 0 1 2
M 0 1
CX rec[-1] 2
M 2
DETECTOR rec[-3]
DETECTOR rec[-2]
DETECTOR rec[-1]
OBSERVABLE_INCLUDE(1) rec[-1]
"""


def outputs_of_both(command, line):
    results = []
    for run in (lambda: command(line)[0], lambda: stim.main(command_line_args=shlex.split(line))):
        for name in ("out", "obs"):
            Path(name).write_bytes(b"")
        assert run() == 0
        results.append([Path(name).read_bytes() for name in ("out", "obs")])
    return results


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--append_observables --out_format dets",
        "--sweep swept --sweep_format hits --obs_out obs --obs_out_format r8",
        "--skip_reference_sample --out_format=b8",
        "--ran_without_feedback --append_observables --sweep swept --sweep_format hits",
    ],
)
def test_m2d_equals_stims(command, flags):
    Path("circuit.stim").write_text(CIRCUIT)
    Path("swept").write_text("1\n\n0,1\n0\n" * 25)
    assert command("sample --in circuit.stim --shots 100 --seed 1 --out measured --out_format b8")[0] == 0
    ours, theirs = outputs_of_both(
        command, f"m2d --circuit circuit.stim --in measured --in_format b8 --out out {flags}"
    )
    assert ours == theirs


def test_sample_dem_records_errors_that_stim_replays(command):
    stim.Circuit(CIRCUIT).detector_error_model().to_file("model.dem")
    common = "sample_dem --in model.dem --shots 100 --out out --out_format dets --obs_out obs"
    assert command(f"{common} --seed 1 --err_out errors --err_out_format r8")[0] == 0
    drawn = [Path(name).read_bytes() for name in ("out", "obs")]
    assert outputs_of_both(command, f"{common} --replay_err_in errors --replay_err_in_format r8") == [drawn, drawn]


@pytest.mark.parametrize(
    ("line", "given", "ending"),
    [
        ("sample_dem --shots 2", "error(1) D1", (0, "01\n01\n", "")),
        ("m2d --circuit circuit.stim", "011\n111\n", (0, "000\n100\n", "")),
        ("m2d --circuit circuit.stim", "011\n11", (1, "", "shot 2 is cut off after 2 bits. Each shot should have 3")),
        ("m2d --circuit circuit.stim --in missing", "", (1, "", "Cannot read missing: no such file")),
        ("m2d --circuit circuit.stim --out circuit.stim", "", (1, "", "would overwrite the circuit")),
        ("sample_dem --in circuit.stim", "", (1, "", "circuit.stim, line 2: ")),
    ],
)
def test_pipes_and_refusals(command, monkeypatch, line, given, ending):
    Path("circuit.stim").write_text(CIRCUIT)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(given.encode())))
    code, out, error = command(line)
    assert (code, out) == ending[:2]
    assert ending[2] in error
