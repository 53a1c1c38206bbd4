"""The state of reading a program, and the reading and writing of its variables."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

from qlockstep.circuit import operators
from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.classical import Bits, Constant, Expression, Operation
from qlockstep.circuit.gates import Gate
from qlockstep.circuit.limits import check_declared, check_nesting, check_size
from qlockstep.circuit.model import Measure, Store
from qlockstep.errors import CircuitError
from qlockstep.readers.noise.model import Attacher
from qlockstep.readers.qasm3 import outcomes
from qlockstep.readers.qasm3.knowledge import Knowledge, with_any_bits
from qlockstep.readers.qasm3.scope import Array, Definition, Scope, Variable, global_scope
from qlockstep.readers.qasm3.syntax import Effects, EffectsCache
from qlockstep.readers.qasm3.values import NotKnownError, Number, Type, Value, converted, wrapped

# Iterations of `while` and recursive calls cannot be counted ahead, so they have a limit that is reached quickly.
MAX_UNCOUNTED_STEPS = 50_000


class Exit(Enum):
    """How a statement leaves its block early."""

    BREAK = auto()
    CONTINUE = auto()
    RETURN = auto()
    # Every path has left, by instructions that are already written.
    TAKEN = auto()


@dataclass
class Loop:
    """A loop being read, with what was known of its `variables` at each jump that a measurement decides."""

    variables: list[Variable]
    at_breaks: list[Knowledge] = field(default_factory=list)
    at_continues: list[Knowledge] = field(default_factory=list)
    has_jumps: bool = False
    has_return: bool = False


@dataclass
class Frame:
    """One call of a gate or subroutine, or the program itself, where `end` acts as a return."""

    name: str | None = None
    return_type: Type | None = None
    is_gate: bool = False
    loops: list[Loop] = field(default_factory=list)
    value: Value | None = None
    # These exist only once a measurement decides whether to return.
    has_returned: Bits | None = None
    result: Variable | None = None
    # The elements of its mutable arrays, with what was known of them, and of the result, at each such return.
    references: list[Variable] = field(default_factory=list)
    at_returns: list[Knowledge] = field(default_factory=list)
    results: list[Knowledge] = field(default_factory=list)


class Machine:
    def __init__(
        self,
        run: Callable[["Machine", Sequence[Any]], Exit | None],
        call: Callable[..., Any],
        attacher: Attacher | None,
        assumed_gates: dict[str, str],
        has_measured_reals: bool,
        angle: Callable[[float], float],
    ) -> None:
        # Statements and expressions contain each other. These two close the circle.
        self.run = partial(run, self)
        self.call: Callable[[Any], Value | None] = partial(call, self)
        self.attacher, self.angle = attacher, angle
        # Whether angles and floats may depend on measurements.
        self.has_measured_reals = has_measured_reals
        self.out = BlockBuilder()
        self.globals = self.scope = global_scope()
        self.frame = Frame()
        self.source: str | None = None
        # A string names a built-in gate.
        self.gates: dict[str, Definition | str] = {"U": "u"}
        self.assumed_gates = assumed_gates
        self.used_gates: set[str] = set()
        self.subroutines: dict[str, Definition] = {}
        self.mutating_subroutines: set[str] = set()
        self.expansions: dict[tuple[str, str], list[Gate]] = {}
        # The clbit of each key of Braket's measure_ff.
        self.feedback: dict[float, tuple[int, ...]] = {}
        self.num_qubits = 0
        self.has_physical_qubits = False
        self.num_clbits = 0
        self.num_array_elements = 0
        self.size = 0
        self.active_calls: list[str] = []
        self.runtime_loop_depth = 0
        self._uncounted_steps = 0
        self._effects = EffectsCache()

    @property
    def uses_braket_gates(self) -> bool:
        return "cnot" in self.assumed_gates and not self.used_gates <= self.gates.keys()

    def effects(self, statement: Any) -> Effects:
        return self._effects.inside(statement)

    def spend(self, num_operations: int) -> None:
        self.size += num_operations
        check_size(self.size)

    def spend_uncounted_step(self) -> None:
        self._uncounted_steps += 1
        if self._uncounted_steps > MAX_UNCOUNTED_STEPS:
            raise CircuitError(
                f"while loops and recursion have not ended after {MAX_UNCOUNTED_STEPS:,} steps. "
                "Check the condition, or use a for loop."
            )

    @contextmanager
    def writing_apart(self) -> Iterator[BlockBuilder]:
        outer, self.out = self.out, BlockBuilder()
        try:
            yield self.out
        finally:
            self.out = outer

    def run_scoped(self, statements: Sequence[Any], *variables: Variable) -> Exit | None:
        outer = self.scope
        self.scope = Scope(outer, None, {variable.name: variable for variable in variables})
        try:
            return self.run(statements)
        finally:
            self.scope = outer

    @contextmanager
    def inside(self, definition: Definition, scope: Scope, frame: Frame) -> Iterator[None]:
        check_nesting(len(self.active_calls) + 1)
        outer = self.scope, self.frame, self.source
        self.scope, self.frame, self.source = scope, frame, definition.source
        self.active_calls.append(definition.node.name.name)
        try:
            yield
        finally:
            self.active_calls.pop()
            self.scope, self.frame, self.source = outer

    def run_gate_body(self, definition: Definition, scope: Scope) -> list[Gate] | None:
        """None if the body writes anything but gates. The caller spends their size."""
        outer, size = self.out, self.size
        body = self.out = BlockBuilder()
        try:
            with self.inside(definition, scope, Frame(definition.node.name.name, is_gate=True)):
                self.run(definition.node.body)
        finally:
            self.out = outer
        self.size = size
        gates = body.gates.copy()
        return gates if len(body.finish()) == bool(gates) else None

    def assigned_in(self, statement: Any) -> list[Variable]:
        """The variables in scope that a statement's blocks may change."""
        effects = self.effects(statement)
        symbols = list(map(self.scope.find, sorted(effects.assigned)))
        elements = self._elements(symbols) + self.passed_in(statement)
        if effects.returns:
            # A return skips the rest of the subroutine, and the caller sees what that would have written.
            elements += self.frame.references
        self.spend(len(elements))
        variables = [symbol for symbol in symbols if isinstance(symbol, Variable) and not symbol.is_constant]
        return variables + list(dict.fromkeys(elements))

    def passed_in(self, node: Any) -> list[Variable]:
        """The elements of arrays that the calls in a statement or expression may change."""
        if not self.mutating_subroutines:
            return []
        names = {name for callee, name in self._effects.arguments_in(node) if callee in self.mutating_subroutines}
        return self._elements(list(map(self.scope.find, sorted(names))))

    @staticmethod
    def _elements(symbols: list[Any]) -> list[Variable]:
        return [cell for it in symbols if isinstance(it, Array) and not it.is_readonly for cell in it.variables]

    def require_measured_reals(self) -> None:
        if not self.has_measured_reals:
            raise NotKnownError("a real number depends on a measurement.")

    def computed(self, function: Callable[..., Value], *operands: Value) -> Value:
        """The result of a function, which is left to run time if it needs a value that is not known."""
        try:
            return function(*operands)
        except NotKnownError:
            self.require_measured_reals()
            return outcomes.at_run_time(function, operands)

    def converted(self, value: Value, to: Type, is_cast: bool = False) -> Value:
        return self.computed(partial(converted, to=to, is_cast=is_cast), value)

    def possible_values(self, expressions: Sequence[Expression]) -> list[tuple[int, ...]] | None:
        values, work = outcomes.possible_values(expressions)
        self.spend(work)
        return values

    def new_clbits(self, count: int) -> tuple[int, ...]:
        check_declared(0, self.num_clbits + count)
        self.num_clbits += count
        return tuple(range(self.num_clbits - count, self.num_clbits))

    def clbits_of(self, variable: Variable) -> tuple[int, ...]:
        """Gives a variable clbits on first use. Every path to a later use must pass through here."""
        if variable.clbits is None:
            variable.clbits = self.new_clbits(variable.type.num_clbits)
            # New clbits are 0, except on a loop's second time round.
            if variable.known or self.runtime_loop_depth:
                self._write(variable.clbits, Value(variable.type, variable.known or 0))
        return variable.clbits

    def move_to_clbits(self, variables: list[Variable]) -> None:
        for variable in variables:
            if self.has_measured_reals or not variable.type.is_real:
                self.clbits_of(variable)

    def load(self, variable: Variable) -> Value:
        if variable.known is not None:
            return Value(variable.type, variable.known)
        if variable.clbits is None:
            raise NotKnownError(f"{variable.name} depends on a measurement here, which a {variable.type} cannot.")
        held = variable.held if self.has_measured_reals else None
        bits = outcomes.BitsAmong(variable.clbits, held) if isinstance(held, frozenset) else Bits(variable.clbits)
        if variable.type.name == "int":
            return Value(variable.type, Operation(partial(operators.signed, len(variable.clbits)), (bits,)))
        return Value(variable.type, bits)

    def store(self, variable: Variable, value: Value) -> None:
        """The value must have the variable's type."""
        known = value.data if isinstance(value.data, Number) else None
        if known is None or (variable.clbits is not None and known != variable.known):
            variable.known = 0
            self._write(self.clbits_of(variable), value)
        variable.known = None if variable.is_aliased else known
        if known is None and self.has_measured_reals and not variable.is_aliased:
            possible = self.possible_values([value.expression])
            width = variable.type.num_clbits
            variable.held = None if possible is None else frozenset(operators.low_bits(width, it) for (it,) in possible)

    def copied(self, value: Value) -> Value:
        """The value as it is now, whatever is written later."""
        if isinstance(value.data, Number):
            return value
        copy = Variable("", value.type)
        self.store(copy, value)
        return self.load(copy)._replace(lost_fraction=value.lost_fraction)

    def store_bits(self, variable: Variable, places: Sequence[int], value: Value) -> None:
        if variable.known is not None and isinstance(value.data, int):
            bits = int(variable.known)
            for index, place in enumerate(places):
                bits = operators.with_bit(variable.type.num_bits, bits, place, value.data >> index)
            self.store(variable, wrapped(bits, variable.type))
        else:
            clbits = self.clbits_of(variable)
            self._write(tuple(clbits[place] for place in places), value)
            self._forget_bits(variable, places)

    def measure(self, qubits: Sequence[int], variable: Variable, places: Sequence[int]) -> None:
        if len(qubits) != len(places):
            raise CircuitError(f"{len(qubits)} qubits are measured into {len(places)} bits.")
        self.spend(len(qubits) - 1)
        clbits = self.clbits_of(variable)
        for qubit, place in zip(qubits, places, strict=True):
            clbit = clbits[place]
            self.out.add_all(self.attacher.measurement(qubit, clbit) if self.attacher else [Measure(qubit, clbit)])
        self._forget_bits(variable, places)

    def add_errors(self, name: str, qubits: tuple[int, ...]) -> None:
        """A gate has its own errors, and none of those of its body."""
        if self.attacher and qubits and not self.frame.is_gate:
            self.out.gates += self.attacher.after(name, qubits, is_idle=name in ("id", "delay"))

    def _forget_bits(self, variable: Variable, places: Sequence[int]) -> None:
        variable.held = with_any_bits(variable, places) if self.has_measured_reals else None

    def _write(self, clbits: tuple[int, ...], value: Value) -> None:
        if isinstance(value.data, int) and not value.type.is_real:
            self.out.add(Store(clbits, Constant(operators.low_bits(len(clbits), value.data))))
        elif value.type.name == "int":
            self.out.add(Store(clbits, operators.truncated(value.expression, len(clbits))))
        else:
            self.out.add(Store(clbits, value.expression))
