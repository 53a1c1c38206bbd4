"""Unrolls loops as far as their course is known, and leaves the rest to run time."""

from collections.abc import Iterable
from typing import Any

from openqasm3 import ast

from qlockstep.circuit.classical import Constant
from qlockstep.circuit.limits import MAX_GATES, check_size
from qlockstep.circuit.model import Block, Break, If, While
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.arrays import load_elements
from qlockstep.readers.qasm3.expressions import (
    array_or_value,
    condition,
    evaluate,
    inclusive_range,
    picked_bits,
    type_of,
)
from qlockstep.readers.qasm3.jumps import pass_on_return, write_jump
from qlockstep.readers.qasm3.knowledge import join, knowledge
from qlockstep.readers.qasm3.machine import Exit, Loop, Machine
from qlockstep.readers.qasm3.nests import least_size
from qlockstep.readers.qasm3.scope import Array, Variable
from qlockstep.readers.qasm3.size import body_size
from qlockstep.readers.qasm3.syntax import line_of, names_in
from qlockstep.readers.qasm3.values import INT, NotKnownError, Value

# A while loop that a measurement ends is unrolled only if its body needs a counter's value, and only this far.
MAX_UNDECIDED_ITERATIONS = 1000


class _Unrolling:
    """The iterations of one loop. Use it in a `with`, and then take `finish`."""

    def __init__(self, machine: Machine, node: Any) -> None:
        self.loop = Loop(machine.assigned_in(node))
        self.iterations: list[Block] = []
        self.is_over = False
        self._machine = machine
        self._statements = node.block
        self._exit: Exit | None = None

    def __enter__(self) -> "_Unrolling":
        self._machine.frame.loops.append(self.loop)
        return self

    def __exit__(self, *error: object) -> None:
        self._machine.frame.loops.pop()

    def iterate(self, start: Block = (), *variables: Variable) -> None:
        machine, loop = self._machine, self.loop
        with machine.writing_apart() as iteration:
            iteration.add_all(start)
            exit_ = machine.run_scoped(self._statements, *variables)
            if exit_ in (None, Exit.CONTINUE):
                loop.at_continues.append(knowledge(loop.variables))
            elif exit_ is Exit.BREAK and not loop.has_jumps:
                loop.at_breaks.append(knowledge(loop.variables))
            elif loop.has_jumps:
                write_jump(machine, exit_)
            else:
                self._exit = exit_
        self.iterations.append(iteration.finish())
        self.is_over = not loop.at_continues
        if not self.is_over:
            join(loop.variables, loop.at_continues)
            loop.at_continues = []

    def finish(self) -> Exit | None:
        loop = self.loop
        self._machine.out.add_iterations(self.iterations)
        if loop.has_return:
            pass_on_return(self._machine)
        ends = loop.at_breaks if self.is_over else [*loop.at_breaks, knowledge(loop.variables)]
        if not ends:
            return self._exit or Exit.TAKEN
        join(loop.variables, ends)
        return None


def run_for(machine: Machine, node: Any) -> Exit | None:
    values, count = _loop_values(machine, node.set_declaration)
    check_size(machine.size + count * body_size(machine, node))
    check_size(machine.size + least_size(machine, node))
    to = type_of(machine, node.type)

    def counter(value: Value) -> Variable:
        variable = Variable(node.identifier.name, to)
        machine.store(variable, machine.converted(value, to))
        return variable

    if not node.block:
        return None
    effects = machine.effects(node)
    if not (effects.breaks or effects.continues or effects.returns):
        for value in values:
            machine.run_scoped(node.block, counter(value))
        return None
    with _Unrolling(machine, node) as unrolling:
        for value in values:
            with machine.writing_apart() as start:
                variable = counter(value)
            unrolling.iterate(start.finish(), variable)
            if unrolling.is_over:
                break
    return unrolling.finish()


def _loop_values(machine: Machine, node: Any) -> tuple[Iterable[Value], int]:
    if isinstance(node, ast.RangeDefinition):
        numbers = inclusive_range(machine, node)
        return (Value(INT, number) for number in numbers), len(numbers[: MAX_GATES + 1])
    if isinstance(node, ast.DiscreteSet):
        return [machine.copied(evaluate(machine, element)) for element in node.values], len(node.values)
    collection = array_or_value(machine, node)
    if not isinstance(collection, Value):
        if len(collection.shape) != 1:
            raise CircuitError("a for loop needs an array of one dimension. Loop over the indices instead.")
        return list(map(machine.copied, load_elements(machine, collection))), collection.shape[0]
    bits = machine.copied(collection)
    if bits.type.name != "bit":
        raise CircuitError(f"a for loop needs a range, a set, an array or a register of bits, not {bits.type}.")
    return (picked_bits(bits, Value(INT, place)) for place in range(bits.type.num_bits)), bits.type.num_bits


def run_while(machine: Machine, node: Any) -> Exit | None:
    effects = machine.effects(node)
    can_end = effects.breaks or effects.returns or not effects.assigned.isdisjoint(names_in(node.while_condition))
    # An array can change under another name.
    can_end = can_end or any(isinstance(machine.scope.find(name), Array) for name in names_in(node.while_condition))
    refusal: NotKnownError | None = None
    num_undecided = 0
    with _Unrolling(machine, node) as unrolling:
        loop = unrolling.loop
        while not unrolling.is_over:
            machine.spend_uncounted_step()
            with machine.writing_apart() as start:
                test = condition(machine, node.while_condition)
            if test.data == 0:
                unrolling.iterations.append(start.finish())
                break
            if test.data == 1 and not can_end:
                raise CircuitError("this while loop never ends: nothing in it changes its condition.")
            if test.data != 1 or loop.has_jumps:
                if refusal is None and (refusal := _try_at_run_time(machine, node, unrolling)) is None:
                    break
                num_undecided += 1
                if num_undecided > MAX_UNDECIDED_ITERATIONS:
                    raise refusal
            if test.data != 1:
                start.add(If(test.expression, (), (Break(),)))
                loop.at_breaks.append(knowledge(loop.variables))
                loop.has_jumps = True
            unrolling.iterate(start.finish())
    return unrolling.finish()


def _try_at_run_time(machine: Machine, node: Any, unrolling: _Unrolling) -> NotKnownError | None:
    """Adds the rest of the loop as one While, or else tells which value the body needs to know."""
    variables = unrolling.loop.variables
    with machine.writing_apart() as before:
        machine.move_to_clbits(variables)
    unrolling.iterations.append(before.finish())
    known = knowledge(variables)
    join(variables, [])
    loop = Loop(variables)
    machine.frame.loops.append(loop)
    machine.runtime_loop_depth += 1
    try:
        with machine.writing_apart() as start:
            test = condition(machine, node.while_condition).expression
        is_endless = test == Constant(1)
        with machine.writing_apart() as body:
            if calls := start.finish():
                body.add_all((*calls, If(test, (), (Break(),))))
                test = Constant(1)
            if exit_ := machine.run_scoped(node.block):
                write_jump(machine, exit_)
    except NotKnownError as refusal:
        join(variables, [known])
        return refusal
    finally:
        machine.runtime_loop_depth -= 1
        machine.frame.loops.pop()
    join(variables, [])
    # Without a break, an endless loop is left only by a return.
    unrolling.is_over = is_endless and not loop.at_breaks
    unrolling.loop.has_return |= loop.has_return
    unrolling.iterations.append((While(test, body.finish(), machine.source, line_of(node)),))
    return None
