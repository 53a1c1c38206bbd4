"""Byte counts and times for people to read."""

from qlockstep.errors import NotEnoughMemoryError

# Asking the system what is free takes longer than a small circuit, and Python takes this much without asking.
SMALL_BYTES = 8 << 20

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def format_bytes(count: int) -> str:
    power = max(count.bit_length() - 1, 0)
    if power // 10 >= len(_UNITS):
        return f"2^{power} bytes"
    return f"{count / 1024 ** (power // 10):.4g} {_UNITS[power // 10]}"


def format_seconds(seconds: float) -> str:
    if seconds < 0.9995:
        return f"{seconds * 1e3:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:,.0f} s"


def allocation_failure(needed: int, owner: str = "system") -> NotEnoughMemoryError:
    message = (
        f"The {owner} refused the memory for this job, which needs {format_bytes(needed)}. "
        "Free some memory, or use single precision, fewer qubits or fewer shots."
    )
    return NotEnoughMemoryError(message, needed, None)
