"""Runs the reference parser. `openqasm3.parse` prints to stderr and drops the line, so this drives its parts."""

import os
import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from antlr4 import (  # type: ignore[import-untyped]
    DFA,
    CommonTokenStream,
    InputStream,
    PredictionContextCache,
    PredictionMode,
    Token,
)
from antlr4.error.Errors import ParseCancellationException  # type: ignore[import-untyped]
from antlr4.error.ErrorStrategy import BailErrorStrategy  # type: ignore[import-untyped]
from openqasm3 import parser as reference

from qlockstep.circuit.limits import MAX_NESTING
from qlockstep.errors import CircuitError
from qlockstep.readers.qasm3.visitor import MAX_ELSE_IFS, Visitor
from qlockstep.readers.source import Source, unexpected_character

# All ANTLR parsers share their prediction caches.
_lock = threading.Lock()
_parts: Any = reference
# The parser takes three calls for an `else if`, and the visitor up to twenty for a level of nesting.
_EXTRA_CALLS = 3 * MAX_ELSE_IFS + 20 * MAX_NESTING

# The words that are not plain identifiers to the parser.
KEYWORDS = frozenset(name.strip("'") for name in _parts.qasm3Lexer.literalNames) | {"true", "false", "pragma", "sizeof"}

# For tokens with a space between each two.
_OLD_SPELLINGS = [
    (re.compile(r"\b(qubit|bit) (\w+) \[ ([^\[\]]+) \]"), r"\1[\3] \2"),
    (re.compile(r"\bfor (\w+) in\b"), r"for int \1 in"),
    (re.compile(r"[(,] const array\b"), "readonly array"),
]


class _LexerErrors:
    def __init__(self, source: Source, first_line: int) -> None:
        self._source, self._first_line = source, first_line

    def syntaxError(self, lexer: Any, symbol: Any, line: int, column: int, message: str, cause: Any) -> None:
        character = self._source.text.split("\n")[line - self._first_line][column : column + 1]
        reason = f"syntax error at {character!r}." if character.isascii() else unexpected_character(character)
        raise CircuitError(reason, self._source.name, line)


def _recover_after_fork() -> None:
    """The thread that held the lock is gone, and may have left the caches half changed."""
    global _lock
    if _lock.locked():
        _lock = threading.Lock()
        _parts.qasm3Parser.sharedContextCache = PredictionContextCache()
        for part in (_parts.qasm3Lexer, _parts.qasm3Parser):
            part.decisionsToDFA = [DFA(state, index) for index, state in enumerate(part.atn.decisionToState)]


os.register_at_fork(after_in_child=_recover_after_fork)


@contextmanager
def _parsing() -> Iterator[None]:
    with _lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _EXTRA_CALLS)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


def parse_by_reference(source: Source, first_line: int = 1) -> list[Any]:
    visitor = Visitor(source.name)
    try:
        with _parsing():
            tokens = _tokens(source, first_line)
            if len(tokens.tokens) == 1:
                return []
            return list(visitor.visitProgram(_tree(tokens, source)).statements)
    except reference.QASM3ParsingError as error:
        placed = re.fullmatch(r"(?:L([0-9]+)(?::C[0-9]+)?: )?(.*)", str(error), re.DOTALL)
        assert placed is not None
        raise CircuitError(f"{placed[2]:.200}.", source.name, int(placed[1]) if placed[1] else None) from None
    except RecursionError:
        raise _too_deep(source, visitor.line) from None
    except CircuitError:
        raise
    except (ValueError, KeyError) as error:
        raise CircuitError(f"the parser cannot read a literal or operator: {error}", source.name) from None


def _too_deep(source: Source, line: int | None) -> CircuitError:
    limits = f"The limits are {MAX_NESTING} levels, and {MAX_ELSE_IFS:,} times else if in a row."
    return CircuitError(f"blocks or expressions are nested too deeply. {limits}", source.name, line)


def _tokens(source: Source, first_line: int) -> Any:
    lexer = _parts.qasm3Lexer(InputStream(source.text))
    lexer.line = first_line
    lexer.removeErrorListeners()
    lexer.addErrorListener(_LexerErrors(source, first_line))
    tokens = CommonTokenStream(lexer)
    tokens.fill()
    _allow_listed_aliases(tokens)
    depth = 0
    for token in tokens.tokens:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth > MAX_NESTING:
            raise CircuitError(f"brackets are nested more than {MAX_NESTING} deep.", source.name, token.line)
    return tokens


def _allow_listed_aliases(tokens: Any) -> None:
    """Qiskit writes `let r = {a, b};`, which the grammar lacks. It has the form of a declaration, so it is made one."""
    code = [token for token in tokens.tokens if token.channel == Token.DEFAULT_CHANNEL]
    for first, fourth in zip(code, code[3:], strict=False):
        if first.type == _parts.qasm3Lexer.LET and fourth.type == _parts.qasm3Lexer.LBRACE:
            first.type = _parts.qasm3Lexer.BIT


def _new_spelling(tokens: Any, offending: Any) -> str:
    """Advice for a statement that is written as the drafts of the language had it."""
    near = tokens.tokens[max(offending.tokenIndex - 8, 0) : offending.tokenIndex + 8]
    text = " ".join(token.text for token in near if token.channel == Token.DEFAULT_CHANNEL)
    for old, new in _OLD_SPELLINGS:
        if found := old.search(text):
            return f" This is an old spelling. Write: {found.expand(new):.80}"
    return ""


def _tree(tokens: Any, source: Source) -> Any:
    # SLL prediction is quicker, and fails rather than parse differently. Only a failure under LL is an error.
    for mode in (PredictionMode.SLL, PredictionMode.LL):
        tokens.seek(0)
        parser = _parts.qasm3Parser(tokens)
        parser.removeErrorListeners()
        parser._errHandler = BailErrorStrategy()
        parser._interp.predictionMode = mode
        try:
            return parser.program()
        except ParseCancellationException as error:
            token = error.args[0].offendingToken
        except RecursionError:
            raise _too_deep(source, tokens.LT(1).line) from None
    before = [other for other in tokens.tokens[: token.tokenIndex] if other.channel == Token.DEFAULT_CHANNEL][-1:]
    if token.type == Token.EOF:
        line = before[0].line if before else token.line
        raise CircuitError("the text ends in the middle of a statement or block.", source.name, line)
    hint = _new_spelling(tokens, token)
    if not hint and before and before[0].line < token.line and before[0].text not in (";", "{", "}"):
        hint = f" Is a ';' missing on line {before[0].line}?"
    raise CircuitError(f"syntax error at {token.text!r:.40}.{hint}", source.name, token.line)
