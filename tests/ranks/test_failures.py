import os
import signal
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import rank_circuits
from qiskit import QuantumCircuit
from rank_launch import launch, on_ranks
from sample_circuits import layered, qasm3

import qlockstep as ql
from qlockstep.engines.tiles.split.slices import CpuSlice
from qlockstep.errors import EndlessLoopError, RandomStateError, RankError, RequestError
from qlockstep.kernels import _native
from qlockstep.runtime import state_file

QUBITS = 18
NOISY = "X_ERROR(0.25) 0 1\nM 0 1"


def _run(comm, circuit=None, **request):
    return ql.run(layered(QUBITS, 6) if circuit is None else circuit, comm=comm, **{"shots": 10} | request)


def _with(comm, rank, usual, odd):
    return odd if comm.rank == rank else usual


def _in_an_exchange(action, comm):
    """Rank 2 stops between two messages, while its partner waits for the second."""
    unpack, calls = CpuSlice.unpack, iter(range(100))

    def failing(*arguments):
        if comm.rank == 2 and next(calls) == 2:
            action()
        unpack(*arguments)

    with patch.object(CpuSlice, "unpack", failing):
        return _run(comm)


def _raise():
    raise ZeroDivisionError("a bug")


def _three_ranks(comm):
    part = comm.Split(comm.rank == 3)
    try:
        return _run(part)
    finally:
        part.Free()


def _endless(comm):
    circuit = QuantumCircuit(QUBITS, 1).compose(layered(QUBITS - 1, 2), range(1, QUBITS))
    circuit.cz(0, 1)
    with circuit.while_loop((circuit.clbits[0], 0)):
        circuit.swap(QUBITS - 1, 5)
        circuit.cz(0, 1)
        circuit.measure(0, 0)
    return _run(comm, circuit, engine="dense")


def _conditions(comm):
    """The circuits differ only in what a function of the condition has captured."""
    body = f"h q; c = measure q; if (c[0:{_with(comm, 1, 1, 2)}] == 1) x q[0];"
    return _run(comm, qasm3(body, 3, 3))


def _copies_of_one_file(comm):
    file = Path(f"copy{comm.rank}.qasm")
    file.write_text(qasm3("h q; c = measure q; while (popcount(c) == 1) { h q; c = measure q; }"))
    return _run(comm, file)


def _sampler_after_a_failure(comm):
    sampler = ql.frames.compile_sampler(NOISY, seed=1, comm=comm)
    with pytest.raises(ql.QlockstepError, match=r"Rank 0 of 4 failed: Cannot write missing/shots"):
        sampler.sample_write(9000, filepath="missing/shots")
    return sampler.sample(9000)


def _killed(comm):
    pieces = state_file._pieces

    def dying(*arguments):
        if comm.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return pieces(*arguments)

    with patch.object(state_file, "_pieces", dying):
        _run(comm, save_state="state.npy")


def _killed_among_shots(comm):
    def report(done):
        if comm.rank == 1 and done > 0.3:
            os.kill(os.getpid(), signal.SIGKILL)

    sampler = ql.frames.compile_sampler("M " + "0 " * 2000, comm=comm)
    sampler.sample_write(400_000, filepath="state.npy", format="b8", progress=report)


