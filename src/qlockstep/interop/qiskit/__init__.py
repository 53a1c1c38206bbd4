"""A Qiskit backend and the two V2 primitives."""

from qlockstep.interop.qiskit._backend import Backend
from qlockstep.interop.qiskit._estimator import Estimator
from qlockstep.interop.qiskit._sampler import Sampler

__all__ = ["Backend", "Estimator", "Sampler"]
