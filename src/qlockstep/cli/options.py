"""Parsers for the options that have a small format of their own."""

import re
from decimal import Decimal

import typer

_SIZE = re.compile(r"([0-9]{1,30}(?:\.[0-9]{1,30})?) *(?:([kmgtp])(ib|b)?|b)?")


def parse_size(text: str) -> int:
    """GB is decimal. GiB is binary, and so is a bare G, as in Docker and Slurm."""
    match = _SIZE.fullmatch(text.strip().lower())
    if not match:
        raise typer.BadParameter(f"{text!r} is not a size such as 4GiB, 500MB or 1000000.")
    number, prefix, suffix = match.groups()
    power = "kmgtp".index(prefix) + 1 if prefix else 0
    return int(Decimal(number) * (1000 if suffix == "b" else 1024) ** power)


def parse_parameters(assignments: list[str]) -> dict[str, float]:
    values = {}
    for assignment in assignments:
        name, _, number = map(str.strip, assignment.rpartition("="))
        if name in values:
            raise typer.BadParameter(f"{name!r} is given twice.", param_hint="--parameter")
        try:
            values[name] = float(number)
        except ValueError:
            name = ""
        if not name:
            raise typer.BadParameter(f"{assignment!r} is not NAME=NUMBER, such as theta=0.5.", param_hint="--parameter")
    return values
