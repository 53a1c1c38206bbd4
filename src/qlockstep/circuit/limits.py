"""How much the readers accept. docs/guide/engines.md and docs/internals/readers.md list the same numbers."""

from qlockstep.errors import CircuitError

MAX_GATES = 10_000_000
MAX_NESTING = 100

# A few bytes of text can declare any number of bits.
MAX_DECLARED_QUBITS = 100_000
MAX_DECLARED_CLBITS = 1_000_000

MAX_FILE_BYTES = 256 << 20
MAX_INCLUDES = 1000

# For Stim circuits, as those pages list them too. The second leaves each random draw a counter of its own.
MAX_OBSERVABLES = 1_000_000
MAX_REPEATED_OPERATIONS = 10**13
# The errors, targets and detectors of a detector error model, which the kernels number in 32 bits.
MAX_MODEL_ENTRIES = 10**9


def check_size(num_operations: int) -> None:
    if num_operations > MAX_GATES:
        raise CircuitError(
            f"the circuit expands to more than {MAX_GATES:,} operations, which is the limit. "
            "Use fewer repetitions or fewer nested definitions."
        )


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise CircuitError(
            f"definitions or blocks are nested more than {MAX_NESTING} deep, or a definition refers to itself."
        )


def check_declared(num_qubits: int, num_clbits: int) -> None:
    if num_qubits > MAX_DECLARED_QUBITS:
        raise CircuitError(f"a program may declare at most {MAX_DECLARED_QUBITS:,} qubits.")
    if num_clbits > MAX_DECLARED_CLBITS:
        raise CircuitError(f"a program may use at most {MAX_DECLARED_CLBITS:,} classical bits.")
