"""Internal. The statevector engine.

`Job` sizes a request, `schedule` lays the circuit out as steps, and `walk` takes a state through them, branch by
branch. From the steps on, a mask of qubits refers to bits of the state's index, in which idle qubits have no place.
"""

from qlockstep.dense.job import Answers, Job
from qlockstep.dense.program import Program

__all__ = ["Answers", "Job", "Program"]
