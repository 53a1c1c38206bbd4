"""The Walrus: permanents for photons in number states, and hafnians for Gaussian light.

It has no circuits, so multiplying the gates into the matrix that it starts from is conversion.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.physics.programs import ACTIVE, KERR, PhotonicProgram, Step, pattern_key, photonic_program
from qlockstep.bench.records import QuantumResult

# Past this it is no quicker to compute the whole state than each pattern.
_MOST_BATCHED = 1 << 20


class WalrusAdapter(Adapter):
    provider = "thewalrus"
    sdk = "thewalrus"
    kinds = ("photonic",)

    def __init__(self, python: str | None = None) -> None:
        self.python = python

    def load(self) -> None:
        import thewalrus  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        optics = photonic_program(job.circuit)
        if optics.has(*KERR):
            raise NotImplementedError("The Walrus has no Kerr gates.")
        if not optics.has(*ACTIVE):
            return [{"method": "perm"}]
        if any(optics.inputs):
            raise NotImplementedError("The Walrus cannot squeeze or displace photons in number states.")
        return gaussian_methods(self, job, "hafnian", "state_vector")

    def convert(self, job: Job) -> Any:
        from thewalrus import quantum

        optics, method = photonic_program(job.circuit), job.settings["method"]
        if method == "perm":
            return _by_permanents(optics)
        mean, covariance = _gaussian_state(optics)
        if method == "hafnian":
            return lambda: _by_hafnians(optics, mean, covariance)
        places, cutoff = tuple(np.array(optics.patterns).T), optics.most_counted + 1
        # Its test of purity fails on an interferometer that was typed to eight digits.
        return lambda: abs(quantum.state_vector(mean, covariance, cutoff=cutoff, check_purity=False)[places]) ** 2

    def read(self, output: Any, job: Job) -> QuantumResult:
        keys = map(pattern_key, job.circuit.patterns)
        return QuantumResult(probabilities=dict(zip(keys, map(float, output), strict=True)))


def gaussian_methods(adapter: Adapter, job: Job, one_by_one: str, whole_state: str) -> list[dict[str, Any]]:
    """The settings of an adapter that rests on The Walrus."""
    optics = photonic_program(job.circuit)
    if optics.hides_photons or (optics.most_counted + 1) ** job.width > _MOST_BATCHED:
        return [{"method": one_by_one}]
    choices = [{"method": one_by_one}, {"method": whole_state}]
    # Numba's compiling would otherwise decide the warm-up.
    for settings in choices:
        adapter.run(adapter.convert(replace(job, settings=settings)))
    return choices


def _by_permanents(optics: PhotonicProgram) -> Any:
    from thewalrus import perm

    matrix = np.eye(len(optics.inputs), dtype=complex)
    for step in optics.steps:
        real, imaginary = np.split(_symplectic(step)[:, : len(step.modes)], 2)
        matrix[list(step.modes)] = (real + 1j * imaginary) @ matrix[list(step.modes)]
    matrix = matrix[list(optics.measured)]
    # With photons that no detector sees, the permanent has rows for the ket and for the bra.
    unseen = np.eye(matrix.shape[1]) - matrix.conj().T @ matrix
    doubled = np.block([[unseen, matrix.conj().T], [matrix, np.zeros((len(matrix),) * 2)]])
    columns = np.repeat(matrix, optics.inputs, axis=1)
    hides_photons, given = optics.hides_photons, _factorials(optics.inputs)

    def chance(pattern: tuple[int, ...]) -> Any:
        if hides_photons:
            rows = np.repeat(np.arange(len(doubled)), optics.inputs + pattern)
            return perm(doubled[np.ix_(rows, rows)]).real / (given * _factorials(pattern))
        return abs(perm(np.repeat(columns, pattern, axis=0))) ** 2 / (given * _factorials(pattern))

    return lambda: list(map(chance, optics.patterns))


def _by_hafnians(optics: PhotonicProgram, mean: Any, covariance: Any) -> list[Any]:
    """As its `density_matrix_element` and `pure_state_amplitude`, but with the matrices made once for all patterns."""
    from thewalrus import hafnian_repeated, quantum

    pairs, shift = quantum.Amat(covariance), quantum.complex_to_real_displacements(mean)
    loops, is_displaced, count = shift.conj() - pairs @ shift, bool(mean.any()), len(optics.measured)
    vacuum = quantum.density_matrix_element(mean, covariance, [0] * count, [0] * count).real
    if optics.hides_photons:
        weights = [hafnian_repeated(pairs, own * 2, loops, is_displaced).real for own in optics.patterns]
    else:
        pairs, loops = pairs[:count, :count], loops[:count]
        weights = [abs(hafnian_repeated(pairs, own, loops, is_displaced)) ** 2 for own in optics.patterns]
    return [vacuum * weight / _factorials(own) for weight, own in zip(weights, optics.patterns, strict=True)]


def _gaussian_state(optics: PhotonicProgram) -> tuple[Any, Any]:
    from thewalrus import symplectic

    width = len(optics.inputs)
    mean, covariance = symplectic.vacuum_state(width)
    for step in optics.steps:
        if step.name == "Dgate":
            mean = mean + symplectic.expand_vector(
                step.parameters[0] * np.exp(1j * step.parameters[1]), *step.modes, width
            )
        elif step.name == "LossChannel":
            mean, covariance = symplectic.loss(mean, covariance, *step.parameters, *step.modes)
        else:
            matrix = symplectic.expand(_symplectic(step), list(step.modes), width)
            mean, covariance = matrix @ mean, matrix @ covariance @ matrix.T
    return tuple(symplectic.reduced_state(mean, covariance, list(optics.measured)))


def _symplectic(step: Step) -> Any:
    """From The Walrus's own gates, so that it shares none with the reference. For a loss it is the damping."""
    from thewalrus import symplectic

    if step.name == "MZgate":
        inner, outer = (symplectic.expand(symplectic.rotation(phase), 0, 2) for phase in step.parameters)
        even = symplectic.beam_splitter(math.pi / 4, math.pi / 2)
        return even @ inner @ even @ outer
    return {
        "Rgate": symplectic.rotation,
        "BSgate": symplectic.beam_splitter,
        "Sgate": symplectic.squeezing,
        "S2gate": symplectic.two_mode_squeezing,
        "Interferometer": lambda *rows: symplectic.interferometer(np.array(rows)),
        "LossChannel": lambda share: math.sqrt(share) * np.eye(2),
    }[step.name](*step.parameters)


def _factorials(numbers: tuple[int, ...]) -> float:
    return float(math.prod(map(math.factorial, numbers)))
