"""Errors that are both qlockstep's and of the kind that Qiskit's own classes raise."""

from collections.abc import Iterator
from contextlib import contextmanager

from qlockstep import QlockstepError


class InvalidValueError(QlockstepError, ValueError):
    pass


class InvalidTypeError(QlockstepError, TypeError):
    pass


class UnknownOptionError(QlockstepError, AttributeError):
    pass


@contextmanager
def placed(kind: str, index: int) -> Iterator[None]:
    """Says which of the PUBs or circuits of a call is at fault."""
    try:
        yield
    except TypeError as error:
        raise InvalidTypeError(f"{kind} {index}: {error}") from error
    except (QlockstepError, ValueError) as error:
        raise InvalidValueError(f"{kind} {index}: {error}") from error
