"""What a run of a pattern gives."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from qlockstep.mbqc import _csv
from qlockstep.mbqc._checks import Table, checked_rows


@dataclass(frozen=True, slots=True, kw_only=True, repr=False)
class MBQCExecutionResult:
    """The controller's trace, by round and then row. Two results are equal if their CSV is.

    Attributes:
        outcomes: The measured bits.
        ops: The byproducts as 2x + z, after the sample phase.
        s: The settings that each round computes for the next.
        stored: The stored byproducts as 2x + z, after the boundary phase. A CSV does not hold them.
        final_ops: Each row's byproduct after the last boundary phase. A CSV does not hold them.
        clock_cycles: The cycles that the Verilog controller takes after its reset. A CSV does not hold them.
        statevector: From `simulate`: the output with the byproducts undone, up to a global phase.
        seed: From `simulate`: the seed of the outcomes, unless they were given.
    """

    num_logical_qubits: int
    outcomes: Table
    ops: Table
    s: Table
    stored: Table | None = field(default=None, compare=False)
    final_ops: tuple[int, ...] | None = field(default=None, compare=False)
    clock_cycles: int | None = field(default=None, compare=False)
    statevector: NDArray[np.complexfloating[Any, Any]] | None = field(default=None, compare=False)
    seed: int | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<MBQCExecutionResult rows={self.num_logical_qubits} rounds={len(self.outcomes)}>"

    def to_multi_qubit_csv(self) -> str:
        """The columns line, meas, ops and s, in binary with row 0 last."""
        return _csv.write(self.outcomes, self.ops, self.s)

    @classmethod
    def from_multi_qubit_csv(cls, csv_text: str, num_logical_qubits: int | None = None) -> Self:
        """Reads a testbench's trace. The number of rows is needed only where leading zeros were dropped."""
        outcomes, ops, s = _csv.read(csv_text, None if num_logical_qubits is None else checked_rows(num_logical_qubits))
        return cls(num_logical_qubits=len(outcomes[0]), outcomes=outcomes, ops=ops, s=s)
