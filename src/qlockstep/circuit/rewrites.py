"""Exact rewrites of a block that save passes over the state."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from qlockstep.circuit import model
from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gates import Gate, GateKind
from qlockstep.circuit.model import Block, Gates, Instruction, Measure, Misread, NoisyMeasure, Prepare, Reset, Store

FAN_OUT = np.array([[1, 0], [1, 0]], np.complex128)


def replaced(block: Block, replacement: Callable[[Instruction], Block]) -> Block:
    """Replaces each instruction that holds no block, at any depth."""
    done: dict[int, Block] = {}

    def rewritten(inner: Block) -> Block:
        if id(inner) not in done:
            out = BlockBuilder()
            for instruction in inner:
                out.add_all(one(instruction))
            done[id(inner)] = out.finish()
        return done[id(inner)]

    def one(instruction: Instruction) -> Block:
        match instruction:
            case model.If():
                return (model.If(instruction.condition, *map(rewritten, instruction.blocks)),)
            case model.Switch():
                cases = {label: rewritten(own) for label, own in instruction.cases.items()}
                return (model.Switch(instruction.value, cases, rewritten(instruction.default)),)
            case model.While():
                return (replace(instruction, body=rewritten(instruction.body)),)
            case model.For():
                return (model.For(tuple(map(rewritten, instruction.iterations))),)
            case _:
                return replacement(instruction)

    return rewritten(block)


def preparing_gates(prepare: Prepare) -> list[Gate]:
    """They are not unitary: the first copy the amplitude of all zeros to each index, and the last scales the copies."""
    copying = [Gate(GateKind.MATRIX, (qubit,), FAN_OUT) for qubit in prepare.qubits]
    return [*copying, Gate(GateKind.DIAGONAL, prepare.qubits, prepare.amplitudes)]


def drop_fresh_resets(body: Block) -> Block:
    """Removes the resets of qubits that nothing has driven since the start of the circuit."""
    driven, kept = set[int](), list[Instruction]()
    reset = {instruction.qubit for instruction in body if isinstance(instruction, Reset)}
    for index, instruction in enumerate(body):
        if reset <= driven:
            return (*kept, *body[index:])
        if isinstance(instruction, Gates):
            driven |= instruction.qubits
        elif isinstance(instruction, Reset):
            if instruction.qubit not in driven:
                continue
        elif type(instruction) is not Measure:
            driven |= footprint((instruction,)).driven
        kept.append(instruction)
    return tuple(kept)


def hoist_gates(block: Block) -> Block:
    """Joins a run of gates to the one before it where only other qubits are measured or reset in between."""
    hoisted: list[Instruction] = []
    runs: list[Gates] = []
    passed: list[Instruction] = []
    passed_qubits: set[int] = set()

    def flush() -> None:
        if runs:
            hoisted.append(runs[0] if len(runs) == 1 else Gates(list(chain.from_iterable(run.gates for run in runs))))
        hoisted.extend(passed)
        runs.clear()
        passed.clear()
        passed_qubits.clear()

    for instruction in block:
        if isinstance(instruction, Measure | Reset):
            passed.append(instruction)
            passed_qubits.add(instruction.qubit)
        elif isinstance(instruction, Gates):
            if not passed_qubits.isdisjoint(instruction.qubits):
                flush()
            runs.append(instruction)
        elif isinstance(instruction, Store | Misread):
            passed.append(instruction)
        else:
            flush()
            hoisted.append(instruction)
    flush()
    return tuple(hoisted)


def drop_unmeasured_tail(body: Block) -> Block:
    """Removes what follows the last write to a clbit. Loops stay, so that an endless one is still reported."""
    for end in range(len(body), 0, -1):
        last = footprint(body[end - 1 : end])
        if last.written or last.has_while:
            return body[:end]
    return ()


def final_measurements(body: Block) -> set[int]:
    """The indices of the top-level measurements whose qubit nothing changes later and whose outcome nothing reads.

    Those of the misreadings that nothing reads are among them.
    """
    changed: set[int] = set()
    read: set[int] = set()
    final = set[int]()
    measured = {instruction.qubit for instruction in body if isinstance(instruction, Measure)}
    misreads = Misread in map(type, body)
    for index in reversed(range(len(body))):
        if len(changed) >= len(measured) and not misreads and measured <= changed:
            break
        instruction = body[index]
        if isinstance(instruction, Measure):
            if instruction.qubit not in changed and instruction.clbit not in read:
                final.add(index)
            elif isinstance(instruction, NoisyMeasure):
                changed.add(instruction.qubit)
            read.discard(instruction.clbit)
        elif isinstance(instruction, Gates):
            changed |= instruction.qubits
        elif isinstance(instruction, Misread):
            if read.isdisjoint(instruction.clbits):
                final.add(index)
            else:
                read.update(instruction.clbits)
        else:
            if isinstance(instruction, Store):
                read.difference_update(instruction.clbits)
            later = footprint((instruction,))
            changed |= later.driven | later.reset
            read |= later.read
    return final


def without_final_measurements(body: Block) -> Block:
    final = final_measurements(body)
    return tuple(instruction for index, instruction in enumerate(body) if index not in final)
