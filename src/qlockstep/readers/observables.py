"""Reads observables as sums of Pauli strings."""

import cmath
import re
import sys
from collections.abc import Hashable, Iterable, Mapping, Set
from itertools import repeat
from typing import Any

import numpy as np

from qlockstep.circuit.observables import Observable, PauliTerm
from qlockstep.errors import RequestError

# A product of n projectors is a sum of 2^n Pauli strings.
MAX_PROJECTOR_TERMS = 1 << 20

_COMPLEX = np.dtype(np.complex128)
_PHASES = np.array([1, -1j, -1, 1j])
_BITS = 1 << np.arange(64, dtype=np.uint64)
_LABEL = re.compile(r"([+-]?)1?([ij]?)([IXYZ]*)")
_X_DIGITS = str.maketrans("IXYZ", "0110")
_Z_DIGITS = str.maketrans("IXYZ", "0011")

# A loop passes the same small sums again and again, and reading one takes a tenth of a small run.
_known_sums: dict[Hashable, tuple[PauliTerm, ...]] = {}
_KEPT_SUMS = 64
_MAX_KEPT_LETTERS = 4096


def read_observables(observables: Any, num_qubits: int, may_be_wider: bool = False) -> list[Observable]:
    """Reads a Pauli label, Pauli, SparsePauliOp or SparseObservable, or a list of those. None is an empty list.

    With `may_be_wider`, one may also cover qubits above the circuit's, which are 0.
    """
    if observables is None:
        return []
    if isinstance(observables, Set):
        raise RequestError("observables must be a list, since a set gives its expectations no order.")
    if isinstance(observables, np.ndarray):
        observables = observables.tolist()
    if isinstance(observables, str | bytes | Mapping):
        observables = [observables]
    elif not isinstance(observables, list | tuple):
        from qiskit.quantum_info import Pauli, PauliList, SparseObservable, SparsePauliOp

        # These can be iterated over too, but each is one observable.
        is_one = isinstance(observables, Pauli | SparsePauliOp | SparseObservable)
        if is_one or not isinstance(observables, Iterable | PauliList):
            observables = [observables]
    result = []
    for index, observable in enumerate(observables):
        try:
            read = _terms_below if may_be_wider else pauli_terms
            result.append(Observable(read(observable, num_qubits)))
        except RequestError as error:
            raise RequestError(f"observable {index}: {error}") from None
    return result


def content_of(observables: Any) -> Hashable | None:
    """Equal only for observables that read the same. None where it would take as long as reading them."""
    if type(observables) is str:
        return observables
    if type(observables) is list or type(observables) is tuple:
        contents = tuple(None if type(it) in (list, tuple) else content_of(it) for it in observables)
        return None if None in contents else (list, contents)
    if type(observables) is not getattr(sys.modules.get("qiskit.quantum_info"), "SparsePauliOp", None):
        return None
    paulis, coefficients = observables.paulis, observables.coeffs
    if coefficients.dtype != _COMPLEX:
        return None
    return paulis._x.shape, paulis._x.tobytes(), paulis._z.tobytes(), paulis._phase.tobytes(), coefficients.tobytes()


def _terms_below(observable: Any, num_qubits: int) -> tuple[PauliTerm, ...]:
    """On a qubit that is 0, Z gives 1, and X and Y give 0."""
    width = len(observable.lstrip("+-1ij")) if isinstance(observable, str) else getattr(observable, "num_qubits", 0)
    kept = (1 << num_qubits) - 1
    return tuple(
        PauliTerm(0, 0, 0j) if x > kept else PauliTerm(x, z & kept, coefficient)
        for x, z, coefficient in pauli_terms(observable, max(width or 0, num_qubits))
    )


def pauli_terms(observable: Any, num_qubits: int) -> tuple[PauliTerm, ...]:
    if isinstance(observable, str):
        return (_label_term(observable, num_qubits),)

    from qiskit.quantum_info import Pauli, SparseObservable, SparsePauliOp

    if not isinstance(observable, Pauli | SparsePauliOp | SparseObservable):
        raise RequestError(
            f"expected a Pauli label, Pauli, SparsePauliOp or SparseObservable, not {type(observable).__name__}."
        )
    _check_width(observable.num_qubits, num_qubits)
    if isinstance(observable, Pauli):
        return (_label_term(observable.to_label(), num_qubits),)
    if isinstance(observable, SparseObservable):
        return _sparse_observable_terms(observable)
    paulis, coefficients = observable.paulis, observable.coeffs
    content = content_of(observable) if paulis._x.size <= _MAX_KEPT_LETTERS else None
    if (known := _known_sums.get(content)) is not None:
        return known
    if coefficients.dtype != np.complex128 or not np.isfinite(coefficients).all():
        coefficients = np.array(list(map(_checked_coefficient, coefficients)), np.complex128)
    coefficients = coefficients * _PHASES[paulis.phase]
    fields = zip(_masks(paulis.x), _masks(paulis.z), coefficients.tolist(), strict=True)
    terms = tuple(map(tuple.__new__, repeat(PauliTerm), fields))
    if content is not None:
        if len(_known_sums) >= _KEPT_SUMS:
            _known_sums.clear()
        _known_sums[content] = terms
    return terms


def _label_term(label: str, num_qubits: int) -> PauliTerm:
    parts = _LABEL.fullmatch(label)
    if parts is None:
        raise RequestError(f"{label!r} is not a Pauli label. Use the capitals I, X, Y and Z, after an optional sign.")
    sign, imaginary, letters = parts.groups()
    _check_width(len(letters), num_qubits)
    size = -1 if sign == "-" else 1
    return PauliTerm(
        int("0" + letters.translate(_X_DIGITS), 2),
        int("0" + letters.translate(_Z_DIGITS), 2),
        complex(0, size) if imaginary else complex(size),
    )


def _sparse_observable_terms(observable: Any) -> tuple[PauliTerm, ...]:
    products = observable.to_sparse_list()
    projectors = (sum(letter not in "XYZ" for letter in letters) for letters, _, _ in products)
    if sum((1 << count) - 1 for count in projectors) > MAX_PROJECTOR_TERMS:
        raise RequestError(f"its projectors expand to more than {MAX_PROJECTOR_TERMS:,} Pauli strings.")
    return tuple(
        PauliTerm(
            sum(1 << qubit for letter, qubit in zip(letters, qubits, strict=True) if letter != "Z"),
            sum(1 << qubit for letter, qubit in zip(letters, qubits, strict=True) if letter != "X"),
            _checked_coefficient(coefficient),
        )
        for letters, qubits, coefficient in observable.as_paulis().to_sparse_list()
    )


def _masks(table: Any) -> list[int]:
    if table.shape[1] <= len(_BITS):
        masks: list[int] = (table @ _BITS[: table.shape[1]]).tolist()
        return masks
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(table, axis=1, bitorder="little")]


def _check_width(width: int, num_qubits: int) -> None:
    if width != num_qubits:
        raise RequestError(
            f"it is on {width} qubits, but the circuit has {num_qubits}. "
            "Give one letter for each qubit, with qubit 0 on the right and I for the others."
        )


def _checked_coefficient(coefficient: Any) -> complex:
    if getattr(coefficient, "parameters", None):
        raise RequestError(f"the coefficient {coefficient} has unbound parameters. Assign them first.")
    number = complex(coefficient)
    if not cmath.isfinite(number):
        raise RequestError(f"the coefficient {number} is not finite.")
    return number
