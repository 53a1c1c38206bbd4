"""A one-qubit unitary for each value of some controls, as three diagonals between fixed gates.

Complex products are spelt out in real numbers, since NumPy's differ between machines.
"""

import numpy as np
from numpy.typing import NDArray

from qlockstep.circuit.gates import Gate, GateKind

Numbers = NDArray[np.complex128]


def multiplexer_gates(matrices: Numbers, target: int, controls: tuple[int, ...]) -> list[Gate]:
    """The first control is the lowest bit of a matrix's number.

    Each matrix is diag(top, bottom) [[cos, -sin], [sin, cos]] diag(1, before), and that rotation is diagonal after SX.
    """
    if not controls:
        return [Gate(GateKind.MATRIX, (target,), np.ascontiguousarray(matrices[0]))]
    (a, b), (c, d) = matrices.transpose(1, 2, 0)
    cos, sin, top, bottom = _size(a), _size(c), _direction(a), _direction(c)
    # The larger of the two entries has the more accurate phase.
    before = np.where(cos >= sin, _product(_direction(d), bottom.conj()), _product(_direction(-b), top.conj()))
    turn = _joined(cos, sin)

    def diagonal(zero: Numbers, one: Numbers) -> Gate:
        return Gate(GateKind.DIAGONAL, (target, *controls), np.stack([zero, one], axis=1).ravel())

    return [
        diagonal(np.ones_like(before), before),
        Gate(GateKind.SX, (target,)),
        diagonal(turn.conj(), turn),
        Gate(GateKind.SXDG, (target,)),
        diagonal(top, bottom),
    ]


def _size(numbers: Numbers) -> NDArray[np.float64]:
    return np.sqrt(numbers.real * numbers.real + numbers.imag * numbers.imag)


def _direction(numbers: Numbers) -> Numbers:
    """That of a number whose square underflows is 1."""
    sizes = _size(numbers)
    is_zero = sizes < 1e-100
    sizes[is_zero] = 1
    return _joined(np.where(is_zero, 1, numbers.real / sizes), np.where(is_zero, 0, numbers.imag / sizes))


def _product(first: Numbers, second: Numbers) -> Numbers:
    real = first.real * second.real - first.imag * second.imag
    return _joined(real, first.real * second.imag + first.imag * second.real)


def _joined(real: NDArray[np.float64], imag: NDArray[np.float64]) -> Numbers:
    return np.stack([real, imag], axis=-1).view(np.complex128)[..., 0]
