"""Recognises a user's photonic or neutral-atom program: an object of an SDK, or a file."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from qlockstep._termination import cleaning_up
from qlockstep.bench import environments
from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.errors import BenchError, RunError
from qlockstep.bench.physics import atoms, photons, strawberry_listing
from qlockstep.bench.physics.atom_objects import saved_form
from qlockstep.bench.physics.atom_reference import atom_answer
from qlockstep.bench.physics.photon_reference import photon_answer
from qlockstep.bench.physics.programs import AtomProgram, PhotonicProgram, Program

# In MiB. Blackbird's parser is slow, and Bloqade's files also hold every shot.
_LARGEST_FILE = {".xbb": 1, ".json": 64}
_LONGEST_PARSE_S = 300
_ATOM_MODULES = ("bloqade.analog.", "braket.ahs.", "braket.ir.ahs.")


def read_program(source: object) -> Program | None:
    """None if the source is something else."""
    classes = [f"{own.__module__}.{own.__name__}" for own in type(source).__mro__]
    if "strawberryfields.program.Program" in classes:
        name = str(getattr(source, "name", None) or "photonic_program")
        return _program(name, name, lambda: photons.read_listing(strawberry_listing.listing(source)))
    if any(own.startswith(_ATOM_MODULES) for own in classes):
        return _program("atom_program", "The atom program", lambda: atoms.read_saved(saved_form(source)))
    if not isinstance(source, str | os.PathLike) or (file := Path(source)).suffix.lower() not in _LARGEST_FILE:
        return None
    if file.suffix.lower() == ".json":
        return _program(file.name, str(file), lambda: atoms.read_saved(_text(file)))
    return _program(file.name, str(file), lambda: photons.read_listing(_blackbird_listing(_text(file), file.parent)))


def _program(name: str, place: str, read: Callable[[], PhotonicProgram | AtomProgram]) -> Program:
    try:
        own = read()
    except (ValueError, TypeError, ArithmeticError, NotImplementedError, RecursionError) as error:
        raise BenchError(f"{place} cannot be read: {str(error).rstrip('.')}.") from None
    if isinstance(own, AtomProgram):
        width = len(own.positions)
        return Program(name=name, kind="atoms", width=width, description=own, answer=lambda: atom_answer(own))
    width = len(own.inputs)
    return Program(name=name, kind="photonic", width=width, description=own, answer=lambda: photon_answer(own))


def _text(file: Path) -> str:
    limit = _LARGEST_FILE[file.suffix.lower()]
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read((limit << 20) + 1)
    except (OSError, UnicodeError) as error:
        raise ValueError(error.strerror if isinstance(error, OSError) else "it is not UTF-8 text") from None
    if len(text) > limit << 20:
        raise ValueError(f"it is larger than {limit} MiB, the limit")
    return text


def _blackbird_listing(text: str, folder: Path) -> Any:
    """Blackbird's own parser reads it, in the file's folder, where its includes are."""
    python = _strawberry_fields()
    # As for a worker, another environment must not see this one's packages.
    command = [python, "-P" if python == sys.executable else "-I", strawberry_listing.__file__]
    try:
        with cleaning_up():
            done = subprocess.run(
                command, input=text.encode(), capture_output=True, cwd=folder, timeout=_LONGEST_PARSE_S, check=True
            )
    except subprocess.TimeoutExpired:
        raise ValueError(f"Blackbird's parser took more than {_LONGEST_PARSE_S} s. Shorten the file") from None
    except (OSError, subprocess.CalledProcessError):
        raise ValueError(f"{python} could not run. Run: qlockstep bench install strawberry_fields") from None
    listing = json.loads(done.stdout.splitlines()[-1])
    if "error" in listing:
        raise ValueError(listing["error"])
    return listing


def _strawberry_fields() -> str:
    adapter = Adapter()
    for sdk in filter(lambda name: name.startswith("strawberry_fields"), environments.SDKS):
        adapter.sdk = sdk
        with suppress(RunError):
            return environments.interpreter(adapter)
    raise ValueError("Blackbird is read by Strawberry Fields. Run: qlockstep bench install strawberry_fields")
