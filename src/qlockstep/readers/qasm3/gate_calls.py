"""Defines and applies gates."""

from functools import partial
from typing import Any, NamedTuple

from openqasm3 import ast

from qlockstep.circuit.gates import Gate
from qlockstep.circuit.limits import check_size
from qlockstep.circuit.modifiers import controlled, inverse, moved
from qlockstep.circuit.open_angles import ValueNeededError
from qlockstep.circuit.power import power
from qlockstep.errors import CircuitError
from qlockstep.readers.checks import check_distinct
from qlockstep.readers.qasm3 import braket_feedback
from qlockstep.readers.qasm3.expressions import evaluate, qubits_of
from qlockstep.readers.qasm3.libraries import SIGNATURES, advice_for_undefined, built_in_gates
from qlockstep.readers.qasm3.machine import Machine
from qlockstep.readers.qasm3.measured_angles import for_each_outcome
from qlockstep.readers.qasm3.scope import Definition, Qubits, Scope, Symbol, Variable
from qlockstep.readers.qasm3.size import body_size
from qlockstep.readers.qasm3.syntax import is_fixed_operand, line_of, nodes_in
from qlockstep.readers.qasm3.values import FLOAT, Number, Value, real, smooth


class _Call(NamedTuple):
    """`states` are those of the controls, and each of `rows` has the qubits of one application."""

    name: str
    gate: Definition | str
    num_angles: int
    width: int
    modifiers: list[Any]
    states: list[bool]
    rows: list[tuple[int, ...]]


def define_gate(machine: Machine, node: Any) -> None:
    name = node.name.name
    for call in nodes_in(node.body):
        if isinstance(call, ast.QuantumGate):
            try:
                if call.name.name == name:
                    raise CircuitError(f"the gate {name} is defined in terms of itself.")
                _gate_named(machine, call.name.name)
            except CircuitError as error:
                raise CircuitError(error.reason, machine.source, line_of(call)) from None
    # A file's own definition replaces a library's, unless the name would then have had two meanings.
    if name == "U" or isinstance(machine.gates.get(name), Definition):
        raise CircuitError(f"the gate {name} is already defined.")
    if name in machine.used_gates:
        raise CircuitError(
            f"the gate {name} is already defined, and has been used with its usual meaning. Move this definition "
            "above the first use, or rename it."
        )
    arguments = {argument.name for argument in node.arguments + node.qubits}
    if len(arguments) != len(node.arguments + node.qubits):
        raise CircuitError(f"two arguments of the gate {name} have the same name.")
    is_flat = all(isinstance(inner, ast.QuantumGate | ast.QuantumPhase | ast.QuantumBarrier) for inner in node.body)
    qubits: dict[str, Symbol] = {qubit.name: Qubits((index,), False) for index, qubit in enumerate(node.qubits)}
    scope = Scope(machine.globals, "gate", qubits, {} if is_flat else None)
    machine.gates[name] = Definition(node, machine.source, body_size(machine, node, arguments), scope)


def apply_gate(machine: Machine, node: Any) -> None:
    if isinstance(node, ast.QuantumPhase):
        name, arguments = "gphase", [node.argument]
    else:
        name, arguments = node.name.name, node.arguments
        if name in braket_feedback.NUM_ARGUMENTS and name not in machine.gates:
            braket_feedback.apply_feedback(machine, node)
            return
    # Flat statements with the same operands share one list of them.
    key, kept = (name, len(arguments), id(node.qubits)), None if node.modifiers else machine.scope.calls
    if kept and (call := kept.get(key)):
        values = [evaluate(machine, argument) for argument in arguments]
    else:
        gate = "global_phase" if isinstance(node, ast.QuantumPhase) else _gate_named(machine, name)
        values = [evaluate(machine, argument) for argument in arguments]
        call = _checked_call(machine, node, name, gate, len(values))
        values += [evaluate(machine, it.argument) for it in reversed(node.modifiers) if it.modifier.name == "pow"]
        if kept is not None and len(call.rows) == 1 and all(map(is_fixed_operand, node.qubits)):
            kept[key] = call
    for value in values:
        if not isinstance(value.data, Number):
            for_each_outcome(machine, values, partial(_write, machine, call))
            return
    _write(machine, call, values)


def _checked_call(machine: Machine, node: Any, name: str, gate: Definition | str, num_arguments: int) -> _Call:
    operands = [qubits_of(machine, operand).indices for operand in node.qubits]
    states = _control_states(machine, node.modifiers, len(operands))
    num_angles, width = SIGNATURES[gate] if isinstance(gate, str) else (len(gate.node.arguments), len(gate.node.qubits))
    if num_arguments != num_angles:
        raise CircuitError(f"{name} takes {num_angles} parameters, not {num_arguments}.")
    if len(operands) != len(states) + width:
        raise CircuitError(f"{name} acts on {len(states) + width} qubits here, not {len(operands)}.")
    return _Call(name, gate, num_angles, width, node.modifiers, states, _broadcast(operands))


