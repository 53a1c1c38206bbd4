"""The stored folders, and what their files hold as plain values, read through public names."""

import io
import json
import re
import runpy
import sys
from contextlib import redirect_stdout, suppress
from inspect import signature
from pathlib import Path
from unittest.mock import patch

from qiskit import QuantumCircuit

RELEASES = sorted(file.parent for file in Path(__file__).parent.glob("*/values.json"))

_PLAN = "strategy precision simd threads memory_bytes seconds calibrated reasons ranks exchanges sent_bytes"
_REGION = "qubits engine backend passes work seconds memory_bytes device_bytes reasons ranks"


def stored_values(release):
    return json.loads((release / "values.json").read_text(encoding="utf-8"))


def cut_to(now, then):
    """`now` without the keys that `then` lacks, since a later release may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: cut_to(value, then[key]) for key, value in now.items() if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(cut_to, now, then))
    return now


def three_qubits():
    """The circuit of the stored states, the dense result and the pattern. A later folder needs the same one."""
    circuit = QuantumCircuit(3, 3)
    circuit.ry(1.0, 0)
    circuit.cx(0, 1)
    circuit.u(0.5, 1.5, 2.5, 2)
    circuit.cx(2, 1)
    circuit.measure([0, 1, 2], [2, 0, 1])
    return circuit


def of_result(result):
    """A `repr` also tells a tuple from a list, and keeps the order of the counts."""
    plan = result.plan
    return {
        "counts": repr(result.counts),
        "expectations": _of_array(result.expectations),
        "statevector": _of_array(result.statevector),
        "seed": result.seed,
        "plan": {name: repr(getattr(plan, name)) for name in _PLAN.split()},
        "regions": [{name: repr(getattr(region, name)) for name in _REGION.split()} for region in plan.regions],
        "text": str(plan).splitlines(),
        "to_dict": plan.to_dict(),
    }


def _of_array(array):
    return None if array is None else f"{array.dtype} {array.tolist()}"


def of_pattern(pattern):
    return {
        "rows": pattern.num_logical_qubits,
        "words": [" ".join(f"{cell.program_word.to_int():04x}" for cell in cells) for cells in pattern.rounds],
        "angles": [" ".join(repr(cell.theta) for cell in cells) for cells in pattern.rounds],
        "edges": json.dumps(pattern.edges),
        "readout": json.dumps(pattern.readout),
    }


def of_trace(trace):
    return {name: json.dumps(getattr(trace, name)) for name in ("num_logical_qubits", "outcomes", "ops", "s")}


def parameters_of(function):
    """As in a `def` without annotations, such as ["circuit", "*", "shots=0"]."""
    whole = signature(function)
    bare = [parameter.replace(annotation=parameter.empty) for parameter in whole.parameters.values()]
    texts = list(map(str, bare))
    kinds = [parameter.kind.name for parameter in bare]
    if "KEYWORD_ONLY" in kinds and "VAR_POSITIONAL" not in kinds:
        texts.insert(kinds.index("KEYWORD_ONLY"), "*")
    return texts


def help_of(command):
    """The flags and the subcommands that `--help` lists, for a command such as "qlockstep bench"."""
    arguments = [*command.split(), "--help"]
    with (
        patch.multiple(sys, argv=arguments, excepthook=sys.excepthook),
        redirect_stdout(io.StringIO()) as output,
        suppress(SystemExit),
    ):
        runpy.run_module("qlockstep", run_name="__main__")
    options, _, commands = output.getvalue().partition("\nCommands:")
    entries = re.findall(r"^  (-[\w-]+(?:(?:,| /) -[\w-]+)*)", options, re.MULTILINE)
    return re.findall(r"-[\w-]+", " ".join(entries)), re.findall(r"^  (\w\S*)", commands, re.MULTILINE)
