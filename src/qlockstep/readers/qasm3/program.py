"""Reads a whole OpenQASM 3 program: its includes, and its statements at the top level."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.limits import check_nesting
from qlockstep.circuit.model import Circuit
from qlockstep.circuit.open_angles import Angles
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import checked_angle
from qlockstep.readers.noise.model import Attacher, Noise
from qlockstep.readers.parameters import values_in_order
from qlockstep.readers.qasm3.array_statements import array_of_type
from qlockstep.readers.qasm3.expressions import type_of
from qlockstep.readers.qasm3.inputs import declare_input, input_values, is_input
from qlockstep.readers.qasm3.jumps import add_returning_body
from qlockstep.readers.qasm3.libraries import LIBRARIES, assumed_gates
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.parse import parse
from qlockstep.readers.qasm3.results import Results
from qlockstep.readers.qasm3.scope import Array, Symbol, Variable
from qlockstep.readers.qasm3.statements import placed, run
from qlockstep.readers.qasm3.subroutines import call_subroutine
from qlockstep.readers.qasm3.syntax import blocks_of, has_measurement, line_of
from qlockstep.readers.qasm3.tracing import Traced, Tracer
from qlockstep.readers.qasm3.values import NotKnownError, Number
from qlockstep.readers.source import Includes, Source

_DECLARATIONS = (ast.QubitDeclaration, ast.ClassicalDeclaration, ast.ConstantDeclaration, ast.IODeclaration)


class Parsed:
    def __init__(self, source: Source) -> None:
        self._source, self._statements = source, list(_statements([source], Includes()))
        self.has_parameters = any(is_input(statement) for _, statement in self._statements)

    def read(self, noise: Noise | None, parameters: Any) -> Circuit:
        return _read(self._statements, noise, input_values(self._statements, parameters, self._source), checked_angle)

    def traced(self, noise: Noise | None, parameters: Any) -> tuple[Circuit, Angles]:
        names = input_values(self._statements, parameters, self._source)
        tracer, values = Tracer(names), values_in_order(list(names), list(names.values())).tolist()
        inputs: dict[str, Number] = {name: Traced(values[place], {place: 1.0}) for place, name in enumerate(names)}
        return tracer.finish(_read(self._statements, noise, inputs, tracer.angle))


def _read(
    statements: list[tuple[str | None, Any]],
    noise: Noise | None,
    inputs: dict[str, Number],
    angle: Callable[[float], float],
) -> Circuit:
    assumed = assumed_gates(any(isinstance(statement, ast.Include) for _, statement in statements))

    def machine(has_measured_reals: bool) -> Machine:
        return Machine(run, call_subroutine, Attacher(noise) if noise else None, assumed, has_measured_reals, angle)

    # Following real numbers through measurements costs time and clbits, so it is kept for the programs that need it.
    with suppress(NotKnownError):
        return _circuit(machine(has_measured_reals=False), statements, inputs)
    return _circuit(machine(has_measured_reals=True), statements, inputs)


def _circuit(machine: Machine, statements: list[tuple[str | None, Any]], inputs: dict[str, Number]) -> Circuit:
    nodes = [statement for _, statement in statements]
    measures = has_measurement(nodes)
    needs_numbers = measures and not any(map(_declares_key, nodes))
    results = Results(machine, needs_numbers, needs_numbers and any(_can_end(machine, node) for node in nodes))

    def read(statement: Any) -> bool:
        """Tells whether the program ends here."""
        try:
            if isinstance(statement, ast.Include):
                machine.gates = LIBRARIES[statement.filename] | machine.gates
            elif is_input(statement):
                declare_input(machine, statement, inputs)
            elif isinstance(statement, ast.IODeclaration):
                results.outputs += _declare_output(machine, statement)
            elif machine.run([statement]):
                return True
            elif isinstance(statement, ast.ClassicalDeclaration):
                variables = _variables_of(machine.globals.get(statement.identifier.name))
                if isinstance(statement.type, ast.BitType):
                    results.bits += variables
                else:
                    results.add_numbers(variables)
        except (CircuitError, RecursionError) as error:
            raise placed(error, machine, statement) from None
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
    key_groups, counts_clbits = results.key_groups(), measures or bool(results.outputs)
    circuit = Circuit(
        machine.num_qubits,
        key_groups,
        machine.out.finish(),
        counts_clbits,
        has_physical_qubits=machine.has_physical_qubits,
    )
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


def _declare_output(machine: Machine, node: Any) -> list[Variable]:
    name = node.identifier.name
    is_array = isinstance(node.type, ast.ArrayType)
    symbol = array_of_type(machine, name, node.type) if is_array else Variable(name, type_of(machine, node.type))
    if symbol.type.is_real:
        raise CircuitError(f"an output must be made of bits to be counted, and a {symbol.type} is not.")
    machine.move_to_clbits(_variables_of(symbol))
    machine.scope.declare(name, symbol)
    return _variables_of(symbol)


def _variables_of(symbol: Symbol) -> list[Variable]:
    if isinstance(symbol, Array):
        return symbol.variables
    return [symbol] if isinstance(symbol, Variable) else []


def _declares_key(statement: Any) -> bool:
    if isinstance(statement, ast.IODeclaration):
        return not is_input(statement)
    return isinstance(statement, ast.ClassicalDeclaration) and isinstance(statement.type, ast.BitType)


def _can_end(machine: Machine, statement: Any) -> bool:
    if isinstance(statement, ast.SubroutineDefinition) or not blocks_of(statement):
        return isinstance(statement, ast.EndStatement)
    return machine.effects(statement).returns
