import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import stim
from stim_circuits import memory

ZEROS = "0 " * 254
# Every outcome is certain. The runs of zeros are those around which r8 needs a second byte.
CERTAIN = (
    f"X_ERROR(1) 1\nX 2\nM 1 {ZEROS} 2 {ZEROS} 0 1 !0 {ZEROS} 0 0\n"
    + "".join(f"DETECTOR rec[-{back}]\n" for back in range(769, 0, -1))
    + "OBSERVABLE_INCLUDE(1) rec[-769]\nOBSERVABLE_INCLUDE(10) rec[-258]\n"
)
FORMATS = ["01", "b8", "r8", "ptb64", "hits", "dets"]
COMMAND = [sys.executable, "-m", "qlockstep"]


def outputs_of(run, arguments):
    files = [Path("out"), Path("obs")]
    for file in files:
        file.write_bytes(b"")
    assert run(f"{arguments} --in circuit.stim --out out") == 0
    return [file.read_bytes() for file in files]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("circuit", [CERTAIN, "H 0"], ids=["certain", "no results"])
@pytest.mark.parametrize(
    "arguments",
    [
        "sample --out_format {format}",
        "sample --out_format={format} --skip_reference_sample --skip_loop_folding",
        "detect --out_format {format}",
        "detect --out_format {format} --append_observables --seed 5",
        "detect --out_format {format} --prepend_observables",
        "detect --out_format hits --obs_out obs --obs_out_format {format}",
    ],
)
def test_certain_output_equals_stims(command, arguments, circuit, format):
    Path("circuit.stim").write_text(circuit)
    arguments = arguments.format(format=format) + " --shots 128"
    ours = outputs_of(lambda line: command(line)[0], arguments)
    assert ours == outputs_of(lambda line: stim.main(command_line_args=line.split()), arguments)


def test_pipes():
    done = subprocess.run([*COMMAND, "sample"], input=b"X 1\r\nM 0 1", capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"01\n", b"")


def test_a_reader_that_leaves_ends_the_run_quietly():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "detect", "--shots", str(10**12)], **pipes) as process:
        process.stdin.write(str(memory()).encode())
        process.stdin.close()
        assert len(process.stdout.readline()) == 25
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("arguments", "cause"), [("detect --in circuit.stim", "rec[-1]"), ("sample --in a.stim --out a.stim", "overwrite")]
)
def test_a_refusal_is_one_line_and_touches_no_file(arguments, cause, tmp_path):
    (tmp_path / "circuit.stim").write_text("DETECTOR rec[-1]")
    (tmp_path / "a.stim").write_text("M 0")
    done = subprocess.run([*COMMAND, *arguments.split()], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert cause in done.stderr
    assert (tmp_path / "a.stim").read_text() == "M 0"


@pytest.mark.parametrize("command", ["detect", "sample"])
def test_one_long_shot_shows_progress_and_stops_on_ctrl_c(command, tmp_path):
    """For `sample`, the time goes into the reference run."""
    qubits = " ".join(map(str, range(2000)))
    loop = f"REPEAT 1000000000 {{\nC_XYZ {qubits}\nCX {qubits} 1 2 1999 0\n}}"
    (tmp_path / "long.stim").write_text(f"{loop}\nM 0\nDETECTOR rec[-1]")
    terminal, stderr = pty.openpty()
    with subprocess.Popen(
        [*COMMAND, command, "--in", tmp_path / "long.stim"],
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(stderr)
        try:
            screen = b""
            while b"%" not in screen and select.select([terminal], [], [], 60)[0]:
                screen += os.read(terminal, 4096)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()
            os.close(terminal)
    assert b"%" in screen
