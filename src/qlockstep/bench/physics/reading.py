"""Recognises a user's photonic or neutral-atom program."""

from qlockstep.bench.physics.programs import Program


def read_program(source: object) -> Program | None:
    """None if the source is something else."""
    return None
