"""Reads whatever a user gives as a circuit, and makes each backend's job from it."""

import hashlib
import os
import pickle
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import stim
from qiskit import QuantumCircuit, qasm2, qasm3

from qlockstep.bench import circuits
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import BenchError, RunError, encodable
from qlockstep.bench.families import FAMILIES, GROUPS, checked_size
from qlockstep.bench.job import KINDS, Job
from qlockstep.bench.physics.programs import KnownAnswer, Optics, Program
from qlockstep.bench.physics.reading import read_program
from qlockstep.bench.records import CircuitInfo, ExecutionOptions

# For circuits that have no single final state, or one that is too large.
_DEFAULT_SHOTS = {"dynamic": 1024, "wide": 2000, "stim": 100_000}
_WIDEST_STATE = 48
_LARGEST_FILE = 256 << 20
# Many files leave the version out.
_OPENQASM_2 = r'^[ \t]*(OPENQASM\s+2|include\s*"qelib1\.inc")'


@dataclass(frozen=True)
class Workload:
    """`circuit` is what backends run: for the kind "gates", the circuit as `given` without its final measurements."""

    info: CircuitInfo
    circuit: Any
    given: Any = None
    sources: dict[int, int] = field(default_factory=dict)
    known: Callable[[], KnownAnswer] | None = None
    entangles_little: bool = False

    def shots(self, asked: int) -> int:
        kind = "wide" if self.entangles_little else self.info.kind
        return 0 if self.known else asked or _DEFAULT_SHOTS.get(kind, 0)

    def job(self, adapter: Adapter, options: ExecutionOptions) -> tuple[Job, float]:
        """The job, and the seconds that went into expanding its gates."""
        kind, width, precision = self.info.kind, self.info.width, options.precision or adapter.precisions[0]
        if kind not in adapter.kinds:
            raise RunError("unavailable", f"This backend does not run {KINDS[kind]}.")
        if precision not in adapter.precisions and kind != "stim":
            raise RunError("unavailable", f"This backend has no {precision} precision.")
        if adapter.max_width is not None and width > adapter.max_width:
            raise RunError("unavailable", f"This backend holds at most {adapter.max_width} qubits.")
        if kind == "gates" and (adapter.is_dense or not options.shots):
            _check_room(width, precision, options.memory_limit if adapter.device == "CPU" else None)
        circuit, gates, start = self.circuit, None, time.perf_counter()
        if kind == "gates" and adapter.basis is not None:
            try:
                gates = tuple(circuits.lowered(circuit, adapter.basis, range(width)))
            except Exception as error:
                raise RunError("failed", f"The circuit cannot be written in this backend's gates: {error}") from None
        seconds = time.perf_counter() - start
        if kind == "gates" and options.shots:
            circuit = circuit.measure_all(inplace=False)
        job = Job(
            kind=kind,
            width=width,
            shots=options.shots,
            seed=options.seed or 0,
            precision=precision,
            threads=options.threads or 1,
            pickled_circuit=pickle.dumps(circuit),
            gates=gates or (),
        )
        return job, seconds

    def user_counts(self, counts: dict[str, int]) -> dict[str, int]:
        return circuits.keyed_by_registers(counts, self.given, self.sources)


def _check_room(width: int, precision: str, memory_limit: int | None) -> None:
    """Several SDKs crash on a state that cannot fit, and the others first fill the machine's memory."""
    if width > _WIDEST_STATE:
        raise RunError("out_of_memory", f"No machine holds the state of {width} qubits.")
    needed = (8 if precision == "single" else 16) << width
    if memory_limit and needed > memory_limit:
        sizes = f"{needed >> 20:,} MiB, and the memory limit is {memory_limit >> 20:,} MiB"
        raise RunError("out_of_memory", f"The state of {width} qubits takes {sizes}.")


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
    program, known = made
    kind = "photonic" if isinstance(program, Optics) else "atoms"
    return _of_program(Program(name=name, kind=kind, width=size, description=program, answer=lambda: known))


def _of_program(program: Program) -> Workload:
    digest = hashlib.sha256(repr(program.description).encode()).hexdigest()
    info = CircuitInfo(name=encodable(program.name), kind=program.kind, width=program.width, sha256=digest)
    return Workload(info, program.description, known=cache(program.answer))


def _of_file(file: Path) -> Workload:
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(_LARGEST_FILE + 1)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BenchError(
            f"{file} cannot be read: {cause}. Give an OpenQASM or Stim file, or a family: {', '.join(FAMILIES)}."
        ) from None
    if len(text) > _LARGEST_FILE:
        raise BenchError(f"{file} is larger than {_LARGEST_FILE >> 20} MiB, the limit.")
    if file.suffix.lower() != ".stim":
        return _of_qiskit(_parsed(text, str(file), file.parent), file.name)
    try:
        return _of_stim(stim.Circuit(text), file.name)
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
    info = CircuitInfo(
        name=encodable(name), kind="gates", width=circuit.num_qubits, sha256=circuits.circuit_hash(circuit)
    )
    if (parts := circuits.split_measurements(circuit)) is not None:
        return Workload(info, parts[0], circuit, parts[1])
    return Workload(
        replace(info, kind="dynamic"), circuit if circuit.num_clbits else circuit.measure_all(inplace=False)
    )


def _of_stim(circuit: stim.Circuit, name: str) -> Workload:
    if not circuit.num_measurements:
        raise BenchError(f"{name} measures nothing, so there is nothing to sample.")
    info = CircuitInfo(name=encodable(name), kind="stim", width=circuit.num_qubits, sha256=_text_hash(circuit))
    return Workload(info, circuit)


def _text_hash(program: object) -> str:
    return hashlib.sha256(str(program).encode()).hexdigest()
