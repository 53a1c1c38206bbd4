"""The errors that a user can cause. Each message gives the cause, the place and the way out.

Those for a bad circuit or argument are also a `ValueError`, which is what scripts written for Stim catch.
"""


class QlockstepError(Exception):
    """Base of all errors that a user can cause."""


class CircuitError(QlockstepError, ValueError):
    """The circuit cannot be read or run as written. `source` and `line` say where, if it came from text."""

    def __init__(self, reason: str, source: str | None = None, line: int | None = None) -> None:
        super().__init__(reason, source, line)
        self.reason = reason
        self.source = source
        self.line = line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.source, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.reason}" if place else self.reason


class RequestError(QlockstepError, ValueError):
    """An argument is invalid, or asks for something that this circuit or machine cannot give."""


class EndlessLoopError(CircuitError):
    """A `while` loop cannot end, or has passed the limit on turns."""


class NotEnoughMemoryError(RequestError):
    """The job needs more bytes than it may use. `available` is None if the system refused an allocation."""

    def __init__(self, message: str, needed: int, available: int | None) -> None:
        super().__init__(message, needed, available)
        self.needed = needed
        self.available = available

    def __str__(self) -> str:
        return str(self.args[0])


class RefusedError(RequestError):
    """No engine that the request allows can run the job."""


class TooEntangledError(RequestError):
    """A bond of a matrix product state has passed its limit."""


class NoGpuError(RequestError):
    """No GPU can be used. `cause` is what is missing: "extra", "driver", "device" or "compiler"."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message, cause)
        self.cause = cause

    def __str__(self) -> str:
        return str(self.args[0])


class GpuError(QlockstepError):
    """The GPU or its driver failed during a job."""


class RankError(QlockstepError):
    """A job on several ranks has ended on all of them, because it failed on `rank` or because the ranks differ."""

    def __init__(self, message: str, rank: int) -> None:
        super().__init__(message, rank)
        self.rank = rank

    def __str__(self) -> str:
        return str(self.args[0])


class RandomStateError(RequestError):
    """The statevector is requested, but a random outcome on `qubit` leaves no single final state."""

    def __init__(self, qubit: int, probability_of_one: float) -> None:
        super().__init__(qubit, probability_of_one)
        self.qubit = qubit
        self.probability_of_one = probability_of_one

    def __str__(self) -> str:
        return (
            f"The state depends on a random outcome: qubit {self.qubit} is reset, or measured before the end, "
            f"where it is 1 with probability {self.probability_of_one:.12g}. Ask for counts, expectations, "
            "probabilities or the density matrix instead."
        )


class TooManyBranchesError(RequestError):
    """Exact expectations need more than `limit` branches."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit)
        self.limit = limit

    def __str__(self) -> str:
        return (
            f"Exact expectations need more than {self.limit:,} branches, the limit: every random measurement or "
            "reset before the end splits one in two. Choose the engine 'density' if the qubits are few, or the engine "
            "'trajectories' with trajectories= for an estimate. Or measure the qubits, and use shots."
        )
