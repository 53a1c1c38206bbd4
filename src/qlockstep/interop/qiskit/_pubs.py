"""Reads PUBs by Qiskit's rules.

Qiskit's own coercion takes longer than simulating a small circuit, and it drops terms below 1e-8 from an observable.
So the usual forms are read here, and it gets only the rest.
"""

import math
import re
from collections.abc import Mapping, Sized
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit.circuit import CircuitInstruction, QuantumCircuit
from qiskit.primitives import BindingsArray, EstimatorPub, ObservablesArray, SamplerPub
from qiskit.quantum_info import SparseObservable, SparsePauliOp

from qlockstep.interop.qiskit._errors import InvalidTypeError, InvalidValueError
from qlockstep.interop.qiskit._values import checked_integer

_PAULI_LABEL = re.compile("[IXYZ]+")


def sampler_pub(pub: Any, shots: int) -> tuple[Any, NDArray[np.float64], int]:
    """The circuit, the values with the parameters on the last axis, and the shots."""
    if isinstance(pub, SamplerPub):
        pub = (pub.circuit, pub.parameter_values, pub.shots)
    elif isinstance(pub, QuantumCircuit):
        pub = (pub,)
    circuit, values, own_shots = _fields(pub, ("circuit", "parameter values", "shots"), required=1)
    return circuit, _values(circuit, values), shots if own_shots is None else checked_integer("shots", own_shots, 1)


def estimator_pub(pub: Any, precision: float) -> tuple[Any, NDArray[np.object_], NDArray[np.float64], float]:
    """The circuit, the observables, the values with the parameters on the last axis, and the precision."""
    if isinstance(pub, EstimatorPub):
        pub = (pub.circuit, pub.observables, pub.parameter_values, pub.precision)
    names = ("circuit", "observables", "parameter values", "precision")
    circuit, observables, values, own_precision = _fields(pub, names, required=2)
    if own_precision is not None:
        precision = checked_precision("precision", own_precision)
    return circuit, _observables(observables), _values(circuit, values), precision


def checked_precision(name: str, precision: Any) -> float:
    if not isinstance(precision, Real):
        raise InvalidTypeError(f"{name} must be a standard deviation, not {precision!r}. See also float_precision.")
    if not 0 <= float(precision) < math.inf:
        raise InvalidValueError(f"{name} must be finite and at least 0, not {precision}.")
    return float(precision)


def _fields(pub: Any, names: tuple[str, ...], required: int) -> tuple[Any, ...]:
    is_loose = isinstance(pub, QuantumCircuit | CircuitInstruction) or not isinstance(pub, Sized)
    if is_loose or not required <= len(pub) <= len(names):
        raise InvalidValueError(
            f"a PUB is a tuple ({', '.join(names)}), whose last two fields are optional. "
            "Put even a single PUB in a list: run([pub])."
        )
    if not isinstance(pub[0], QuantumCircuit):
        raise InvalidTypeError(
            f"a PUB starts with a QuantumCircuit, not with a {type(pub[0]).__name__}. "
            "Put even a single PUB in a list: run([pub])."
        )
    return (*pub, *[None] * (len(names) - len(pub)))


def _values(circuit: Any, values: Any) -> NDArray[np.float64]:
    if not isinstance(values, BindingsArray | Mapping):
        array = np.asarray(() if values is None else values)
        if array.dtype.kind == "c":
            if array.imag.any():
                raise InvalidValueError("the parameter values must be real.")
            values = array = array.real
        if array.shape[-1:] == (circuit.num_parameters,):
            return array.astype(np.float64, copy=False)
        if array.ndim and circuit.num_parameters != 1:
            raise InvalidValueError(
                f"the circuit has {circuit.num_parameters} parameters, but {array.shape[-1]} values are given for it."
            )
    bindings = SamplerPub.coerce((circuit, values)).parameter_values
    if len({name for names in bindings.data for name in names}) != circuit.num_parameters:
        raise InvalidValueError("a parameter is given twice.")
    return np.asarray(bindings.as_array(circuit.parameters))


def _observables(observables: Any) -> NDArray[np.object_]:
    if not isinstance(observables, ObservablesArray):
        observables = ObservablesArray(observables, num_qubits=0, validate=False)
    given = observables.sparse_observables_array()
    return np.fromiter(map(_observable, given.flat), object, given.size).reshape(given.shape)


def _observable(observable: Any) -> Any:
    """A form that `qlockstep.run` takes, checked to be Hermitian."""
    if isinstance(observable, str) and _PAULI_LABEL.fullmatch(observable):
        return observable
    if isinstance(observable, Mapping) and observable and all(isinstance(label, str) for label in observable):
        observable = SparseObservable.from_list(list(observable.items()))
    if not isinstance(observable, SparsePauliOp | SparseObservable):
        return ObservablesArray.coerce_observable(observable)
    coefficients = np.asarray(observable.coeffs)
    if coefficients.dtype == object or coefficients.imag.any():
        ObservablesArray.coerce_observable(observable)  # Imaginary parts may cancel, or be mere rounding.
    return observable
