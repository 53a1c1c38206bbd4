"""Turns the reference parser's tree into nodes, with fewer rules and less nesting than its own visitor."""

from functools import partial
from typing import Any

from openqasm3 import ast
from openqasm3 import parser as reference

from qlockstep.circuit.limits import MAX_NESTING
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.long_forms import ElseIfChain, OperatorChain, balanced

MAX_ELSE_IFS = 1000

_parts: Any = reference
_Parser = _parts.qasm3Parser
_LOGICAL = ("&&", "||")
# Short chains stay nested, which needs no clbits and leaves every operator in view of the engines.
_MOST_NESTED_OPERATORS = 32
_MOST_NESTED_IFS = 84


class Visitor(_parts.QASMNodeVisitor):  # type: ignore[misc]
    """`line` is that of the statement that it has come to."""

    def __init__(self, source: str | None) -> None:
        super().__init__()
        self.line: int | None = None
        self._source = source

    @property
    def _depth(self) -> int:
        """The blocks around this place, without the `else` of an `else if`."""
        scopes = self._current_context()[1:]
        return len(scopes) - sum(_is_else_if(scope) for scope in scopes)

    def visitStatement(self, ctx: Any) -> Any:
        self.line = ctx.start.line
        if len(self._current_context()) > MAX_NESTING and self._depth > MAX_NESTING:
            raise CircuitError(f"blocks are nested more than {MAX_NESTING} deep.", self._source, self.line)
        return super().visitStatement(ctx)

    def visitPragma(self, ctx: Any) -> Any:
        """Braket writes gates and noise as pragmas, also inside a box."""
        content = ctx.RemainingLineContent()
        return ast.Pragma(command=content.getText() if content else "")

    def visitClassicalDeclarationStatement(self, ctx: Any) -> Any:
        if ctx.start.text != "let":
            return super().visitClassicalDeclarationStatement(ctx)
        alias = ast.AliasStatement(ast.Identifier(ctx.Identifier().getText()), self.visit(ctx.declarationExpression()))
        return _spanning(alias, ctx)

    def visitOldStyleDeclarationStatement(self, ctx: Any) -> Any:
        """A register may be empty."""
        if not (ctx.designator() and ctx.designator().getText() == "[0]" and self._in_global_scope()):
            return super().visitOldStyleDeclarationStatement(ctx)
        name, size = ast.Identifier(ctx.Identifier().getText()), ast.IntegerLiteral(0)
        return ast.QubitDeclaration(name, size) if ctx.QREG() else ast.ClassicalDeclaration(ast.BitType(size), name)

    def visitAliasExpression(self, ctx: Any) -> Any:
        return balanced([self.visit(part) for part in ctx.expression()], ast.Concatenation)

    def visitIfStatement(self, ctx: Any) -> Any:
        links = [ctx]
        while (body := links[-1].else_body) and body.statement() and body.statement().ifStatement():
            links.append(body.statement().ifStatement())
        if len(links) > MAX_ELSE_IFS + 1:
            reason = f"an if may be followed by else if at most {MAX_ELSE_IFS:,} times. Use a switch."
            raise CircuitError(reason, self._source, ctx.start.line)
        if len(links) == 1 or len(self._current_context()) + len(links) <= _MOST_NESTED_IFS:
            return super().visitIfStatement(ctx)
        blocks = [self._parse_scoped_statements(link.if_body) for link in links]
        blocks.append(self._parse_scoped_statements(body) if body else [])
        return _spanning(ElseIfChain([self.visit(link.expression()) for link in links], blocks), ctx)

    def _visit_operators(self, ctx: Any) -> Any:
        """Walks down the left side of the tree, for as long as one kind of chain can hold the operators."""
        kind, links, first = _kind_of(ctx), list[Any](), ctx
        while _kind_of(first) == kind:
            links.append(first)
            first = first.expression(0)
            while isinstance(first, _Parser.ParenthesisExpressionContext):
                first = first.expression()
        operands = [self.visit(first), *(self.visit(link.expression(1)) for link in reversed(links))]
        symbols = [link.op.text for link in reversed(links)]
        if len(links) <= _MOST_NESTED_OPERATORS:
            node = operands[0]
            for symbol, operand in zip(symbols, operands[1:], strict=True):
                node = ast.BinaryExpression(ast.BinaryOperator[symbol], node, operand)
        elif kind in _LOGICAL:
            node = balanced(operands, partial(ast.BinaryExpression, ast.BinaryOperator[kind]))
        else:
            node = OperatorChain(operands, symbols)
        return _spanning(node, ctx)

    visitMultiplicativeExpression = visitAdditiveExpression = visitBitshiftExpression = _visit_operators
    visitComparisonExpression = visitEqualityExpression = _visit_operators
    visitBitwiseAndExpression = visitBitwiseXorExpression = visitBitwiseOrExpression = _visit_operators
    visitLogicalAndExpression = visitLogicalOrExpression = _visit_operators


def _is_else_if(scope: Any) -> bool:
    if not isinstance(scope, _Parser.IfStatementContext):
        return False
    body = scope.parentCtx.parentCtx
    return getattr(body.parentCtx, "else_body", None) is body


def _kind_of(ctx: Any) -> str | None:
    """None for an operand."""
    if isinstance(ctx, _Parser.UnaryExpressionContext | _Parser.PowerExpressionContext) or not hasattr(ctx, "op"):
        return None
    return str(ctx.op.text) if ctx.op.text in _LOGICAL else "arithmetic"


def _spanning(node: Any, ctx: Any) -> Any:
    return reference.add_span(node, reference.get_span(ctx))
