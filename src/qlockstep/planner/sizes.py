"""Byte counts for people to read."""

_UNITS = ("bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def format_bytes(count: int) -> str:
    power = max(count.bit_length() - 1, 0)
    if power // 10 >= len(_UNITS):
        return f"2^{power} bytes"
    return f"{count / 1024 ** (power // 10):.4g} {_UNITS[power // 10]}"
