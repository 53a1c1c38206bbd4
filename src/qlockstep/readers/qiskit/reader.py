"""Walks a Qiskit circuit, its blocks and its definitions."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from qiskit import circuit as qk
from qiskit.circuit import library
from qiskit.circuit.classical import expr
from qiskit.exceptions import QiskitError

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.classical import Constant
from qlockstep.circuit.gate_table import NAMED, PRIMITIVES, standard_gates
from qlockstep.circuit.gates import MAX_ANGLE, Gate, GateKind
from qlockstep.circuit.limits import MAX_NESTING, check_nesting, check_size
from qlockstep.circuit.model import Block, Break, Circuit, Continue, Gates, If, Measure, Reset, Switch, While
from qlockstep.circuit.modifiers import controlled, inverse, moved
from qlockstep.circuit.open_angles import OpenAngle, ValueNeededError
from qlockstep.circuit.power import power
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import ABSOLUTE_TOLERANCE, NOT_UNITARY, check_distinct, checked_angle, first_non_unitary
from qlockstep.readers.noise.model import Attacher
from qlockstep.readers.qiskit import aer, evolution
from qlockstep.readers.qiskit._scanner import are_clearly_unitary
from qlockstep.readers.qiskit.binding import bound
from qlockstep.readers.qiskit.copies import assigned
from qlockstep.readers.qiskit.errors import InstructionError, placed
from qlockstep.readers.qiskit.expressions import Clbits, ExpressionReader
from qlockstep.readers.qiskit.library import (
    definition_of,
    is_plainly_controlled,
    matrix_gates,
    native_reader,
    square_matrix,
)
from qlockstep.readers.qiskit.noise import ChannelReader, errors_after, errors_before, is_channel, name_for
from qlockstep.readers.qiskit.preparation import (
    FreshQubits,
    is_forward_preparation,
    preparation,
    starts_with_preparation,
    synthesised_gates,
)
from qlockstep.readers.qiskit.ready_store import ReadyStore
from qlockstep.readers.qiskit.scanning import left_by_scan, short_run, summarise
from qlockstep.readers.qiskit.size import SizeCounter
from qlockstep.readers.reading import Reading

_ReadAngle: TypeAlias = Callable[[Any], float]

# Plain tuples unpack faster than named ones.
_DIRECT = {
    name: (kind, controls, entry.num_angles)
    for kind, entry in PRIMITIVES.items()
    for name, controls in entry.names.items()
}

# What Qiskit, NumPy or a class of the user's raises for an expression in the place of a number.
_WITHOUT_A_NUMBER = (ValueNeededError, AssertionError, AttributeError, QiskitError, RuntimeError, TypeError, ValueError)
_MAX_UNCOUNTED = 100_000
_PAIR_MATRIX = ((4, 4), np.dtype(np.complex128))


def read_qiskit(circuit: Any, parameters: Any, how: Reading, names_identify_gates: bool = False) -> Circuit:
    """`names_identify_gates` promises that custom gates of one name have one definition, as in OpenQASM."""
    circuit, inputs = bound(circuit, parameters)
    if not (inputs or how.noise) and (body := short_run(circuit, range(width := circuit.num_qubits), 0)):
        return Circuit(width, (), body)
    return _read(circuit, inputs, _Reader(circuit, how, names_identify_gates, checked_angle, checked_angle))


def read_unbound(circuit: Any, how: Reading, angle: _ReadAngle, global_phase: _ReadAngle) -> Circuit:
    """The two functions read each number or expression that the circuit has as an angle, and as a phase."""
    return _read(circuit, {}, _Reader(circuit, how, False, angle, global_phase))


def _read(circuit: Any, inputs: dict[Any, int], reader: "_Reader") -> Circuit:
    out, attacher = BlockBuilder(), reader.attacher
    for variable, value in inputs.items():
        out.add(reader.expressions.store(variable, Constant(value), {}))
    num_qubits, num_clbits = circuit.num_qubits, circuit.num_clbits
    reader.read(circuit, range(num_qubits), range(num_clbits), out, attacher)
    read = Circuit(
        num_qubits,
        _key_groups(circuit) if num_clbits else (),
        summarise(out.finish()),
        reader.has_skipped_measurement,
        ignores_synthesis=reader.ignores_synthesis,
    )
    return attacher.finish(read) if attacher else read


def _key_groups(circuit: Any) -> tuple[tuple[int, ...], ...]:
    """Qiskit cuts the string of all clbits by the sizes of the registers, whichever bits those hold.

    It drops what is left over. That becomes a last group here, so that no outcome is lost.
    """
    rest = tuple(reversed(range(circuit.num_clbits)))
    groups = []
    for size in [register.size for register in reversed(circuit.cregs)] or [len(rest)]:
        groups.append(rest[:size])
        rest = rest[size:]
    return (*groups, rest) if rest else tuple(groups)


class _Reader:
    def __init__(
        self, circuit: Any, how: Reading, names_identify_gates: bool, angle: _ReadAngle, phase: _ReadAngle
    ) -> None:
        self._angle, self._phase = angle, phase
        self.expressions = ExpressionReader(circuit.num_clbits)
        self._circuit = circuit
        self._names_identify_gates = names_identify_gates
        self._how = how
        self.attacher = Attacher(how.noise) if how.noise else None
        self._is_counted = False
        self._uncounted = len(circuit.data)
        check_size(self._uncounted)
        self._size = 0
        self._depth = 0
        self._in_loop = False
        # The operation is kept so that its id is not used again.
        self._expansions: dict[Hashable, tuple[list[Gate], bool, Any]] = {}
        # Grows whenever an expansion holds an exact evolution whose terms do not commute.
        self._exponentials = 0
        self.has_skipped_measurement = self.ignores_synthesis = False

    @cached_property
    def _fresh(self) -> FreshQubits:
        return FreshQubits(self._circuit, self._how)

    @cached_property
    def _channels(self) -> ChannelReader:
        return ChannelReader()

    def read(
        self,
        circuit: Any,
        qubits: Sequence[int],
        clbits: Sequence[int],
        out: BlockBuilder,
        attacher: Attacher | None = None,
    ) -> None:
        """Adds a circuit on the given bits, with the errors of its instructions if it is no definition."""
        if (circuit.num_qubits, circuit.num_clbits) != (len(qubits), len(clbits)):
            raise CircuitError("its definition does not have the same number of bits as it does.")
        self._depth += 1
        check_nesting(self._depth - 1)
        # The outermost phase moves no expectation, and a transpiler may have summed every parameter into it.
        phase = 0.0 if self._how.differentiates and self._depth == 1 else circuit.global_phase
        if (type(phase) is not float or phase) and (phase := self._phase(phase)):
            out.gates.append(Gate(GateKind.GLOBAL_PHASE, (), (phase,)))
        rest = iter(enumerate(circuit.data) if self.attacher else left_by_scan(circuit, qubits, clbits, out))
        if first := next(rest, None):
            self._read_instructions(chain((first,), rest), circuit, qubits, clbits, out, attacher)
        self._depth -= 1

    def _read_instructions(
        self,
        instructions: Iterable[tuple[int, Any]],
        circuit: Any,
        qubits: Sequence[int],
        clbits: Sequence[int],
        out: BlockBuilder,
        attacher: Attacher | None,
    ) -> None:
        """With noise or without a scanner, every gate takes this loop, so its common cases are inline."""
        alone = dict(zip(circuit.qubits, zip(qubits), strict=True))
        clbit_of = dict(zip(circuit.clbits, clbits, strict=True))
        append, new, direct, float_type = out.gates.append, tuple.__new__, _DIRECT.get, float
        least, most = -MAX_ANGLE, MAX_ANGLE
        unitary_type, matrix_kind = library.UnitaryGate, GateKind.MATRIX
        matrices: defaultdict[int, dict[int, Any]] = defaultdict(dict)
        try:
            for index, instruction in instructions:
                bits = instruction.qubits
                if (width := len(bits)) == 1:
                    targets: tuple[int, ...] = alone[bits[0]]
                elif width == 2:
                    first, second = alone[bits[0]], alone[bits[1]]
                    targets = first + second
                    if first is second:
                        check_distinct(targets)
                else:
                    targets = tuple([alone[bit][0] for bit in bits])
                    check_distinct(targets)

                if not instruction.is_standard_gate():
                    operation = instruction.operation
                    if attacher:
                        out.gates += errors_before(attacher, instruction, targets)
                    if type(operation) is unitary_type and targets:
                        matrix = operation.params[0]
                        if width == 2 and type(matrix) is np.ndarray and (matrix.shape, matrix.dtype) == _PAIR_MATRIX:
                            matrix = matrix.copy()
                        else:
                            matrix = square_matrix(matrix, width)
                        matrices[width][index] = matrix
                        append(new(Gate, (matrix_kind, targets, matrix, (), ())))
                    else:
                        own_clbits = [clbit_of[bit] for bit in instruction.clbits]
                        self._read_operation(operation, index, targets, own_clbits, clbit_of, out, attacher)
                    if attacher:
                        out.gates += errors_after(attacher, instruction, targets)
                    continue
                if entry := direct(instruction.name):
                    kind, num_controls, num_angles = entry
                    angles: tuple[float, ...] = ()
                    if num_angles:
                        angles = tuple(instruction.params)
                        for angle in angles:
                            if type(angle) is not float_type or not least <= angle <= most:
                                angles = tuple(map(self._angle, angles))
                                break
                    if not num_controls:
                        append(new(Gate, (kind, targets, angles, (), ())))
                    elif width == 2:
                        append(new(Gate, (kind, second, angles, first, ())))
                    else:
                        append(new(Gate, (kind, targets[num_controls:], angles, targets[:num_controls], ())))
                elif instruction.name in NAMED:
                    out.gates += standard_gates(instruction.name, self._angles(instruction), targets)
                else:
                    out.gates += moved(self._defined_gates(instruction.operation), targets)
                if attacher and targets:
                    name = instruction.name
                    out.gates += attacher.after(
                        name_for(attacher, instruction) if instruction.label else name, targets, name == "id"
                    )
        except CircuitError as error:
            raise placed(error, index, instruction.name) from None
        except _WITHOUT_A_NUMBER as error:
            if not self._how.differentiates or isinstance(error, RecursionError):
                raise
            raise InstructionError(index, instruction.name, "it needs the value of a parameter.") from None
        for by_index in matrices.values():
            # NumPy takes longer over a few small matrices than running them does.
            if are_clearly_unitary(by_index.values(), ABSOLUTE_TOLERANCE / 2):
                continue
            if (position := first_non_unitary(list(by_index.values()))) is not None:
                raise InstructionError(list(by_index)[position], "unitary", NOT_UNITARY)

    def _read_operation(
        self,
        operation: Any,
        index: int,
        qubits: tuple[int, ...],
        clbits: list[int],
        known: Clbits,
        out: BlockBuilder,
        attacher: Attacher | None,
    ) -> None:
        if type(operation) is qk.IfElseOp:  # Ahead of the tests for abstract classes, which are slow.
            self._read_if(operation, qubits, clbits, known, out, attacher)
        elif isinstance(operation, qk.Measure) or (clbits and aer.is_plain_measurement(operation)):
            if self.attacher:
                out.add_all(self.attacher.measurement(qubits[0], clbits[0]))
            else:
                out.add(Measure(qubits[0], clbits[0]))
        elif isinstance(operation, qk.Reset):
            out.add(Reset(qubits[0]))
        elif isinstance(operation, qk.Store):
            out.add(self.expressions.store(operation.lvalue, self.expressions.read(operation.rvalue, known), known))
        elif isinstance(operation, ReadyStore):
            out.add(operation.store)
        elif isinstance(operation, qk.BreakLoopOp | qk.ContinueLoopOp):
            if not self._in_loop:
                raise CircuitError("it is outside any loop.")
            out.add(Break() if isinstance(operation, qk.BreakLoopOp) else Continue())
        elif isinstance(operation, qk.ControlFlowOp):
            self._count_once()
            self._read_control_flow(operation, qubits, clbits, known, out, attacher)
        elif type(operation) is library.Initialize:
            fresh = [False] * len(qubits) if self._how.keeps_fresh_resets else self._are_fresh(index, qubits)
            out.add_all(Reset(qubit) for qubit, is_fresh in zip(qubits, fresh, strict=True) if not is_fresh)
            out.add(preparation(operation.params, qubits))
        elif is_forward_preparation(operation) and all(self._are_fresh(index, qubits)):
            out.add(preparation(operation.params, qubits))
        elif starts_with_preparation(operation) and any(fresh := self._are_fresh(index, qubits)):
            self._count_once()
            outer, self._fresh = self._fresh, self._fresh.within(operation.definition, fresh)
            self.read(operation.definition, qubits, clbits, out)
            self._fresh = outer
        elif isinstance(operation, qk.Gate | qk.AnnotatedOperation) or native_reader(operation):
            gates = self._gates_of(operation)
            self._size += len(gates)
            check_size(self._size)
            out.gates += moved(gates, qubits)
        elif is_channel(operation):
            out.add_all(self._channels.block(operation, qubits, clbits))
        elif aer.is_save(operation):
            out.add(aer.read_save(operation, qubits, self._circuit.num_clbits))
        elif aer.is_setter(operation):
            out.add_all(aer.read_setter(operation, qubits, lambda it: moved(self._defined_gates(it), qubits)))
        else:
            self._count_once()
            self.read(self._definition(operation), qubits, clbits, out)

    def _are_fresh(self, index: int, qubits: tuple[int, ...]) -> list[bool]:
        return self._fresh.are_fresh(index) if self._depth == self._fresh.depth else [False] * len(qubits)

    def _count_once(self) -> None:
        """Counts the whole circuit before anything is expanded. Flat circuits never pay for this."""
        if not self._is_counted:
            self._is_counted = True
            try:
                SizeCounter(self._names_identify_gates).count(self._circuit)
            except InstructionError as error:
                error.is_final = True
                raise

    def _read_if(
        self,
        operation: Any,
        qubits: tuple[int, ...],
        clbits: list[int],
        known: Clbits,
        out: BlockBuilder,
        attacher: Attacher | None,
    ) -> None:
        bodies = operation.blocks
        # Branches repeat nothing, so a few short ones cannot pass the limit. Whatever else they hold counts for itself.
        for body in bodies:
            self._uncounted += 1 + len(body.data)
        if self._depth > 1 or self._uncounted > _MAX_UNCOUNTED:
            self._count_once()
        condition, blocks = self.expressions.read(operation.condition, known), []
        for body in bodies:
            block = None if self.attacher or self._depth > MAX_NESTING else short_run(body, qubits, len(clbits))
            if block is None:
                inner = BlockBuilder()
                self.read(body, qubits, clbits, inner, attacher)
                block = inner.finish()
            blocks.append(block)
        out.add(If(condition, *blocks))

    def _read_control_flow(
        self,
        operation: Any,
        qubits: tuple[int, ...],
        clbits: list[int],
        known: Clbits,
        out: BlockBuilder,
        attacher: Attacher | None,
    ) -> None:
        def block(body: Any, is_loop: bool = False) -> Block:
            inner, was_in_loop = BlockBuilder(), self._in_loop
            self._in_loop |= is_loop
            self.read(body, qubits, clbits, inner, attacher)
            self._in_loop = was_in_loop
            return inner.finish()

        if isinstance(operation, qk.IfElseOp):
            self._read_if(operation, qubits, clbits, known, out, attacher)
        elif isinstance(operation, qk.WhileLoopOp):
            out.add(While(self.expressions.read(operation.condition, known), block(operation.blocks[0], True)))
        elif isinstance(operation, qk.SwitchCaseOp):
            cases: dict[Any, Block] = {}
            for values, body in operation.cases_specifier():
                cases |= dict.fromkeys(values, block(body))
            default = cases.pop(qk.CASE_DEFAULT, ())
            target = self.expressions.read(operation.target, known)
            out.add(Switch(target, {int(value): body for value, body in cases.items()}, default))
        elif isinstance(operation, qk.ForLoopOp):
            values, variable, body = operation.params
            if isinstance(variable, qk.Parameter) and variable in body.parameters:
                iterations = [block(_assigned(body, variable, value), True) for value in values]
            else:
                size_before = self._size
                iterations = [block(body, True)] * len(values) if len(values) else []
                self._size += (self._size - size_before) * (len(values) - 1)
                check_size(self._size)
            if isinstance(variable, expr.Var):
                stores = (self.expressions.store(variable, Constant(int(value)), known) for value in values)
                iterations = [(store, *rest) for store, rest in zip(stores, iterations, strict=True)]
            out.add_iterations(iterations)
            self.has_skipped_measurement |= not iterations and _measures(operation)
        elif isinstance(operation, qk.BoxOp):
            out.add_all(block(operation.blocks[0]))
        else:
            raise CircuitError("this kind of control flow is not supported.")

    def _gates_of(self, operation: Any) -> list[Gate]:
        """A unitary operation, on qubits numbered from 0."""
        by_name = self._names_identify_gates and type(operation).__module__ == "qiskit.qasm2.parse"
        # repr tells the two zeros apart.
        key = (operation.name, repr(operation.params)) if by_name else id(operation)
        if key not in self._expansions:
            before = self._exponentials
            gates = self._expand(operation)
            self._expansions[key] = (gates, self._exponentials > before, operation)
        gates, has_exponential, _ = self._expansions[key]
        self._exponentials += has_exponential
        return gates

    def _expand(self, operation: Any) -> list[Gate]:
        if isinstance(operation, library.PauliEvolutionGate):
            return self._evolution_gates(operation)
        if native := native_reader(operation):
            return native(operation)
        if type(operation) is library.StatePreparation and (gates := synthesised_gates(operation, self._gates_of)):
            return gates
        if isinstance(operation, qk.AnnotatedOperation):
            return self._annotated_gates(operation)
        if is_plainly_controlled(operation):
            return self._controlled_gates(operation)
        instruction = qk.CircuitInstruction(operation)
        if instruction.is_standard_gate() and instruction.name in NAMED:
            return standard_gates(instruction.name, self._angles(instruction), tuple(range(operation.num_qubits)))
        return self._defined_gates(operation)

    def _evolution_gates(self, gate: Any) -> list[Gate]:
        """Also for subclasses of PauliEvolutionGate: the definition that they inherit is approximate."""
        if self._how.formulas:
            # The formula of an expression would round differently from that of its value.
            if not self._how.differentiates and isinstance(self._angle(gate.time), OpenAngle):
                raise ValueNeededError
            return self._defined_gates(gate)
        gates = evolution.exact_gates(gate, self._angle)
        self._exponentials += evolution.has_joint_gate(gates)
        self.ignores_synthesis = self.ignores_synthesis or evolution.has_other_answer(gate, gates)
        return gates

    def _angles(self, gate: Any) -> tuple[float, ...]:
        return tuple(map(self._angle, gate.params))

    def _definition(self, operation: Any) -> Any:
        definition = _required_definition(operation)
        if self._how.differentiates and _leaves_out_a_parameter(operation, definition):
            raise ValueNeededError
        return definition

    def _defined_gates(self, operation: Any) -> list[Gate]:
        self._count_once()
        if definition_of(operation) is None:
            if hasattr(operation, "__array__"):
                return matrix_gates(operation)
            if (gates := aer.controlled_gates(operation, self._angle)) is not None:
                return gates
        inner, size, was_in_loop = BlockBuilder(), self._size, self._in_loop
        self._size, self._in_loop = 0, False
        self.read(self._definition(operation), range(operation.num_qubits), range(operation.num_clbits), inner)
        self._size, self._in_loop = size, was_in_loop
        match inner.finish():
            case ():
                return []
            case (Gates() as run,) if not run.channels:
                return run.gates
        raise CircuitError("it is used as a gate, but its definition is not unitary.")

    def _annotated_gates(self, operation: Any) -> list[Gate]:
        gates, width = self._gates_of(operation.base_op), operation.base_op.num_qubits
        for modifier in operation.modifiers:
            if isinstance(modifier, qk.InverseModifier):
                gates = inverse(gates)
            elif isinstance(modifier, qk.PowerModifier):
                gates = power(gates, _exponent(modifier.power))
            elif isinstance(modifier, qk.ControlModifier):
                count = modifier.num_ctrl_qubits
                gates = _under_controls(moved(gates, range(count, count + width)), count, modifier.ctrl_state)
                width += count
            else:
                raise CircuitError(f"the modifier {modifier} is not supported.")
        return gates

    def _controlled_gates(self, gate: Any) -> list[Gate]:
        base, count = gate.base_gate, gate.num_ctrl_qubits
        if type(base) is library.UGate and len(gate.params) == 4:
            # CUGate, and gates made by controlling it, have a phase that the base gate lacks.
            angles = self._angles(gate)
            base_gates = [Gate(GateKind.GLOBAL_PHASE, (), angles[3:]), Gate(GateKind.U, (0,), angles[:3])]
            if type(gate) is library.MCMTGate:  # Its definition leaves that phase out.
                del base_gates[0]
        else:
            before = self._exponentials
            base_gates = self._gates_of(base)
            if self._exponentials > before and definition_of(gate) is not None:
                # `Gate.control` has put the product formula in the exponential's place.
                return self._defined_gates(gate)
        starts = range(count, gate.num_qubits) if type(gate) is library.MCMTGate else [count]
        gates = [part for start in starts for part in moved(base_gates, range(start, gate.num_qubits))]
        return _under_controls(gates, count, gate.ctrl_state)


def _leaves_out_a_parameter(operation: Any, definition: Any) -> bool:
    """A class of the user's that does so may well use the parameter once that is a number."""
    if getattr(type(operation), "_define", qk.Gate._define).__module__.startswith("qiskit."):
        return False
    listed = {parameter for value in operation.params for parameter in getattr(value, "parameters", ())}
    return not listed.issubset(definition.parameters)


def _measures(operation: Any) -> bool:
    inner = (instruction.operation for block in getattr(operation, "blocks", ()) for instruction in block.data)
    return isinstance(operation, qk.Measure) or any(map(_measures, inner))


def _under_controls(gates: list[Gate], count: int, state: int) -> list[Gate]:
    closed = tuple(qubit for qubit in range(count) if state >> qubit & 1)
    return controlled(gates, closed, tuple(qubit for qubit in range(count) if not state >> qubit & 1))


def _exponent(value: Any) -> float:
    return value if isinstance(value, int | float) else checked_angle(value)


def _assigned(body: Any, parameter: Any, value: int) -> Any:
    try:
        return assigned(body, {parameter: value})
    except (QiskitError, ZeroDivisionError, RuntimeError, TypeError) as error:
        raise CircuitError(f"cannot set {parameter} to {value}: {error}") from None


def _required_definition(operation: Any) -> Any:
    definition = definition_of(operation)
    if definition is None:
        raise CircuitError(f"it has no definition or matrix, so it cannot be simulated. {aer.way_out(operation)}")
    return definition
