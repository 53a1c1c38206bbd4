"""The keywords of `run`, `plan` and compiled circuits. Each has its type, its default and its check on one line."""

import inspect
import os
import reprlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

from qlockstep.engines.registry import ENGINES
from qlockstep.errors import RequestError
from qlockstep.hardware import usable_cores

if TYPE_CHECKING:
    import cirq
    import stim
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp

    CircuitSource: TypeAlias = QuantumCircuit | cirq.AbstractCircuit | stim.Circuit | os.PathLike[str] | str
    Observables: TypeAlias = Sequence[str | SparsePauliOp] | str | SparsePauliOp
    Parameters: TypeAlias = Mapping[Any, float] | Sequence[float] | NDArray[np.floating[Any]]

_Function = TypeVar("_Function", bound=Callable[..., Any])

MAX_SHOTS = 2**53
# Their sums are kept as integers.
MAX_TRAJECTORIES = 2**31
MAX_AMPLITUDES = 2**20
MAX_THREADS = 1024
MAX_RANKS = 2**30
# A drawn seed survives JSON readers that keep numbers as doubles.
_DRAWN_SEED_BITS = 53


def _invalid(name: str, expected: str, value: object) -> RequestError:
    return RequestError(f"{name} must be {expected}, not {reprlib.repr(value)}.")


def _integer(least: int, most: int | None, name: str, value: object) -> int:
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    raise _invalid(name, f"an integer from {least} " + ("up" if most is None else f"to {most:,}"), value)


def _choice(choices: Sequence[str], name: str, value: object) -> str:
    if isinstance(value, str) and value in choices:
        return choices[choices.index(value)]
    raise _invalid(name, " or ".join(map(repr, choices)), value)


def _engine(name: str, value: object) -> str:
    return _choice(["auto", *[engine.name for engine in ENGINES]], name, value)


def _flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise _invalid(name, "True or False", value)


def _flag_or_qubits(name: str, value: object) -> bool | tuple[int, ...]:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1):
        qubits = tuple(_integer(0, None, f"A qubit of {name}", qubit) for qubit in value)
        if qubits and len(set(qubits)) == len(qubits):
            return qubits
    raise _invalid(name, "True, False or a list of one or more distinct qubits", value)


def _indices(name: str, value: object) -> tuple[int | str, ...]:
    """A bit string may have spaces, as a key of the counts has."""
    listed = [value] if isinstance(value, str) else value
    if isinstance(listed, list | tuple | range) or (isinstance(listed, np.ndarray) and listed.ndim == 1):
        if not 0 < len(listed[: MAX_AMPLITUDES + 1]) <= MAX_AMPLITUDES:
            raise RequestError(f"{name} must name from 1 to {MAX_AMPLITUDES:,}. For more, ask for the statevector.")
        return tuple(_index(f"An entry of {name}", index) for index in listed)
    raise _invalid(name, "a list of bit strings or integers", value)


def _index(name: str, value: object) -> int | str:
    if not isinstance(value, str):
        return _integer(0, None, name, value)
    if (bits := value.replace(" ", "")) and not bits.strip("01"):
        return bits
    raise _invalid(name, "an integer or a string of 0s and 1s", value)


def _bytes(name: str, value: object) -> int:
    if isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool) and 1 <= value < inf:
        return int(value)
    raise _invalid(name, "a positive number of bytes", value)


def _function(name: str, value: object) -> object:
    if callable(value):
        return value
    raise RequestError(f"{name} must be a function of one number, not a {type(value).__name__}.")


def _path(name: str, value: object) -> object:
    if isinstance(value, str | os.PathLike) and "\0" not in str(value):
        return value
    raise _invalid(name, "a path", value)


class _Keyword(NamedTuple):
    """`check` takes the name and a value other than the default. Without one, the value's reader checks it."""

    default: object
    check: Callable[[str, object], object] | None = None


