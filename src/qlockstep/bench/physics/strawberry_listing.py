"""Lists a Strawberry Fields program in plain JSON types. It raises ValueError for what a listing cannot hold.

As a script it reads Blackbird from its input and prints the listing. It then runs in the SDK's environment, so it
imports nothing of qlockstep.
"""

import copy
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

MOST_MODES = 64
MOST_OPERATIONS = 10_000
# Strawberry Fields itself writes these with simpler gates.
_COMPOSITE = (
    *("Xgate", "Zgate", "Pgate", "CXgate", "CZgate", "Fouriergate", "sMZgate", "DisplacedSqueezed"),
    *("GraphEmbed", "BipartiteGraphEmbed", "GaussianTransform"),
)


def listing(program: Any) -> dict[str, Any]:
    """Each operation is `[place, name, modes, parameters, is_daggered]`. A complex number is a pair."""
    if type(program).__name__ == "TDMProgram":
        raise ValueError("it is a time-domain program. Write it with one mode for each time bin")
    _check_size(program.num_subsystems, len(program.circuit))
    operations = []
    for number, command in enumerate(program.circuit, 1):
        place = f"operation {number} ({type(command.op).__name__.lstrip('_')})"
        try:
            operations += [[place, *operation] for operation in _operations(command)]
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
    cutoff = program.backend_options.get("cutoff_dim")
    return {"modes": program.init_num_subsystems, "operations": operations, "cutoff_dim": np.array(cutoff).tolist()}


def _operations(command: Any) -> Iterator[list[Any]]:
    from strawberryfields.parameters import ParameterError, par_evaluate

    operation, name = command.op, type(command.op).__name__
    if operation.measurement_deps:
        raise ValueError("it depends on a measurement. Give it a number instead")
    for option in ("select", "dark_counts"):
        if getattr(operation, option, None) is not None:
            raise ValueError(f"{option} is not read. Leave it out: the answer has the probability of each pattern")
    try:
        values = [np.asarray(value) for value in par_evaluate(operation.p)]
    except ParameterError as error:
        raise ValueError(f"{error} Set it with bind_params") from None
    if name in _COMPOSITE:
        for part in operation.decompose(command.reg):
            yield from _operations(part)
        return
    numbers = [np.stack([own.real, own.imag], -1).tolist() if own.dtype.kind in "iufc" else None for own in values]
    yield [name, [int(mode.ind) for mode in command.reg], numbers, getattr(operation, "dagger", False)]


def _check_size(modes: int, operations: int) -> None:
    if modes > MOST_MODES or operations > MOST_OPERATIONS:
        raise ValueError(f"it is past the limit of {MOST_MODES} modes and {MOST_OPERATIONS:,} operations")


def _loaded(text: str) -> Any:
    """As `strawberryfields.load`, which names no place in its errors, and fails on some files that it saved."""
    from scipy import integrate

    script = _parsed(text)
    # Strawberry Fields imports a name that SciPy 1.14 dropped.
    integrate.simps = integrate.simpson
    from strawberryfields import Program, ops

    program = Program(max(0, *script.modes) + 1)
    program.backend_options["cutoff_dim"] = script.target["options"].get("cutoff_dim")
    with program.context as modes:
        for number, operation in enumerate(script.operations, 1):
            name, arguments, keywords = operation["op"], operation.get("args", []), operation.get("kwargs", {})
            try:
                gate: Any = getattr(ops, "MeasureFock" if name == "Measure" else name, None)
                if not issubclass(gate if isinstance(gate, type) else type(gate), ops.Operation):
                    raise ValueError("Strawberry Fields has no such operation")
                for value in (*arguments, *(own for key, own in keywords.items() if key != "mesh")):
                    # SymPy would evaluate text. It is also how a free parameter is saved.
                    if np.asarray(value).dtype.kind not in "biufc":
                        raise ValueError(f"{value!r} is text, a free parameter or a measurement. Write a number")
                if min(operation["modes"]) < 0:
                    raise ValueError("modes count from 0")
                if isinstance(gate, type):
                    gate = gate() if name == "Fouriergate" else gate(*arguments, **keywords)
                elif arguments or keywords:
                    raise ValueError("it takes no parameters")
                gate | [modes[index] for index in operation["modes"]]
            except Exception as error:
                raise ValueError(f"operation {number} ({name}): {error}") from None
    return program


def _parsed(text: str) -> Any:
    import blackbird

    class Bounded(blackbird.BlackbirdListener):  # type: ignore[misc]
        """A loop of two lines can fill the memory."""

        def exitStatement(self, context: Any) -> None:
            # Blackbird renumbers the modes of an included program in place, which would spoil its next use.
            includes = copy.deepcopy(self._includes)  # type: ignore[has-type]
            super().exitStatement(context)
            self._includes = includes
            _check_size(max(self.program.modes, default=0) + 1, len(self.program.operations))

    def refuse(listener: object, parser: object, token: Any, line: int, *details: object) -> None:
        hint = ". A file starts with two lines such as `name mine` and `version 1.0`" * (line == 1)
        raise ValueError(f"Blackbird's syntax does not allow the {token.text!r} on line {line}{hint}")

    # Its own reporter fails on most errors.
    blackbird.error.BlackbirdErrorListener.syntaxError = refuse
    # Its lexer takes "0,1" for one token, and four spaces anywhere for an indent.
    text = re.sub(r'(".*?"|^[ \t]+(?=[^\s#]))|(,)[ \t]*|[ \t]*(?:#.*)?$|([ \t]+)', _respaced, text, flags=re.MULTILINE)
    script = blackbird.parse(blackbird.antlr4.InputStream(text), listener=Bounded)
    if not script.operations:
        raise ValueError("it has no operations")
    if script.programtype["name"]:
        raise ValueError(f"it is of the type {script.programtype['name']}. Write it with one mode for each time bin")
    if script.parameters:
        raise ValueError(f"it has parameters with no value ({', '.join(sorted(script.parameters))}). Write numbers")
    if len(set(map(id, script.operations))) < len(script.operations):
        raise ValueError("Blackbird mixes up the modes of a program that an include uses twice. Write its gates out")
    return script


def _respaced(match: re.Match[str]) -> str:
    kept, comma, gap = match.groups()
    return kept or (", " if comma else " " if gap else "")


def main() -> None:
    try:
        answer = listing(_loaded(sys.stdin.buffer.read().decode()))
    except Exception as error:
        answer = {"error": str(error) or type(error).__name__}
    print("\n" + json.dumps(answer))


if __name__ == "__main__":
    main()
