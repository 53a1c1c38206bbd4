"""Ranks that share only a TCP link, under MPICH and Open MPI. `make hosts-check` runs this. As a script, it is a rank.

Each host is a set of namespaces with its own network, name, working folder and shared memory. Where the machine does
not allow those, the ranks stay on it, and MPI is still held to TCP.
"""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
import rank_circuits
from noisy_circuits import chain, damping_model
from rank_launch import MPIEXEC
from stim_circuits import memory
from wide_circuits import brickwork

import qlockstep as ql
from qlockstep.kernels import _native

pytestmark = pytest.mark.hosts

ADDRESSES = ("192.0.2.1", "192.0.2.2")
QUBITS = 19
# Only a hang takes this long.
SECONDS = 600


def digests(comm, threads):
    options = {"comm": comm, "threads": threads, "seed": 5}
    gates = ql.run(rank_circuits.every_kind_of_gate(QUBITS, 1), shots=500, statevector=True, **options)
    outputs = {
        "state": gates.statevector is not None and gates.statevector.tobytes(),
        "counts": gates.counts,
        "dynamic": ql.run(rank_circuits.dynamic(QUBITS), shots=20, engine="dense", **options).counts,
        "mps": ql.run(brickwork(30, 4), shots=100, engine="mps", **options).counts,
    }
    for engine, qubits in (("density", 9), ("trajectories", 13)):
        outputs[engine] = ql.run(chain(qubits, 4), shots=200, noise=damping_model(), engine=engine, **options).counts
    for name, text in (("frames", str(memory())), ("near_clifford", f"H 0\nT 0\nH 0\n{memory()}")):
        outputs[name] = ql.frames.compile_detector_sampler(text, **options).sample(20_000).tobytes()
    return {name: hashlib.sha256(repr(output).encode()).hexdigest() for name, output in outputs.items()}


def serve(task):
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    levels = _native.simd_levels()
    os.environ["QLOCKSTEP_SIMD"] = levels[comm.rank % len(levels)]
    if task == "die":

        def report(done):
            if comm.rank == 3 and done > 0.2:
                print("dying", flush=True)
                os.kill(os.getpid(), signal.SIGKILL)

        ql.run(rank_circuits.every_kind_of_gate(22, 1), shots=10, comm=comm, progress=report)
    report = {"digests": digests(comm, 1 + comm.rank % 3), "library": MPI.get_vendor()[0]}
    report["hosts"] = len(set(comm.allgather(MPI.Get_processor_name())))
    try:
        ql.run(rank_circuits.prepared(QUBITS), save_state="state.npy", comm=comm)
    except ql.QlockstepError as error:
        report["saving"] = str(error)
    if not comm.rank:
        print(json.dumps(report))


class Hosts:
    def __init__(self, folder, stack):
        self.folder, self._pids = folder, []
        (folder / "work").mkdir()
        self.are_apart = subprocess.run(["unshare", "--net", "--uts", "--mount", "true"]).returncode == 0
        if self.are_apart:
            self._create(stack)

    def _create(self, stack):
        names = "".join(f"{address} host{index}\n" for index, address in enumerate(ADDRESSES))
        (self.folder / "hosts").write_text(f"127.0.0.1 localhost\n{names}")
        for index in range(2):
            setup = (
                f"hostname host{index} && mount -t tmpfs none work && mount -t tmpfs none /dev/shm && "
                "mount --bind hosts /etc/hosts && ip link set lo up && echo ready && exec cat"
            )
            command = ["unshare", "--net", "--uts", "--mount", "sh", "-c", setup]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            host = stack.enter_context(subprocess.Popen(command, cwd=self.folder, **pipes))
            assert host.stdout.readline() == b"ready\n"
            self._pids.append(str(host.pid))
        self._on(0, "ip", "link", "add", "wire", "type", "veth", "peer", "name", "wire", "netns", self._pids[1])
        for index, address in enumerate(ADDRESSES):
            self._on(index, "ip", "address", "add", f"{address}/24", "dev", "wire")
            self._on(index, "ip", "link", "set", "wire", "up")
        # What a launcher calls in place of rsh.
        (self.folder / "rsh").write_text(
            f'#!/bin/sh\ncase "$1" in host0) pid={self._pids[0]};; host1) pid={self._pids[1]};; *) exit 1;; esac\n'
            'shift\nexec nsenter --target $pid --net --uts --mount sh -c "$*"\n'
        )
        (self.folder / "rsh").chmod(0o755)

    def _entering(self, index):
        return ["nsenter", "--target", self._pids[index], "--net", "--uts", "--mount"] if self.are_apart else []

    def _on(self, index, *command):
        return subprocess.run([*self._entering(index), *command], check=True, capture_output=True).stdout

    def bytes_on_the_wire(self):
        [link] = json.loads(self._on(0, "ip", "-json", "-statistics", "link", "show", "wire"))
        return link["stats64"]["rx"]["bytes"] + link["stats64"]["tx"]["bytes"]

    def launch(self, library, task):
        variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        remote, interface = self.folder / "rsh", "wire" if self.are_apart else "lo"
        if library == "MPICH":
            variables |= {"MPICH_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": interface}
            variables["MPIR_CVAR_NOLOCAL"] = "1"
            launcher = [MPIEXEC]
            placing = ["-launcher", "rsh", "-launcher-exec", remote, "-hosts", "host0:2,host1:2"]
        else:
            variables["MPI4PY_LIBMPI"] = "libmpi.so.40"
            launcher = [shutil.which("mpiexec.openmpi"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
            for name, value in {"pml": "ob1", "btl": "tcp,self", "btl_tcp_if_include": interface}.items():
                launcher += ["--mca", name, value]
            placing = ["--mca", "plm_rsh_agent", remote, "--host", "host0:2,host1:2"]
        ranks = ["-wdir", self.folder / "work", "-n", "4", sys.executable, __file__, task]
        command = [*self._entering(0), *launcher, *(placing if self.are_apart else []), *ranks]
        pipes = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(command, env=variables, timeout=SECONDS, **pipes)


@pytest.fixture
def hosts(tmp_path):
    with ExitStack() as stack:
        yield Hosts(tmp_path, stack)


@pytest.mark.parametrize("library", ["MPICH", "Open MPI"])
def test_the_bits_are_those_of_one_process(hosts, library):
    ended = hosts.launch(library, "run")
    assert ended.returncode == 0, ended.stdout + ended.stderr
    report = json.loads(ended.stdout)
    assert (report["library"], report["digests"]) == (library, digests(None, 2))
    if hosts.are_apart:
        assert report["hosts"] == 2
        assert hosts.bytes_on_the_wire() > 16 << QUBITS
        assert "Use a shared file system" in report["saving"]


@pytest.mark.parametrize("library", ["MPICH", "Open MPI"])
def test_a_killed_rank_ends_the_job_with_an_error(hosts, library):
    ended = hosts.launch(library, "die")
    assert ended.returncode != 0
    assert "dying" in ended.stdout
    assert "digests" not in ended.stdout


if __name__ == "__main__":
    serve(sys.argv[1])
