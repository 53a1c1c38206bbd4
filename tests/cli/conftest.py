import shlex
import sys
from pathlib import Path

import pytest
from sample_circuits import qasm3

from qlockstep.cli import main

BELL = qasm3("h q[0]; cx q[0], q[1]; c = measure q;")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds circuit.qasm. Gives its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)

    def call(line, text=BELL):
        Path("circuit.qasm").write_text(text)
        monkeypatch.setattr(sys, "argv", ["qlockstep", *shlex.split(line)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return call
