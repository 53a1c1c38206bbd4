"""Installs the package as users do, outside the checkout, and uses it. `make package-check` runs this.

The install from Git takes the last commit, so commit new files first.
"""

import functools
import json
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.package

ROOT = Path(__file__).parents[1]
SOURCES = ["wheel", "sdist", "git"]
INPUTS = {
    "bell.qasm": 'OPENQASM 3.0; include "stdgates.inc"; qubit[2] q; bit[2] c; h q[0]; cx q[0], q[1]; c = measure q;',
    "flip.stim": "X_ERROR(1) 1\nM 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]\n",
}
ESTIMATE = """
from qiskit import QuantumCircuit
from qlockstep.interop.qiskit import Estimator
circuit = QuantumCircuit(1)
circuit.x(0)
print(Estimator().run([(circuit, "Z")]).result()[0].data.evs)
"""
DIGEST = """
import hashlib, stim, qlockstep as ql
layer = "".join(f"U({q + 1}, 2, 3) q[{q}]; CX q[{q}], q[{(q + 5) % 12}];" for q in range(12))
digest = hashlib.sha256()
for precision in ("double", "single"):
    request = dict(shots=99, observables=["XYZ" * 4], statevector=True, seed=1, precision=precision)
    result = ql.run("OPENQASM 2.0; qreg q[12];" + 3 * layer, **request)
    digest.update(result.statevector.tobytes() + result.expectations.tobytes() + repr(result.counts).encode())
code = stim.Circuit.generated("surface_code:rotated_memory_z", distance=3, rounds=3, after_clifford_depolarization=0.01)
digest.update(ql.frames.compile_detector_sampler(code, seed=1).sample(5000).tobytes())
print(result.plan.simd, digest.hexdigest())
"""


class Installation:
    """A new virtual environment, and a folder to work in."""

    def __init__(self, folder, requirement):
        self.folder, self.programs, self.requirement = folder, folder / "venv" / "bin", requirement
        self._variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        self._variables["PATH"] = f"{self.programs}{os.pathsep}{os.environ['PATH']}"
        if str(requirement).endswith(".whl"):
            self._variables["PATH"] = str(self.programs)  # which has no compiler
        self.run(sys.executable, "-m", "venv", "venv")
        self.run(self.programs / "pip", "install", "--no-compile", requirement)
        for name, text in INPUTS.items():
            (folder / name).write_text(text)

    def run(self, *command, exit_code=0):
        """Standard output, or standard error if the command is meant to fail."""
        process = subprocess.run(command, cwd=self.folder, env=self._variables, capture_output=True, text=True)
        assert process.returncode == exit_code, process.stdout + process.stderr
        return process.stderr if exit_code else process.stdout

    def qlockstep(self, arguments, **expected):
        return self.run(self.programs / "qlockstep", *arguments.split(), **expected)

    def python(self, script, **expected):
        return self.run(self.programs / "python", "-c", script, **expected)


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    subprocess.run(["make", "dist", f"DIST={folder}", f"VENV={sys.prefix}"], cwd=ROOT, check=True)
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    requirements = {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}

    @functools.cache
    def installation_from(source):
        (folder / source).mkdir()
        return Installation(folder / source, requirements[source])

    yield installation_from
    shutil.rmtree(folder)


@pytest.fixture(scope="module", params=SOURCES)
def installed(request, install):
    return install(request.param)


def test_it_holds_the_cuda_and_verilog_sources_and_its_types(installed):
    home = Path(installed.python("import qlockstep; print(*qlockstep.__path__)").strip())
    assert home.is_relative_to(installed.folder)
    source = ROOT / "src" / "qlockstep"
    for pattern in ("*.py", "*.cu", "*.h", "*.v", "*.pyi", "py.typed"):
        there, here = ({path.relative_to(root) for path in root.rglob(pattern)} for root in (home, source))
        assert there == here != set()


def test_the_wheel_is_manylinux_and_runs_the_demo(install):
    installed = install("wheel")
    assert "manylinux" in installed.requirement.name
    assert re.search(
        "247 = (13 x 19|19 x 13)", installed.run(installed.programs / "python", ROOT / "examples" / "demo.py")
    )


def test_it_runs_a_circuit(installed):
    assert json.loads(installed.qlockstep("run bell.qasm --shots 100 --json"))["counts"].keys() == {"00", "11"}
    assert float(installed.python(ESTIMATE)) == -1


def test_it_runs_a_stim_file(installed):
    assert installed.qlockstep("detect --in flip.stim --shots 3") == "01\n" * 3


def test_it_runs_a_bench(installed):
    installed.qlockstep("bench run bell.qasm --shots 1000 --backend qlockstep_cpu")
    installed.qlockstep("bench report")
    assert "qlockstep_cpu" in (installed.folder / "report.html").read_text(encoding="utf-8")


def test_it_runs_an_mbqc_program_on_the_verilog_controller(installed):
    for tool in ("iverilog", "vvp"):
        (installed.programs / tool).symlink_to(shutil.which(tool))
    installed.qlockstep("mbqc compile bell.qasm -o bell.json")
    counts = json.loads(installed.qlockstep("mbqc run bell.json --shots 64 --rtl --json"))["counts"]
    assert counts.keys() == {"00", "11"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="Arm has a single instruction set")
@pytest.mark.parametrize(("cpu", "simd"), [("Nehalem", "scalar"), ("Haswell", "avx2")])
def test_the_wheel_gives_the_same_bits_on_an_old_cpu(install, cpu, simd):
    """The emulator stops at any instruction that the CPU lacks. Nehalem is the oldest on which NumPy runs."""
    installed = install("wheel")
    python = (shutil.which("qemu-x86_64"), "-cpu", cpu, installed.programs / "python", "-c")
    if forced := os.environ.get("OPENBLAS_CORETYPE"):
        numpy_alone = subprocess.run([*python, "import numpy"], cwd=installed.folder, capture_output=True)
        if numpy_alone.returncode == -signal.SIGILL:
            pytest.skip(f"OPENBLAS_CORETYPE={forced} makes NumPy itself use instructions that {cpu} lacks")
    emulated = installed.run(*python, DIGEST)
    assert emulated.split() == [simd, installed.python(DIGEST).split()[1]]


def follow_advice(installed, message):
    """Takes the extra from the wheel rather than from a clone, which would compile everything again."""
    [extra] = re.findall(r'pip install "\.(\[\w+\])"', message)
    installed.run(installed.programs / "pip", "install", f"{installed.requirement}{extra}")


def test_a_missing_extra_names_a_command_that_installs_it(install):
    installed = install("wheel")
    follow_advice(installed, installed.python("import qlockstep.interop.sinter", exit_code=1))
    installed.python("import qlockstep.interop.sinter")
    follow_advice(installed, installed.qlockstep("run bell.qasm --backend cuda", exit_code=1))
    assert "pip install" not in installed.qlockstep("doctor")
