"""What each SDK needs, and the environment of its own in which `qlockstep bench install` puts it."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

import platformdirs

from qlockstep._termination import cleaning_up
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import BenchError, RunError

_COMPLETE = "installed.txt"


@dataclass(frozen=True)
class Sdk:
    """The first requirement is the package that tells whether the SDK is there."""

    requirements: tuple[str, ...]
    needs_gpu: bool = False
    least_python: tuple[int, int] = (3, 11)

    @property
    def packages(self) -> tuple[str, ...]:
        return tuple(re.split("[<>=]", requirement)[0] for requirement in self.requirements)

    def base_python(self) -> str | None:
        """This interpreter, or if that is too old, a newer one on the PATH."""
        if sys.version_info >= self.least_python:
            return sys.executable
        found = (shutil.which(f"python3.{minor}") for minor in range(self.least_python[1], self.least_python[1] + 10))
        # A version manager puts a name there even for an interpreter that it will not start.
        runs = (subprocess.run([own, "-V"], capture_output=True, check=False) for own in filter(None, found))
        return next((run.args[0] for run in runs if not run.returncode), None)


# Strawberry Fields imports pkg_resources, which later releases of setuptools lack. Without a lower bound on each
# package, a resolver may settle a conflict with a release so old that it has no wheel.
_STRAWBERRY_FIELDS = ("strawberryfields>=0.23", "thewalrus>=0.21", "scipy>=1.13", "setuptools<81")
SDKS = {
    "aer": Sdk(("qiskit-aer>=0.17", "qiskit")),
    "aer_gpu": Sdk(("qiskit-aer-gpu>=0.17", "qiskit"), needs_gpu=True),
    "lightning": Sdk(("pennylane-lightning>=0.45", "pennylane>=0.45")),
    "lightning_kokkos": Sdk(("pennylane-lightning-kokkos>=0.45", "pennylane>=0.45")),
    "lightning_gpu": Sdk(("pennylane-lightning-gpu>=0.45", "pennylane>=0.45"), needs_gpu=True),
    "cudaq": Sdk(("cuda-quantum-cu13>=0.16",)),
    "qrack": Sdk(("pyqrack-cpu>=2.31,<3",)),
    "qrack_opencl": Sdk(("pyqrack>=2.31,<3",), needs_gpu=True),
    "qrack_cuda": Sdk(("pyqrack-cuda>=2.31,<3",), needs_gpu=True),
    "braket": Sdk(("amazon-braket-sdk>=1.127", "amazon-braket-default-simulator>=1.41")),
    "strawberry_fields": Sdk(_STRAWBERRY_FIELDS),
    "strawberry_fields_tf": Sdk(("tensorflow-cpu>=2.18", *_STRAWBERRY_FIELDS)),
    "strawberry_fields_tf_gpu": Sdk(("tensorflow>=2.18", *_STRAWBERRY_FIELDS), needs_gpu=True),
    "thewalrus": Sdk(("thewalrus>=0.21",)),
    # With NumPy 2.5 Bloqade imports, and then fails in every run.
    "bloqade": Sdk(("bloqade-analog>=0.16.9", "numpy<2.5")),
    "qsim": Sdk(("qsimcirq>=0.22", "cirq-core")),
    "quimb": Sdk(("quimb>=1.11",)),
    "qulacs": Sdk(("qulacs>=0.6.12",)),
    "pymatching": Sdk(("pymatching>=2.2.2", "stim>=1.16")),
    "stim": Sdk(("stim>=1.16",)),
    "clifft": Sdk(("clifft>=0.14", "stim>=1.16"), least_python=(3, 12)),
}


def folder_of(sdk: str) -> Path:
    home = os.environ.get("QLOCKSTEP_BENCH_HOME") or platformdirs.user_data_path("qlockstep") / "bench"
    return Path(home).absolute() / sdk


def interpreter(adapter: Adapter) -> str:
    """The adapter's own choice, or else the SDK's environment, or else this interpreter."""
    if adapter.python is not None:
        return os.fspath(adapter.python)
    if adapter.sdk is None or adapter.sdk not in SDKS:
        return sys.executable
    if (folder_of(adapter.sdk) / _COMPLETE).exists():
        return str(folder_of(adapter.sdk) / "bin" / "python")
    package = SDKS[adapter.sdk].packages[0]
    try:
        metadata.version(package)
    except metadata.PackageNotFoundError:
        raise RunError("unavailable", f"{package} is missing. Run: qlockstep bench install {adapter.sdk}") from None
    return sys.executable


def install(sdk: str) -> Path:
    """Makes the environment afresh, with uv if there is one and with pip if not. Their output goes to stderr."""
    folder, requirements = folder_of(sdk), ["numpy>=2", *SDKS[sdk].requirements]
    if (base := SDKS[sdk].base_python()) is None:
        least = "{}.{}".format(*SDKS[sdk].least_python)
        raise BenchError(f"{sdk} needs Python {least} or later. Put python{least} on the PATH, and install it again.")
    if "qiskit" in requirements:
        # Circuits reach the worker as pickles, which only the same release is sure to read.
        requirements.append(f"qiskit=={metadata.version('qiskit')}")
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        raise BenchError(f"{folder} holds other files. Move them, or set QLOCKSTEP_BENCH_HOME to another folder.")
    python = str(folder / "bin" / "python")
    uv = [sys.executable, "-m", "uv"] if find_spec("uv") else ["uv"] if shutil.which("uv") else None
    make = [base, "-m", "venv", "--clear", str(folder), *(["--without-pip"] if uv else [])]
    # Unlike pip, uv leaves compiling to the first import, which would then count against the first sweep.
    options = ["--compile-bytecode", "--python", python] if uv else []
    fill = [*(uv or [python, "-m"]), "pip", "install", "--quiet", *options]
    for command in (make, [*fill, *requirements]):
        with cleaning_up():
            code = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=2, check=False).returncode
        if code:
            raise BenchError(
                f"Installing {sdk} in {folder} failed with exit code {code}; the installer's reason is above. "
                f"You can also install {shlex.join(requirements)} yourself and give the adapter that python."
            )
    (folder / _COMPLETE).write_text("\n".join(requirements) + "\n")
    return folder
