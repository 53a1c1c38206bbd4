"""The one noiseless run that all sampled flips are relative to. Stim makes it, and its result has no randomness."""

import re
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from tempfile import TemporaryFile

import numpy as np
import stim
from numpy.typing import NDArray

from qlockstep.circuit.stabilizer import StabilizerCircuit
from qlockstep.circuit.stim_gates import ANNOTATIONS
from qlockstep.errors import RequestError

_WITHOUT_EFFECT = (*ANNOTATIONS, "DETECTOR", "OBSERVABLE_INCLUDE")
_QUBIT = re.compile(r"(?<=[ !XYZ])[0-9]+")

# In bits of tableau handled. Less takes Stim well under a second.
_QUICK_WORK = 2e10
_POLL_SECONDS = 0.1
_CHILD = """import sys, stim
sys.stdout.buffer.write(stim.Circuit(sys.stdin.read()).reference_sample(bit_packed=True).tobytes())"""


def reference_bytes(circuit: StabilizerCircuit) -> int:
    """The tableau, a transposed copy of it, and the record."""
    return len(circuit.qubits) ** 2 + 2 * circuit.num_measurements


def reference_sample(circuit: StabilizerCircuit, waiting: Callable[[], None] | None = None) -> NDArray[np.uint8]:
    """Packed bits. `waiting` is called now and then during a long run."""
    if not circuit.num_measurements:
        return np.zeros(0, np.uint8)
    text = _noiseless_text(circuit)
    # A gate is a few rows of the tableau, and a random measurement up to all of them.
    width = len(circuit.qubits) + 1024
    if width * (4 * circuit.num_operations + len(circuit.qubits) * circuit.num_collapses / 8) < _QUICK_WORK:
        return np.asarray(stim.Circuit(text).reference_sample(bit_packed=True), np.uint8)
    return _run_in_child(text, waiting)


def _noiseless_text(circuit: StabilizerCircuit) -> str:
    """With the qubits numbered from 0, as the tableau grows with the square of the highest."""
    places = {str(qubit): str(place) for place, qubit in enumerate(circuit.qubits.tolist())}
    has_gaps = len(places) > 0 and circuit.qubits[-1] >= len(places)
    lines: list[str] = []
    for line in str(circuit.original.without_noise()).split("\n"):
        line = line.strip()
        if line.startswith(_WITHOUT_EFFECT):
            continue
        if has_gaps and not line.startswith(("REPEAT", "MPAD")):
            line = _QUBIT.sub(lambda number: places[number[0]], line)
        if line == "}" and lines[-1].startswith("REPEAT"):
            lines.pop()
        elif line:
            lines.append(line)
    return "\n".join(lines)


def _run_in_child(text: str, waiting: Callable[[], None] | None) -> NDArray[np.uint8]:
    """Stim holds the GIL and ignores Ctrl-C, so a long run needs a process that can be ended."""
    command = [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {sys.path!r}\n{_CHILD}"]
    with TemporaryFile() as source:
        source.write(text.encode())
        source.seek(0)
        child = subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    with child:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    bits, complaint = child.communicate(timeout=_POLL_SECONDS)
                    break
                if waiting is not None:
                    waiting()
        finally:
            child.kill()
    if child.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {child.returncode}"
        raise RequestError(f"Stim's noiseless reference run failed ({cause}). Free some memory, or supply the sample.")
    return np.frombuffer(bits, np.uint8)
