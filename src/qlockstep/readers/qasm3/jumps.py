"""Branches and jumps that a measurement decides."""

from contextlib import nullcontext
from typing import Any

from qlockstep.circuit.classical import Bits, Choice, Constant
from qlockstep.circuit.model import Block, Break, Continue, If, Store, Switch
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.expressions import condition, evaluate, sometimes
from qlockstep.readers.qasm3.knowledge import join, knowledge
from qlockstep.readers.qasm3.long_forms import ElseIfChain
from qlockstep.readers.qasm3.machine import Exit, Frame, Machine
from qlockstep.readers.qasm3.scope import Variable
from qlockstep.readers.qasm3.syntax import blocks_of, line_of
from qlockstep.readers.qasm3.values import Value


def run_if(machine: Machine, node: Any) -> Exit | None:
    test = condition(machine, node.condition)
    if isinstance(test.data, int):
        return machine.run_scoped(node.if_block if test.data else node.else_block)
    (then, otherwise), exit_ = _branches(machine, node, blocks_of(node))
    machine.out.add(If(test.expression, then, otherwise))
    return exit_


def run_chain(machine: Machine, node: ElseIfChain) -> Exit | None:
    """Writes the number of the first condition that holds, and then switches on it. So nothing nests."""
    choice: Bits | None = None
    bodies, default = list[list[Any]](), node.blocks[-1]
    for expression, body in zip(node.conditions, node.blocks, strict=False):
        with sometimes(machine, expression) if choice else nullcontext(machine.out) as out:
            test = _placed_condition(machine, expression)
            if not isinstance(test.data, int):
                bodies.append(body)
                number = choice or Bits(machine.new_clbits(len(node.conditions).bit_length()))
                out.add(Store(number.clbits, Choice(test.expression, Constant(len(bodies)), Constant(0))))
        if choice and (block := out.finish()):
            machine.out.add(If(choice, (), block))
        choice = number if bodies else None
        if test.data == 1:
            default = body
            break
    if choice is None:
        return machine.run_scoped(default)
    blocks, exit_ = _branches(machine, node, [*bodies, default])
    machine.out.add(Switch(choice, dict(enumerate(blocks[:-1], start=1)), blocks[-1]))
    return exit_


def _placed_condition(machine: Machine, expression: Any) -> Value:
    """An error names the line of its own link."""
    try:
        return condition(machine, expression)
    except CircuitError as error:
        if error.line is not None or error.source is not None:
            raise
        raise type(error)(error.reason, machine.source, line_of(expression)) from None


def run_switch(machine: Machine, node: Any) -> Exit | None:
    target = evaluate(machine, node.target)
    if target.type.is_real:
        raise CircuitError(f"a switch needs an integer, not {target.type}.")
    case_of: dict[int, int] = {}
    for case, (labels, _) in enumerate(node.cases):
        for label in labels:
            value = evaluate(machine, label).known_integer("a case label")
            if value in case_of:
                raise CircuitError("two cases of the switch have the same label.")
            case_of[value] = case
    if isinstance(target.data, int):
        return machine.run_scoped(blocks_of(node)[case_of.get(target.data, -1)])
    blocks, exit_ = _branches(machine, node, blocks_of(node))
    machine.out.add(Switch(target.expression, {value: blocks[case] for value, case in case_of.items()}, blocks[-1]))
    return exit_


def _branches(machine: Machine, node: Any, bodies: list[list[Any]]) -> tuple[list[Block], Exit | None]:
    variables = machine.assigned_in(node)
    machine.move_to_clbits(variables)
    effects = machine.effects(node)
    if effects.breaks or effects.continues:
        # A jump skips the rest of the loop, so all that the loop assigns depends on it.
        machine.move_to_clbits(machine.frame.loops[-1].variables)
    before = knowledge(variables)
    blocks, ends = [], []
    for statements in bodies:
        join(variables, [before])
        with machine.writing_apart() as branch:
            if exit_ := machine.run_scoped(statements):
                write_jump(machine, exit_)
            else:
                ends.append(knowledge(variables))
        blocks.append(branch.finish())
    join(variables, ends)
    return blocks, None if ends else Exit.TAKEN


def write_jump(machine: Machine, exit_: Exit) -> None:
    """Writes an exit that only some shots take as instructions."""
    frame = machine.frame
    if exit_ is Exit.RETURN:
        frame.has_returned = frame.has_returned or Bits(machine.new_clbits(1))
        store_result(machine, frame)
        frame.at_returns.append(knowledge(frame.references))
        machine.out.add(Store(frame.has_returned.clbits, Constant(1)))
        machine.out.add(Break())
        _note_return(frame)
    elif exit_ is not Exit.TAKEN:
        loop = frame.loops[-1]
        loop.has_jumps = True
        (loop.at_breaks if exit_ is Exit.BREAK else loop.at_continues).append(knowledge(loop.variables))
        machine.out.add(Break() if exit_ is Exit.BREAK else Continue())


def pass_on_return(machine: Machine) -> None:
    """A Break leaves only one loop, so after each loop that may return, the next one out is left too."""
    assert machine.frame.has_returned is not None
    machine.out.add(If(machine.frame.has_returned, (Break(),)))
    _note_return(machine.frame)


def _note_return(frame: Frame) -> None:
    if frame.loops:
        frame.loops[-1].has_jumps = frame.loops[-1].has_return = True


def store_result(machine: Machine, frame: Frame) -> None:
    if frame.value is None:
        return
    if frame.value.type.is_real:
        machine.require_measured_reals()
    if frame.result is None:
        frame.result = Variable("", frame.value.type, clbits=machine.new_clbits(frame.value.type.num_clbits))
    frame.result.known = None
    machine.store(frame.result, frame.value)
    frame.results.append(knowledge([frame.result]))
    frame.result.known = None


def add_returning_body(machine: Machine, frame: Frame, body: Block) -> None:
    """Adds a body as a loop of one iteration, which an early return breaks out of."""
    if frame.has_returned and machine.runtime_loop_depth:
        machine.out.add(Store(frame.has_returned.clbits, Constant(0)))
    machine.out.add_iterations([body])
