"""The text of a program, and where it came from."""

import os
import re
import sys
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from qlockstep.circuit.limits import MAX_FILE_BYTES, MAX_INCLUDES
from qlockstep.errors import CircuitError

# Strings are matched so that a path with two slashes is not taken for a comment.
_STRING_OR_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*(?:.*?\*/|(.*))', re.DOTALL)
_TOO_LARGE = f"the file is larger than {MAX_FILE_BYTES >> 20} MiB, the limit."


@dataclass(frozen=True)
class Source:
    """`text` has Unix line endings. `path` is None for text that was given directly."""

    text: str
    path: Path | None = None

    @property
    def name(self) -> str | None:
        return None if self.path is None else str(self.path)

    def without_comments(self) -> str:
        """The text with all its lines in their places."""
        return _STRING_OR_COMMENT.sub(_blanked, self.text)


def _blanked(match: re.Match[str]) -> str:
    is_comment = match[1] is None and match[2] is None
    return " " + "\n" * match[0].count("\n") if is_comment else match[0]


def is_instance(source: Any, module: str, name: str) -> bool:
    """Without importing the module, which may be slow or missing."""
    return isinstance(source, getattr(sys.modules.get(module), name, ()))


def read_source(source: str | os.PathLike[str]) -> Source:
    if isinstance(source, str) and _is_program(source):
        return source_from_text(source.removeprefix("\ufeff"), None)
    return read_file(Path(source))


def _is_program(text: str) -> bool:
    if "\n" in text or not text.strip():
        return True
    return (";" in text or text.startswith("OPENQASM ")) and not os.path.exists(text)


def read_file(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise CircuitError(_TOO_LARGE, str(path))
            return read_stream(file, path)
    except CircuitError:
        raise
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise CircuitError(f"cannot read the file: {cause.lower()}.", str(path)) from None


def read_stream(file: BinaryIO, path: Path | None) -> Source:
    name = None if path is None else str(path)
    # Devices and pipes do not know their size, so the read itself has a bound.
    content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise CircuitError(_TOO_LARGE, name)
    try:
        return source_from_text(content.decode("utf-8-sig"), path)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CircuitError("the file is not UTF-8 text. Save it as UTF-8.", name, line) from None


def source_from_text(text: str, path: Path | None) -> Source:
    source = Source(text.replace("\r\n", "\n").replace("\r", "\n"), path)
    if "\0" in text:
        raise CircuitError("the text holds NUL characters, as UTF-16 does. Save it as UTF-8.", source.name)
    return source


def unexpected_character(character: str) -> str:
    name = unicodedata.name(character, f"U+{ord(character):04X}").lower()
    return f"unexpected character {character!r} ({name}). Retype it in plain ASCII."


class Includes:
    """Reads the files that one program includes."""

    def __init__(self) -> None:
        self._count = 0
        self._size = 0

    def read(self, name: str, chain: list[Source]) -> Source:
        """`chain` is the files being read, outermost first. A name is relative to the last of them."""
        parent = chain[-1].path
        path = Path(name) if parent is None else parent.parent / name
        if any(source.path and os.path.realpath(source.path) == os.path.realpath(path) for source in chain):
            raise CircuitError(f"{name} includes itself.")
        try:
            source = read_file(path)
        except CircuitError as error:
            raise CircuitError(f"cannot include {error}") from None
        self._count += 1
        self._size += len(source.text)
        if self._count > MAX_INCLUDES or self._size > MAX_FILE_BYTES:
            raise CircuitError(f"a program may include at most {MAX_INCLUDES:,} files and {MAX_FILE_BYTES >> 20} MiB.")
        return source
