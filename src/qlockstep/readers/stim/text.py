"""Hands text to Stim's parser, and says on which line it failed."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stim

from qlockstep.circuit.limits import check_nesting
from qlockstep.errors import CircuitError
from qlockstep.readers.source import Source, read_file, read_stream, source_from_text, unexpected_character

# Braces in tags and comments open nothing.
_BRACE = re.compile(r"\[[^\]\n]*\]?|#.*|([{}])")
# In a circuit, a dot or a slash comes only after one of these marks.
_FILE_NAME = re.compile(r"[^(\[#./]*[./].*|.*\.stim", re.IGNORECASE)
_TAG_OR_COMMENT = re.compile(r"\[[^\]]*\]?|#.*")


def load_stim(
    circuit: Any, kind: Any = stim.Circuit, rewritten: Callable[[Source], Source] | None = None
) -> tuple[Any, str | None]:
    """A circuit or error model, and its file's name if any. Takes one of `kind`, a path, text or a binary stream.

    Text that Stim refuses gets another try, `rewritten`.
    """
    if isinstance(circuit, kind):
        return circuit, None
    if isinstance(circuit, os.PathLike) or (isinstance(circuit, str) and _is_path(circuit)):
        source = read_file(Path(circuit))
    elif isinstance(circuit, str):
        source = source_from_text(circuit.removeprefix("\ufeff"), None)
    elif hasattr(circuit, "readinto"):
        source = read_stream(circuit, None)
    else:
        raise CircuitError(f"expected a stim.{kind.__name__}, a path or Stim text, not {type(circuit).__name__}.")
    return _parse(source, kind, rewritten), source.name


def _is_path(text: str) -> bool:
    return "\n" not in text and bool(_FILE_NAME.fullmatch(text) or os.path.exists(text))


def _parse(source: Source, kind: Any, rewritten: Callable[[Source], Source] | None) -> Any:
    # Stim's parser recurses, and would overflow the stack.
    if "{" in source.text:
        depth = 0
        for match in _BRACE.finditer(source.text):
            depth += (match[1] == "{") - (match[1] == "}")
            try:
                check_nesting(depth)
            except CircuitError as error:
                raise CircuitError(error.reason, source.name, source.text.count("\n", 0, match.end()) + 1) from None
    try:
        # At the very end of the text, an open tag would make the parser loop for ever.
        return kind(source.text + "\n")
    except (ValueError, IndexError, TypeError) as error:
        if rewritten is None:
            raise _placed(error, source, kind) from None
    return _parse(rewritten(source), kind, None)


def _placed(error: Exception, source: Source, kind: Any) -> CircuitError:
    """Stim names no line, so this finds the first that it rejects on its own."""
    depth = 0
    for number, line in enumerate(source.text.split("\n"), 1):
        code = _TAG_OR_COMMENT.sub("", line)
        if not code.isascii():
            stranger = next(character for character in code if not character.isascii())
            return CircuitError(unexpected_character(stranger), source.name, number)
        if code.lstrip().startswith("OPENQASM"):
            return CircuitError("this is OpenQASM, not a Stim circuit. Give it to `run`.", source.name, number)
        closed = min(depth, code.count("}"))
        opened = max(0, code.count("{") - code.count("}") + closed)
        depth += opened - closed
        try:
            kind("REPEAT 1 {\n" * closed + line + "\n" + "}\n" * opened)
        except (ValueError, IndexError, TypeError) as own_error:
            return CircuitError(_gist(own_error), source.name, number)
    return CircuitError(_gist(error), source.name)


def _gist(error: Exception) -> str:
    if isinstance(error, TypeError | UnicodeError):
        return "the text holds a character that Stim cannot read."
    return " ".join(str(error).split())[:300]