def _write(machine: Machine, call: _Call, values: list[Value]) -> None:
    """The values are the angles, and then the exponents from the innermost out."""
    name, gate, num_angles, width, modifiers, states, rows = call
    angles = tuple([smooth(value, "an angle") for value in values[:num_angles]]) if num_angles else ()
    if isinstance(gate, str):
        opened = angles and tuple(map(machine.angle, angles))
        if not modifiers:
            if len(rows) != 1:
                machine.spend(len(rows) - 1)
            for row in rows:
                machine.out.gates += built_in_gates(gate, opened, row)
                if machine.attacher:
                    machine.add_errors(gate, row)
            return
        gates, size = built_in_gates(gate, opened, tuple(range(width))), 1
    else:
        check_size(machine.size + gate.size * len(rows))
        gates, size = _expansion(machine, gate, angles), gate.size
    if modifiers:
        gates = _with_powers(machine, gates, modifiers, values[num_angles:], (name, repr(angles)))
        name = _name_for_noise(gate if isinstance(gate, str) else name, modifiers, states)
    machine.spend(max(size, len(gates)) * len(rows) - 1)
    for row in rows:
        if machine.attacher and not machine.frame.is_gate:
            machine.out.gates += machine.attacher.before(name, row)
        placed = moved(gates, row[len(states) :])
        if states:
            closed = tuple(qubit for qubit, state in zip(row, states, strict=False) if state)
            zeros = tuple(qubit for qubit, state in zip(row, states, strict=False) if not state)
            placed = controlled(placed, closed, zeros)
        machine.out.gates += placed
        machine.add_errors(name, row)


def _name_for_noise(name: str, modifiers: list[Any], states: list[bool]) -> str:
    """`ctrl @ x` is cx and `negctrl @ x` is cx_o0, as in Qiskit. Other modifiers make a gate that no model knows."""
    if others := [it.modifier.name for it in modifiers if it.modifier.name not in ("ctrl", "negctrl")]:
        return f"{others[0]} @ {name}"
    state = "" if all(states) else f"_o{sum(bit << place for place, bit in enumerate(states[:6]))}"
    return "c" * len(states) + name + state


def _gate_named(machine: Machine, name: str) -> Definition | str:
    gate = machine.gates.get(name)
    if gate is None:
        if name in machine.subroutines:
            raise CircuitError(f"the gate {name} is not defined. It is a subroutine, so call it as {name}(...).")
        if (gate := machine.assumed_gates.get(name)) is None:
            raise CircuitError(f"the gate {name} is not defined.{advice_for_undefined(name)}")
    machine.used_gates.add(name)
    return gate


def _control_states(machine: Machine, modifiers: list[Any], num_operands: int) -> list[bool]:
    states: list[bool] = []
    for modifier in modifiers:
        if modifier.modifier.name in ("ctrl", "negctrl"):
            count = evaluate(machine, modifier.argument).known_integer("a control count") if modifier.argument else 1
            if not 1 <= count <= num_operands:
                raise CircuitError(f"the number of controls must be from 1 to the number of qubits, {num_operands}.")
            states += [modifier.modifier.name == "ctrl"] * count
    return states


def _broadcast(operands: list[tuple[int, ...]]) -> list[tuple[int, ...]]:
    sizes = set(map(len, operands)) - {1}
    if not sizes:
        row = tuple([operand[0] for operand in operands])
        check_distinct(row)
        return [row]
    if len(sizes) > 1:
        raise CircuitError(f"the registers of one gate must have one size, not {min(sizes)} and {max(sizes)}.")
    if not (size := sizes.pop()):
        return []
    rows = list(zip(*(operand * (size // len(operand)) for operand in operands), strict=True))
    for row in rows:
        check_distinct(row)
    return rows


def _with_powers(
    machine: Machine, gates: list[Gate], modifiers: list[Any], exponents: list[Value], key: tuple[str, str]
) -> list[Gate]:
    """Applies inv and pow, innermost first. Both commute with controls, which are added afterwards."""
    for modifier in reversed(modifiers):
        if modifier.modifier.name == "inv":
            gates, key = inverse(gates), (f"inv @ {key[0]}", key[1])
        elif modifier.modifier.name == "pow":
            exponent = real(exponents.pop(0), "an exponent")
            key = (f"pow({exponent!r}) @ {key[0]}", key[1])
            if key not in machine.expansions:
                try:
                    machine.expansions[key] = power(gates, exponent)
                except ValueNeededError:
                    raise CircuitError(
                        "there is no gradient of this fractional power of a gate whose angles depend on an input. "
                        "Scale the angles instead, or declare the input const."
                    ) from None
            gates = machine.expansions[key]
    return gates


def _expansion(machine: Machine, gate: Definition, angles: tuple[float, ...]) -> list[Gate]:
    """The gate's body, on qubits numbered from 0."""
    name = gate.node.name.name
    # repr tells the two zeros apart.
    key = (name, repr(angles))
    if key not in machine.expansions:
        assert gate.scope is not None
        symbols = gate.scope.symbols.copy()
        for argument, angle in zip(gate.node.arguments, angles, strict=True):
            symbols[argument.name] = Variable(argument.name, FLOAT, angle, is_constant=True)
        body = machine.run_gate_body(gate, Scope(machine.globals, "gate", symbols, gate.scope.calls))
        if body is None:
            raise CircuitError(f"the body of the gate {name} is not unitary.")
        machine.expansions[key] = body
    return machine.expansions[key]
