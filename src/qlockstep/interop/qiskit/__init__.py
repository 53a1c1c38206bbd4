"""A Qiskit backend, the two V2 primitives, and gradients."""

from qlockstep.interop.qiskit._backend import Backend
from qlockstep.interop.qiskit._estimator import Estimator
from qlockstep.interop.qiskit._gradient import EstimatorGradient
from qlockstep.interop.qiskit._sampler import Sampler

__all__ = ["Backend", "Estimator", "EstimatorGradient", "Sampler"]