class SweepOptions(TypedDict, total=False):
    """`qlockstep.run` describes them."""

    shots: Annotated[int, _Keyword(0, partial(_integer, 0, MAX_SHOTS))]
    observables: Annotated["Observables | None", _Keyword(None)]
    gradients: Annotated[bool, _Keyword(False, _flag)]
    statevector: Annotated[bool, _Keyword(False, _flag)]
    density_matrix: Annotated[bool | Sequence[int], _Keyword(False, _flag_or_qubits)]
    probabilities: Annotated[bool | Sequence[int], _Keyword(False, _flag_or_qubits)]
    amplitudes: Annotated[Sequence[int | str] | None, _Keyword(None, _indices)]
    unitary: Annotated[bool, _Keyword(False, _flag)]
    saved: Annotated[bool | None, _Keyword(None, _flag)]
    initial_state: Annotated[Any, _Keyword(None)]
    evolution: Annotated[Literal["exact", "formula"], _Keyword("exact", partial(_choice, ("exact", "formula")))]
    noise: Annotated[Any, _Keyword(None)]
    trajectories: Annotated[int | None, _Keyword(None, partial(_integer, 2, MAX_TRAJECTORIES))]
    seed: Annotated[int | None, _Keyword(None, partial(_integer, 0, None))]
    precision: Annotated[Literal["double", "single"], _Keyword("double", partial(_choice, ("double", "single")))]
    engine: Annotated[str, _Keyword("auto", _engine)]
    backend: Annotated[str, _Keyword("auto", partial(_choice, ("auto", "cpu", "cuda")))]
    threads: Annotated[int | None, _Keyword(None, partial(_integer, 1, MAX_THREADS))]
    memory_limit: Annotated[float | None, _Keyword(None, _bytes)]
    progress: Annotated[Callable[[float], None] | None, _Keyword(None, _function)]


class RunOptions(SweepOptions, total=False):
    parameters: Annotated["Parameters | None", _Keyword(None)]
    save_state: Annotated[os.PathLike[str] | str | None, _Keyword(None, _path)]
    comm: Annotated[Any, _Keyword(None)]


class PlanOptions(RunOptions, total=False):
    ranks: Annotated[int | None, _Keyword(None, partial(_integer, 1, MAX_RANKS))]


_KEYWORDS: dict[str, _Keyword] = {name: get_args(hint)[1] for name, hint in PlanOptions.__annotations__.items()}
_DEFAULTS = {name: keyword.default for name, keyword in _KEYWORDS.items()}


def checked(name: str, value: object) -> Any:
    default, check = _KEYWORDS[name]
    return value if value is default or check is None else check(name, value)


def checked_options(given: Mapping[str, object]) -> PlanOptions:
    """All of them, with defaults for those that are not given."""
    return cast(PlanOptions, _DEFAULTS | {name: checked(name, value) for name, value in given.items()})


def refuse_unknown(given: Mapping[str, object], allowed: type, function: str) -> None:
    """As Python would for a function that listed its keywords."""
    if not given.keys() <= allowed.__annotations__.keys():
        unknown = given.keys() - allowed.__annotations__.keys()
        raise TypeError(f"{function}() got an unexpected keyword argument {min(unknown)!r}")


def listing(options: type) -> Callable[[_Function], _Function]:
    """Spells `**options` out in a function's signature, for `help` and for editors that ask the running program."""

    def spell_out(function: _Function) -> _Function:
        signature = inspect.signature(function)
        keywords = [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS[name], annotation=get_args(hint)[0]
            )
            for name, hint in options.__annotations__.items()
        ]
        *positional, _ = signature.parameters.values()
        vars(function)["__signature__"] = signature.replace(parameters=[*positional, *keywords])
        return function

    return spell_out


def seed_or_drawn(seed: int | None) -> int:
    return int.from_bytes(os.urandom(8)) >> 64 - _DRAWN_SEED_BITS if seed is None else seed


def default_threads(share: int | None = None) -> int:
    """`share` is a rank's share of its host's cores."""
    return min(share or usable_cores(), MAX_THREADS)