ONE_MESSAGE = {
    "angles": (
        lambda comm: _run(comm, layered(QUBITS, 2, seed=_with(comm, 3, 0, 1))),
        "Ranks 0 and 3 have different circuits",
    ),
    "conditions": (_conditions, "Ranks 0 and 1 have different circuits"),
    "observables": (
        lambda comm: _run(comm, observables=_with(comm, 1, "X", "Z") * QUBITS),
        "Ranks 0 and 1 have different observables",
    ),
    "shots": (lambda comm: _run(comm, shots=1 + comm.rank), "Ranks 0 and 1 have different shots"),
    "seeds": (lambda comm: _run(comm, seed=_with(comm, 2, None, 4)), "Ranks 0 and 2 have different seeds"),
    "calls": (
        lambda comm: _run(comm) if comm.rank else ql.frames.compile_sampler(NOISY, comm=comm),
        "Ranks 0 and 1 have different",
    ),
    "plan and run": (
        lambda comm: _run(comm) if comm.rank else ql.plan(layered(QUBITS, 6), shots=10, comm=comm),
        "Ranks 0 and 1 have taken different paths",
    ),
    "noise": (
        lambda comm: ql.frames.compile_sampler(f"X_ERROR({_with(comm, 1, 0.1, 0.1 + 1e-12)}) 0\nM 0", comm=comm),
        "Ranks 0 and 1 have different circuits",
    ),
    "samples": (
        lambda comm: ql.frames.compile_sampler(NOISY, comm=comm).sample(_with(comm, 2, 10, 11)),
        "Ranks 0 and 2 have different calls",
    ),
    "argument": (lambda comm: _run(comm, threads=_with(comm, 1, 1, 0)), "Rank 1 of 4 failed: threads must be"),
    "file": (lambda comm: _run(comm, _with(comm, 3, None, Path("gone.qasm"))), "Rank 3 of 4 failed: .*gone.qasm"),
    "memory": (
        lambda comm: _run(comm, memory_limit=_with(comm, 2, None, 1000)),
        "Rank 2 of 4 failed: .*1 MiB for each of 4 slices of 18 qubits",
    ),
    "gathering": (
        lambda comm: _run(comm, layered(QUBITS + 8, 2), statevector=True, memory_limit=1 << 29),
        "Rank 0 of 4 failed: .*whole statevector of 26 qubits on rank 0.*save_state",
    ),
    "folder": (lambda comm: _run(comm, save_state="missing/state.npy"), "Rank 0 of 4 failed: Cannot save the state"),
}
JOBS = {
    **{name: job for name, (job, _) in ONE_MESSAGE.items()},
    "bug": partial(_in_an_exchange, _raise),
    "interrupt": partial(_in_an_exchange, partial(signal.raise_signal, signal.SIGINT)),
    "three ranks": _three_ranks,
    "random state": lambda comm: _run(comm, rank_circuits.dynamic(QUBITS), statevector=True),
    "endless": _endless,
    "copies": _copies_of_one_file,
    "sampler": _sampler_after_a_failure,
    "handler": lambda comm: signal.getsignal(signal.SIGINT) is signal.default_int_handler,
    "killed": _killed,
    "killed among shots": _killed_among_shots,
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    names = [name for name in JOBS if not name.startswith("killed")]
    return on_ranks(4, __file__, names, tmp_path_factory.mktemp("ranks"))


@pytest.mark.parametrize("name", ONE_MESSAGE)
def test_all_ranks_end_with_one_message(outcomes, name):
    assert len(set(map(repr, outcomes[name]))) == 1
    with pytest.raises(RankError, match=ONE_MESSAGE[name][1]):
        raise outcomes[name][0]


def test_a_bug_keeps_its_own_exception_where_it_happens(outcomes):
    assert list(map(type, outcomes["bug"])) == [RankError, RankError, ZeroDivisionError, RankError]
    assert str(outcomes["bug"][0]) == "Rank 2 of 4 failed: ZeroDivisionError('a bug')"


def test_ctrl_c_on_one_rank_stops_all(outcomes):
    assert set(map(type, outcomes["interrupt"])) == {KeyboardInterrupt}
    assert all(outcomes["handler"])


def test_the_number_of_ranks_is_a_power_of_two(outcomes):
    *three, one = outcomes["three ranks"]
    assert set(map(str, three)) == {"The number of ranks must be a power of two, not 3. Use 2 or 4."}
    assert sum(one.counts.values()) == 10


@pytest.mark.parametrize(("name", "kind"), [("random state", RandomStateError), ("endless", EndlessLoopError)])
def test_an_error_that_all_ranks_meet_is_that_of_one_process(outcomes, name, kind):
    with pytest.raises(kind) as alone:
        JOBS[name](None)
    assert set(map(repr, outcomes[name])) == {repr(alone.value)}


def test_a_file_may_have_another_path_on_each_rank(outcomes):
    assert [sum(result.counts.values()) for result in outcomes["copies"]] == [10] * 4


def test_a_call_that_fails_takes_no_shots(outcomes):
    expected = ql.frames.compile_sampler(NOISY, seed=1).sample(9000)
    assert all(np.array_equal(table, expected) for table in outcomes["sampler"])


@pytest.mark.parametrize("name", ["killed", "killed among shots"])
def test_a_killed_rank_leaves_the_old_file(tmp_path, name):
    (tmp_path / "state.npy").write_text("old")
    assert launch(2, __file__, [name], tmp_path).returncode != 0
    assert (tmp_path / "state.npy").read_text() == "old"
    (hidden,) = tmp_path.glob(".*.partial")
    with pytest.raises((ValueError, EOFError)):
        np.load(hidden)


@pytest.mark.parametrize("comm", [4, "world", True])
def test_only_a_communicator_is_one(comm):
    with pytest.raises(RequestError, match="intracommunicator"):
        _run(comm)
    assert "mpi4py.MPI" not in sys.modules


@pytest.mark.parametrize("file", [True, 3, b"state.npy", "a\0b", ""])
def test_only_the_path_of_a_file_takes_a_state(file):
    with pytest.raises(RequestError, match=r"save_state must be a path|not a regular file"):
        _run(None, save_state=file)


def test_a_state_larger_than_the_disk_is_refused_before_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(_native, "zero_state", lambda *_: pytest.fail("allocated a state"))
    with pytest.raises(RequestError, match="It takes 1 EiB, but the disk has"):
        ql.run(QuantumCircuit(56), save_state=tmp_path / "state.npy", memory_limit=2**61)
    assert not list(tmp_path.iterdir())
