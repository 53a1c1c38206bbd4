"""What only a real process shows: signals, pipes, terminals and encodings."""

import os
import pty
import select
import signal
import subprocess
import sys

import pytest
from sample_circuits import qasm3

LAYER = "h q; t q;" + "".join(f"cx q[{qubit}], q[{qubit + 1}];" for qubit in range(23))
MINUTES_OF_GATES = qasm3(f"for int i in [1:400] {{ {LAYER} }}", qubits=24)
MINUTES_OF_BRANCHES = qasm3("for int i in [1:400] { h q[0]; t q[0]; c[0] = measure q[0]; }")


@pytest.fixture
def command_for(tmp_path):
    def command(text, *options):
        file = tmp_path / "circuit.qasm"
        file.write_text(text)
        return [sys.executable, "-m", "qlockstep", "run", file, *options]

    return command


def read_screen(terminal, until=None):
    """Ends when the text appears, the program has gone, or nothing comes for a minute."""
    screen = b""
    while not (until and until in screen) and select.select([terminal], [], [], 60)[0]:
        try:
            chunk = os.read(terminal, 4096)
        except OSError:
            break
        if not chunk:
            break
        screen += chunk
    return screen


@pytest.mark.parametrize("text", [MINUTES_OF_GATES, MINUTES_OF_BRANCHES], ids=["gates", "branches"])
def test_a_long_run_shows_progress_and_stops_on_ctrl_c(command_for, text):
    terminal, stderr = pty.openpty()
    with subprocess.Popen(
        command_for(text, "--shots", "1000000", "--threads", "1", "--engine", "dense"),
        stdout=subprocess.PIPE,
        stderr=stderr,
        env={"PATH": os.defpath, "TERM": "xterm"}
        | {name: os.environ[name] for name in ("XDG_CACHE_HOME", "PYTHONPATH") if name in os.environ},
        # A test run that was started in the background ignores SIGINT, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(stderr)
        try:
            assert b"Simulating" in read_screen(terminal, until=b"Simulating")
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=5) == 130
            assert b"Traceback" not in read_screen(terminal)
            assert process.stdout.read() == b""
        finally:
            process.kill()
            os.close(terminal)


def test_a_closed_pipe_ends_quietly(command_for):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as stdout:
        process = subprocess.run(command_for(qasm3("h q;")), stdout=stdout, stderr=subprocess.PIPE)
    assert (process.returncode, process.stderr) == (1, b"")


def test_an_unwritable_stdout_gets_one_line(command_for):
    command = command_for(qasm3("h q;"))
    with open(os.devnull) as read_only:
        process = subprocess.run(command, stdout=read_only, stderr=subprocess.PIPE, text=True)
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 1


def test_an_ascii_terminal(command_for, tmp_path):
    command = command_for(qasm3("x q;"), "--shots", "1", "--save-state", tmp_path / "ψ.npy")
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"###" in output
    assert rb"\u03c8.npy" in output
