"""Questions about statements that their text alone answers."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from openqasm3 import ast

from qlockstep.readers.qasm3.long_forms import ElseIfChain


class Effects(NamedTuple):
    """What the blocks of a statement may do. An alias counts as an assignment to what it names."""

    assigned: frozenset[str]
    declared: frozenset[str]
    # These two leave out jumps that belong to a loop inside the blocks.
    breaks: bool
    continues: bool
    returns: bool


def line_of(node: Any) -> int:
    return int(node.span.start_line)


def blocks_of(statement: Any) -> list[list[Any]]:
    match statement:
        case ast.BranchingStatement():
            return [statement.if_block, statement.else_block]
        case ElseIfChain():
            return statement.blocks
        case ast.SwitchStatement():
            default = statement.default.statements if statement.default else []
            return [*(body.statements for _, body in statement.cases), default]
        case ast.ForInLoop() | ast.WhileLoop():
            return [statement.block]
        case ast.Box() | ast.SubroutineDefinition() | ast.QuantumGateDefinition():
            return [statement.body]
        case ast.CompoundStatement():
            return [statement.statements]
    return []


def nodes_in(node: Any) -> Iterator[Any]:
    """A node and all nodes below it."""
    if isinstance(node, list | tuple):
        for element in node:
            yield from nodes_in(element)
    elif isinstance(node, ast.QASMNode):
        yield node
        yield from nodes_in(list(vars(node).values()))


def names_in(node: Any) -> set[str]:
    return {inner.name for inner in nodes_in(node) if isinstance(inner, ast.Identifier)}


def has_measurement(statements: Iterable[Any]) -> bool:
    for statement in statements:
        if blocks := blocks_of(statement):
            if any(map(has_measurement, blocks)):
                return True
        elif not isinstance(statement, ast.QuantumGate) and any(
            isinstance(node, ast.QuantumMeasurement) for node in nodes_in(statement)
        ):
            return True
    return False


def is_fixed_operand(operand: Any) -> bool:
    """Whether it has no index but plain numbers."""
    indices = getattr(operand, "indices", ())
    return all(isinstance(it, list) and len(it) == 1 and isinstance(it[0], ast.IntegerLiteral) for it in indices)


def base_name(operand: Any) -> str:
    return operand.name if isinstance(operand, ast.Identifier) else str(operand.name.name)


class EffectsCache:
    def __init__(self) -> None:
        # The statement is kept so that its id is not used again.
        self._effects: dict[int, tuple[Effects, Any]] = {}
        self._arguments: dict[int, tuple[set[tuple[str, str]], Any]] = {}

    def inside(self, statement: Any) -> Effects:
        if id(statement) not in self._effects:
            self._effects[id(statement)] = (self._scan(statement), statement)
        return self._effects[id(statement)][0]

    def arguments_in(self, node: Any) -> set[tuple[str, str]]:
        """The name of each function that is called, with each name in its arguments."""
        if id(node) not in self._arguments:
            calls = (call for call in nodes_in(node) if isinstance(call, ast.FunctionCall))
            self._arguments[id(node)] = {(it.name.name, name) for it in calls for name in names_in(it.arguments)}, node
        return self._arguments[id(node)][0]

    def _scan(self, parent: Any) -> Effects:
        assigned: set[str] = set()
        declared = {parent.identifier.name} if isinstance(parent, ast.ForInLoop) else set()
        breaks = continues = returns = False
        for statement in (statement for block in blocks_of(parent) for statement in block):
            match statement:
                case ast.ClassicalAssignment():
                    assigned.add(base_name(statement.lvalue))
                case ast.QuantumMeasurementStatement() if statement.target:
                    assigned.add(base_name(statement.target))
                case ast.AliasStatement():
                    assigned |= _aliased_names(statement.value)
                    declared.add(statement.target.name)
                case ast.ClassicalDeclaration() | ast.ConstantDeclaration():
                    declared.add(statement.identifier.name)
                case ast.BreakStatement():
                    breaks = True
                case ast.ContinueStatement():
                    continues = True
                case ast.ReturnStatement() | ast.EndStatement():
                    returns = True
                case _ if blocks_of(statement):
                    inner = self.inside(statement)
                    assigned |= inner.assigned
                    declared |= inner.declared
                    returns |= inner.returns
                    if not isinstance(statement, ast.ForInLoop | ast.WhileLoop):
                        breaks |= inner.breaks
                        continues |= inner.continues
        return Effects(frozenset(assigned), frozenset(declared), breaks, continues, returns)


def parts_of_alias(node: Any) -> list[Any]:
    """What the right side of a `let` joins or indexes."""
    match node:
        case ast.Concatenation():
            return [node.lhs, node.rhs]
        case ast.ArrayLiteral():
            return list(node.values)
        case ast.IndexExpression():
            return [node.collection]
    return []


def _aliased_names(node: Any) -> set[str]:
    parts = parts_of_alias(node)
    return set[str]().union(*map(_aliased_names, parts)) if parts else names_in(node)
