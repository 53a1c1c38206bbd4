"""Internal. The statevector engine.

`Job` sizes a `Task`, `schedule` lays the circuit out as steps, and `walk` takes a state through them, branch by
branch. From the steps on, a mask of qubits refers to bits of the state's index, in which idle qubits have no place.
"""

from qlockstep.dense.effort import Effort
from qlockstep.dense.expectations import IDENTITY, Product
from qlockstep.dense.job import Answers, Job, NewState, Task
from qlockstep.dense.program import Program

__all__ = ["IDENTITY", "Answers", "Effort", "Job", "NewState", "Product", "Program", "Task"]
