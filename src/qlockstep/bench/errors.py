"""The bench's errors, and the checks of arguments that raise them."""

from collections.abc import Collection
from numbers import Integral

from qlockstep import QlockstepError


class BenchError(QlockstepError):
    """An argument, a circuit or a store cannot be used."""


class RunError(Exception):
    """A backend gave no answer. It becomes a record with this status, and the sweep goes on."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status = status
        self.reason = reason


def checked_integer(name: str, value: object, least: int, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise BenchError(f"{name} must be an integer from {least} to {most:,}, not {value!r}.")
    return int(value)


def checked_choice(name: str, value: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise BenchError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise BenchError(f"{name} must be text, not {value!r}.")
    if value != encodable(value):
        raise BenchError(f"{name} holds bytes that are not UTF-8: {value!r}. Leave them out.")
    return value


def encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
