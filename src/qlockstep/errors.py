"""The errors that a user can cause. Each message gives the cause, the place and the way out."""


class QlockstepError(Exception):
    """Base of all errors that a user can cause."""


class CircuitError(QlockstepError):
    """The circuit cannot be read or run as written. `source` and `line` say where, if it came from text."""

    def __init__(self, reason: str, source: str | None = None, line: int | None = None) -> None:
        super().__init__(reason, source, line)
        self.reason = reason
        self.source = source
        self.line = line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.source, self.line and f"line {self.line}"]))
        return f"{place}: {self.reason}" if place else self.reason


class RequestError(QlockstepError):
    """An argument is invalid, or asks for something that this circuit or machine cannot give."""
