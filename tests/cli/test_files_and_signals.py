"""A command that fails or is terminated keeps the earlier file, and leaves no other file and no process."""

import os
import resource
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

import qlockstep as ql

NOISY = "X_ERROR(0.5) 0\nM 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]\n"
WIDE = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[8]; h q;'


@pytest.fixture
def folder(command, monkeypatch):
    monkeypatch.setenv("QLOCKSTEP_BENCH_HOME", str(Path("bench").absolute()))
    Path("c.stim").write_text(NOISY)
    Path("c.dem").write_text("error(0.5) D0 L0")
    Path("m.01").write_text("0\n1\n" * 500)
    return Path.cwd()


@pytest.fixture
def full_disk(monkeypatch):
    """Python ignores SIGXFSZ, so a write past the limit fails as on a full disk."""
    # An import would otherwise leave its bytecode cut short.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size or limits[0], limits[1]))
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    "line",
    [
        "sample --in c.stim --shots 1000 --out old.01",
        "detect --in c.stim --shots 1000 --out old.01",
        # One file fits, and must not be replaced without the other.
        "detect --in c.stim --shots 192 --out old.01 --obs_out_format ptb64 --obs_out old.obs",
        "detect --in c.stim --shots 192 --out_format ptb64 --obs_out old.01 --out old.obs",
        "sample_dem --in c.dem --shots 1000 --out old.01",
        "m2d --circuit c.stim --in m.01 --out old.01",
        "run circuit.qasm --save-state old.npy",
        "mbqc compile circuit.qasm -o old.json",
        "bench export old.jsonl",
        "bench export old.csv",
        "bench report old.html",
    ],
)
def test_a_full_disk_keeps_the_earlier_files(command, folder, full_disk, line):
    if line.startswith("bench"):
        assert command("bench run fourier --sizes 6 -b qlockstep_cpu --repeats 1")[0] == 0
    outputs = [Path(word) for word in line.split() if word.startswith("old.")]
    for file in outputs:
        file.write_text("earlier")
    full_disk(200)
    code, _, errors = command(line, WIDE)
    full_disk(None)
    assert code == 1
    assert "too large" in errors
    assert {file.read_text() for file in outputs} == {"earlier"}
    assert not list(folder.glob(".*"))


def test_a_new_file_keeps_the_mode_of_the_earlier_one_and_a_link_to_it(command, folder):
    Path("private.01").touch(0o600)
    Path("link.01").symlink_to("private.01")
    assert command("sample --in c.stim --shots 5 --out link.01")[0] == 0
    assert (stat.S_IMODE(os.stat("private.01").st_mode), os.stat("private.01").st_size) == (0o600, 10)


def test_a_file_that_the_caller_holds_open_gets_the_shots():
    with tempfile.NamedTemporaryFile() as file:
        ql.frames.compile_sampler("X 0\nM 0\n").sample_write(3, filepath=file.name)
        assert file.read() == b"1\n1\n1\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    ("line", "sign"),
    [
        ("detect --in c.stim --shots 1000000000000 --out old.01 --obs_out old.obs", ".*.partial"),
        ("bench run fourier --sizes 20 -b qlockstep_cpu --repeats 1000", "temporary/qlockstep-bench-*"),
    ],
)
def test_termination_leaves_nothing(folder, line, sign, number):
    Path("old.01").write_text("earlier")
    Path("temporary").mkdir()
    variables = os.environ | {"TMPDIR": str(folder / "temporary")}
    with subprocess.Popen(
        [sys.executable, "-m", "qlockstep", *line.split()],
        env=variables,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        children = []
        while process.poll() is None and not (list(folder.glob(sign)) and (children or "bench" not in line)):
            time.sleep(0.01)
            children = psutil.Process(process.pid).children()
        process.send_signal(number)
    assert process.returncode == -number
    assert not psutil.wait_procs(children, timeout=60)[1]
    assert (Path("old.01").read_text(), list(folder.glob(sign))) == ("earlier", [])


def test_a_programs_own_handler_stays_in_place(folder):
    def during(_):
        assert signal.getsignal(signal.SIGTERM) is print

    before = signal.signal(signal.SIGTERM, print)
    try:
        ql.frames.compile_sampler(NOISY).sample_write(10, filepath="shots.01", progress=during)
    finally:
        assert signal.signal(signal.SIGTERM, before) is print
