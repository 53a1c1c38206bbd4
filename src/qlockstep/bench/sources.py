"""Reads whatever a user gives as a circuit."""

import os
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import stim
from qiskit import QuantumCircuit, qasm2, qasm3

from qlockstep.bench import circuits, stim_text
from qlockstep.bench.errors import BenchError, encodable
from qlockstep.bench.families import FAMILIES, GROUPS, checked_size
from qlockstep.bench.families.experiment import Experiment
from qlockstep.bench.formulas import with_formulas
from qlockstep.bench.hashing import circuit_hash, text_hash
from qlockstep.bench.job import NearClifford
from qlockstep.bench.physics.programs import Optics, Program
from qlockstep.bench.physics.reading import read_program
from qlockstep.bench.records import CircuitInfo
from qlockstep.bench.workloads import Workload

_LARGEST_FILE = 256 << 20
# Many files leave the version out.
_OPENQASM_2 = r'^[ \t]*(OPENQASM\s+2|include\s*"qelib1\.inc")'


def read_workload(source: object) -> Workload:
    if isinstance(source, Workload):
        return source
    if (program := read_program(source)) is not None:
        return _of_program(program)
    if isinstance(source, QuantumCircuit):
        # Qiskit numbers the circuits that nobody named.
        return _of_qiskit(source, re.sub(r"^circuit-\d+(-\d+)?$", "circuit", source.name))
    if isinstance(source, stim.Circuit):
        return _of_stim(source, "stim_circuit")
    if isinstance(source, str) and (match := re.fullmatch(r"(\w+):([0-9]{1,9})", source)):
        return _of_family(match[1], int(match[2]))
    if isinstance(source, str) and ";" in source and not os.path.exists(source):
        return _of_qiskit(_parsed(source, "The OpenQASM text", Path()), "circuit")
    if not isinstance(source, str | os.PathLike):
        raise BenchError(
            f"A {type(source).__name__} is no circuit. Give a Qiskit or Stim circuit, a path, OpenQASM text, "
            "or a family and a size such as 'qaoa:12'."
        )
    return _of_file(Path(source))


def _of_family(name: str, size: int) -> Workload:
    checked_size(name, size)
    made = FAMILIES[name].make(size, np.random.default_rng(1))
    if isinstance(made, QuantumCircuit):
        return replace(_of_qiskit(made, name), entangles_little=name in GROUPS["wide"])
    if isinstance(made, stim.Circuit):
        return _of_stim(made, name)
    if isinstance(made, Experiment):
        return _of_experiment(made, name)
    program, known = made
    kind = "photonic" if isinstance(program, Optics) else "atoms"
    return _of_program(Program(name=name, kind=kind, width=size, description=program, answer=lambda: known))


def _of_program(program: Program) -> Workload:
    digest = text_hash(repr(program.description))
    info = CircuitInfo(name=encodable(program.name), kind=program.kind, width=program.width, sha256=digest)
    return Workload(info, program.description, known=cache(program.answer))


def _of_file(file: Path) -> Workload:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BenchError(
            f"{file} cannot be read: {cause}. Give the file of a program, a group ({', '.join(GROUPS)}, all) "
            f"or a family: {', '.join(FAMILIES)}."
        ) from None
    if len(text) > _LARGEST_FILE:
        raise BenchError(f"{file} is larger than {_LARGEST_FILE >> 20} MiB, the limit.")
    if file.suffix.lower() != ".stim":
        return _of_qiskit(_parsed(text, str(file), file.parent), file.name)
    try:
        return _of_stim(stim_text.read_stim(text), file.name)
    except (ValueError, IndexError) as error:
        raise BenchError(f"{file} is not a Stim circuit: {error}") from None


def _parsed(text: str, place: str, folder: Path) -> QuantumCircuit:
    """With Qiskit's readers, so that no backend under test decides what the file means."""
    code = re.sub(r"//.*", "", text)
    # A few bytes can declare more bits than the memory holds.
    if huge := re.search(r"\[\s*0*[1-9][0-9]{6,}\s*\]", code):
        line = code.count("\n", 0, huge.start()) + 1
        raise BenchError(
            f"{place} has a size or an index of a million or more on line {line}, which is past the limit."
        )
    try:
        if re.search(_OPENQASM_2, code, re.MULTILINE):
            own = set(re.findall(r"\bgate\s+(\w+)", code))
            assumed = [gate for gate in qasm2.LEGACY_CUSTOM_INSTRUCTIONS if gate.name not in own]
            return qasm2.loads(text, include_path=[folder], custom_instructions=assumed)
        return qasm3.loads(text)
    except Exception as error:
        cause = str(error) or "it has a syntax error"
        raise BenchError(
            f"{place} is not OpenQASM that Qiskit reads: {cause}. `qlockstep plan` may say more."
        ) from None


def _of_qiskit(circuit: QuantumCircuit, name: str) -> Workload:
    if circuit.parameters:
        names = ", ".join(parameter.name for parameter in circuit.parameters[:5])
        raise BenchError(f"{name} has parameters with no value ({names}). Set them with assign_parameters.")
    if not circuit.num_qubits:
        raise BenchError(f"{name} has no qubits, so there is nothing to run.")
    try:
        circuit = with_formulas(circuit)
        digest, parts = circuit_hash(circuit), circuits.split_measurements(circuit)
    except RecursionError:
        raise BenchError(f"{name} nests its gates too deeply for the bench. Decompose or transpile it.") from None
    info = CircuitInfo(name=encodable(name), kind="gates", width=circuit.num_qubits, sha256=digest)
    if parts is not None:
        return Workload(info, parts[0], circuit, parts[1])
    measures = any(step.clbits for step in circuit.data)
    return Workload(replace(info, kind="dynamic"), circuit if measures else circuit.measure_all(inplace=False))


def _of_stim(circuit: stim.Circuit | NearClifford, name: str) -> Workload:
    if not circuit.num_measurements:
        raise BenchError(f"{name} measures nothing, so there is nothing to sample.")
    is_clifford = isinstance(circuit, stim.Circuit)
    kind, text = ("stim", stim_text.exact_text(circuit)) if is_clifford else ("near_clifford", str(circuit))
    return Workload(
        CircuitInfo(name=encodable(name), kind=kind, width=circuit.num_qubits, sha256=text_hash(text)), circuit
    )


def _of_experiment(made: Experiment, name: str) -> Workload:
    circuit, target = made.circuit, made.noise and made.noise.target
    parts = [made.kind, circuit_hash(circuit) if isinstance(circuit, QuantumCircuit) else circuit, made.energy]
    if target is not None:
        parts += [target.qubit_properties, *(target[gate] for gate in sorted(target.operation_names))]
    info = CircuitInfo(name=name, kind=made.kind, width=circuit.num_qubits, sha256=text_hash(*parts))
    twin = None if made.twin is None else _of_stim(made.twin, name)
    return Workload(info, circuit, energy=made.energy, noise=made.noise, twin=twin)
