"""Adds the folder of a release: `python tests/stored/write.py NAME`. A folder never changes afterwards."""

import json
import os
import pickle
import re
import sys
from dataclasses import replace
from enum import Enum
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import contents
from qiskit import QuantumCircuit

import qlockstep as ql
from qlockstep.bench import BenchmarkRunner, StubMBQCAdapter

MODULES = ("", ".frames", ".mbqc", ".bench", ".interop.qiskit", ".interop.sinter")
MANUAL = Path(__file__).resolve().parents[2] / "docs"
# Only `compile` and its like call these, with internal arguments.
NOT_FOR_CALLING = ("CompiledCircuit", "CompiledDetectorSampler", "CompiledMeasurementSampler")


def write_results(folder):
    groups = QuantumCircuit(40)
    for first in range(0, 40, 4):
        groups.ry(0.2 + first, first)
        groups.cx(first, range(first + 1, first + 4))
    ghz = QuantumCircuit(40)
    ghz.h(0)
    ghz.cx(0, range(1, 40))
    results = {
        "dense": ql.run(contents.three_qubits(), shots=50, observables=["ZZI", "XIY"], statevector=True, seed=7),
        "factorized": ql.run(groups, shots=5, observables=["Z" * 39 + "I"], seed=2**70, precision="single"),
        "frames": ql.run(ghz, shots=50, seed=9),
    }
    for name, result in results.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(result))
    for precision in ("double", "single"):
        ql.run(contents.three_qubits(), precision=precision, save_state=folder / f"state_{precision}.npy")
    return {name: contents.of_result(result) for name, result in results.items()}


def write_mbqc(folder):
    pattern = ql.mbqc.compile_circuit(contents.three_qubits())
    trace = ql.mbqc.simulate(pattern, seed=7)
    (folder / "pattern.json").write_text(pattern.to_json())
    (folder / "pattern.coe").write_text(pattern.to_multi_qubit_coe())
    (folder / "row_1.coe").write_text(pattern.to_single_qubit_coe(1))
    (folder / "trace.csv").write_text(trace.to_multi_qubit_csv())
    return {"pattern": contents.of_pattern(pattern), "trace": contents.of_trace(trace)}


def write_bench(folder):
    runner = BenchmarkRunner()
    runner.register(StubMBQCAdapter(), "stub")
    options = {"seed": 7, "repeats": 2, "threads": 1, "memory_limit": 2**32}
    circuit = contents.three_qubits()
    records = [
        runner.run(circuit, "qlockstep_cpu", shots=50, run_id="first", tags=["cpu", "φ"], notes='=a, "b"', **options),
        runner.run("fourier:6", "qlockstep_cpu", precision="single", run_id="first", tags=["cpu"], **options),
        runner.run(circuit, "stub", shots=20, run_id="second", **options),
    ]
    # The store goes into the repository, so it must not describe the machine that wrote it.
    neutral = {"host": "example", "system": "Linux", "cpu": "Example CPU", "variables": {"OMP_NUM_THREADS": "1"}}
    store = BenchmarkRunner(store=folder / "bench.db").store
    store.add(replace(record, environment=replace(record.environment, **neutral)) for record in records)
    store.export(folder / "bench.csv")
    store.export(folder / "bench.jsonl")


def write_calibration(folder):
    content = json.loads(ql.calibrate().read_text())
    content["key"]["cpu"] = "Example CPU x 2"
    (folder / "calibration.json").write_text(json.dumps(content, indent=1))


def public_names():
    """Each with its parameters, or None. The members of a class count if the manual or its docstring names them."""
    manual = "".join(page.read_text(encoding="utf-8") for page in MANUAL.rglob("*.md"))
    documented = set(re.findall(r"[`.](\w+)", manual))
    things = {"qlockstep:__version__": None}
    for module in (import_module(f"qlockstep{suffix}") for suffix in MODULES):
        for name in module.__all__:
            thing, path = getattr(module, name), f"{module.__name__}:{name}"
            is_made_elsewhere = isinstance(thing, type) and issubclass(thing, Enum | Exception)
            things[path] = None if is_made_elsewhere or name in NOT_FOR_CALLING else thing
            own = [base for base in getattr(thing, "__mro__", ()) if base.__module__.startswith("qlockstep")]
            members = {member for base in own for member in vars(base) if not member.startswith("_")}
            named = documented | set(re.findall(r"\w+", thing.__doc__ or ""))
            things |= {f"{path}.{member}": getattr(thing, member) for member in sorted(members & named)}
    return {path: contents.parameters_of(thing) if callable(thing) else None for path, thing in things.items()}


def commands(command="qlockstep"):
    flags, subcommands = contents.help_of(command)
    return {command: flags} | {name: own for sub in subcommands for name, own in commands(f"{command} {sub}").items()}


def write_by_line(file, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in entries.items())
    file.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main(name):
    folder = Path(__file__).with_name(name)
    folder.mkdir()
    with TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        write_by_line(folder / "values.json", write_results(folder) | write_mbqc(folder))
        write_bench(folder)
        write_calibration(folder)
    write_by_line(folder / "names.json", public_names())
    write_by_line(folder / "commands.json", commands())


if __name__ == "__main__":
    main(*sys.argv[1:])
