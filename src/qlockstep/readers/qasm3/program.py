"""Reads a whole OpenQASM 3 program: its includes, its inputs and its outputs."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.limits import check_nesting
from qlockstep.circuit.model import Circuit
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import Attacher, Noise
from qlockstep.readers.parameters import values_by_name
from qlockstep.readers.qasm3.expressions import type_of
from qlockstep.readers.qasm3.jumps import add_returning_body
from qlockstep.readers.qasm3.libraries import LIBRARIES, assumed_gates
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.parse import parse
from qlockstep.readers.qasm3.scope import Variable
from qlockstep.readers.qasm3.statements import errors_at, run
from qlockstep.readers.qasm3.subroutines import call_subroutine
from qlockstep.readers.qasm3.syntax import has_measurement, line_of
from qlockstep.readers.qasm3.values import FLOAT, INT, Value, converted
from qlockstep.readers.source import Includes, Source

_DECLARATIONS = (ast.QubitDeclaration, ast.ClassicalDeclaration, ast.ConstantDeclaration, ast.IODeclaration)


def parse_qasm3(source: Source) -> tuple[Callable[[Noise | None, Any], Circuit], bool]:
    """A function from the noise and the parameters to the circuit, and whether the program has any parameters."""
    statements = list(_statements([source], Includes()))
    return partial(_read, source, statements), any(_is_input(statement) for _, statement in statements)


def _read(source: Source, statements: list[tuple[str | None, Any]], noise: Noise | None, parameters: Any) -> Circuit:
    inputs = _input_values(statements, parameters, source)
    assumed = assumed_gates(any(isinstance(statement, ast.Include) for _, statement in statements))
    machine = Machine(run, call_subroutine, Attacher(noise) if noise else None, assumed)
    outputs: list[Variable] = []
    bits: list[Variable] = []

    def read(statement: Any) -> bool:
        """Tells whether the program ends here."""
        with errors_at(machine, statement):
            if isinstance(statement, ast.Include):
                machine.gates = LIBRARIES[statement.filename] | machine.gates
            elif _is_input(statement):
                _declare_input(machine, statement, inputs[statement.identifier.name])
            elif isinstance(statement, ast.IODeclaration):
                outputs.append(_declare_output(machine, statement))
            elif machine.run([statement]):
                return True
            elif isinstance(statement, ast.ClassicalDeclaration) and isinstance(statement.type, ast.BitType):
                variable = machine.globals.get(statement.identifier.name)
                assert isinstance(variable, Variable)
                bits.append(variable)
        return False

    remaining = iter(statements)
    with machine.writing_apart() as body:
        for machine.source, statement in remaining:
            if read(statement):
                break
    # What is declared after `end` is still part of the result.
    with machine.writing_apart():
        for machine.source, statement in remaining:
            if isinstance(statement, _DECLARATIONS):
                read(statement)
    add_returning_body(machine, machine.frame, body.finish())
    key_groups = _key_groups(outputs or bits)
    counts_clbits = bool(outputs) or has_measurement(statement for _, statement in statements)
    circuit = Circuit(machine.num_qubits, key_groups, machine.out.finish(), counts_clbits)
    return machine.attacher.finish(circuit) if machine.attacher else circuit


def _statements(chain: list[Source], includes: Includes) -> Iterator[tuple[str | None, Any]]:
    """Each statement with the name of its file. Only includes of the built-in libraries remain."""
    source = chain[-1]
    for statement in parse(source):
        if not isinstance(statement, ast.Include) or statement.filename in LIBRARIES:
            yield source.name, statement
            continue
        try:
            check_nesting(len(chain))
            included = includes.read(statement.filename, chain)
        except CircuitError as error:
            raise CircuitError(error.reason, source.name, line_of(statement)) from None
        yield from _statements([*chain, included], includes)


def _is_input(statement: Any) -> bool:
    return isinstance(statement, ast.IODeclaration) and statement.io_identifier.name == "input"


def _input_values(statements: list[tuple[str | None, Any]], parameters: Any, source: Source) -> dict[str, int | float]:
    inputs = [(name, statement) for name, statement in statements if _is_input(statement)]
    try:
        return values_by_name([statement.identifier.name for _, statement in inputs], parameters)
    except CircuitError as error:
        name, line = (inputs[0][0], line_of(inputs[0][1])) if inputs else (source.name, None)
        raise CircuitError(error.reason, name, line) from None


def _declare_input(machine: Machine, node: Any, number: int | float) -> None:
    name, to = node.identifier.name, type_of(machine, node.type)
    if to.name in ("float", "angle"):
        value = converted(Value(FLOAT, number), to)
    else:
        value = converted(Value(INT, int(number)), to, is_cast=True)
        if value.data != number:
            raise CircuitError(f"the input {name} is a {to}, which cannot hold {number}.")
    machine.scope.declare(name, Variable(name, to, value.known("an input"), is_constant=True))


def _declare_output(machine: Machine, node: Any) -> Variable:
    variable = Variable(node.identifier.name, type_of(machine, node.type))
    if variable.type.is_real:
        raise CircuitError(f"an output must be made of bits to be counted, and a {variable.type} is not.")
    machine.clbits_of(variable)
    machine.scope.declare(variable.name, variable)
    return variable


def _key_groups(variables: list[Variable]) -> tuple[tuple[int, ...], ...]:
    groups = tuple((variable.clbits or ())[::-1] for variable in reversed(variables))
    # Qiskit imports single bits as loose clbits, and puts no spaces between those.
    if any(groups) and all(variable.type.num_bits <= 1 and not variable.type.width for variable in variables):
        return (*(group for group in groups if not group), tuple(clbit for group in groups for clbit in group))
    return groups
