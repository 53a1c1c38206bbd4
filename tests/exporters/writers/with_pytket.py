import operator
import re
from functools import partial

import numpy as np
from cases import WIDTH, angles, batches, distribution_case, pick, qubits, state_case, unitary, write
from pytket import Circuit, OpType
from pytket.circuit import ClBitVar, ClExpr, Op, PauliExpBox, Unitary1qBox, Unitary2qBox, logic_exp
from pytket.pauli import Pauli
from pytket.qasm import qasm

EXPORTED = {
    *qasm.NOPARAM_COMMANDS.values(),
    *qasm.PARAM_COMMANDS.values(),
    *qasm.NOPARAM_EXTRA_COMMANDS.values(),
    *qasm.PARAM_EXTRA_COMMANDS.values(),
    OpType.TK1,
} - {OpType.Measure, OpType.Reset, OpType.Barrier, OpType.CnX}
NATIVE = {OpType.PhasedX}
# The reader refuses hqslib1.inc's cu3, on which the header and this exporter differ.
LEFT_OUT = {"qelib1": NATIVE, "hqslib1": {OpType.CU3}, "hqslib1_dev": {OpType.CU3}}


def operation_of(rng, kind):
    for count in range(4):
        try:
            return Op.create(kind, angles(rng, count))
        except RuntimeError:
            continue
    raise ValueError(kind)


def gates(rng, header):
    """Each with its number of qubits."""
    fixed = [operation_of(rng, kind) for kind in sorted(EXPORTED - LEFT_OUT[header], key=lambda kind: kind.name)]
    return [(gate, gate.n_qubits) for gate in fixed] + [(OpType.CnX, width) for width in range(1, 6)]


def lopsided(rng):
    circuit = Circuit(WIDTH)
    for qubit in range(WIDTH):
        circuit.U3(*angles(rng, 3), qubit)
    return circuit.CX(*qubits(rng, 2))


def states(header, rng):
    boxes = [
        (Unitary1qBox(unitary(rng, 1)), 1),
        (PauliExpBox([Pauli.X, Pauli.Y, Pauli.Z], 0.3), 3),
        *[(Unitary2qBox(unitary(rng, 2)), 2)] * (header != "qelib1"),
    ]
    for batch in batches(rng, gates(rng, header) + boxes):
        circuit = lopsided(rng).add_barrier(qubits(rng, 2))
        for gate, width in batch:
            circuit.add_gate(gate, qubits(rng, width))
        yield state_case(qasm.circuit_to_qasm_str(circuit, header), circuit.get_statevector())


def distributions(header, rng):
    for batch in batches(rng, gates(rng, header)):
        circuit = lopsided(rng)
        a, b, out = (circuit.add_c_register(name, size) for name, size in [("a", 2), ("b", 2), ("out", WIDTH)])
        for qubit, bit in zip(qubits(rng, 3), [a[0], a[1], b[1]], strict=True):
            circuit.Measure(circuit.qubits[qubit], bit)
        circuit.Reset(*qubits(rng, 1))
        for index, (gate, width) in enumerate(batch):
            condition = {"condition_bits": a.to_list(), "condition_value": int(rng.integers(4))}
            if header != "qelib1":
                # The exporter moves a test past an expression that overwrites its register, so each gets a new one.
                result = circuit.add_c_register(f"result{index}", 2)
                compute(rng, circuit, a, b, result)
                condition = {"condition": pick(rng, conditions(rng, a, result))}
            circuit.add_gate(gate, [circuit.qubits[qubit] for qubit in qubits(rng, width)], **condition)
        for qubit, bit in zip(circuit.qubits, out, strict=True):
            circuit.Measure(qubit, bit)
        text = qasm.circuit_to_qasm_str(circuit, header)
        # The exporter's scratch registers come last, and hold nothing that the circuit defines.
        declared = re.findall(r"creg (\w+)", text)
        own = [circuit.get_c_register(name) for name in declared if not name.startswith("tk_SCRATCH")]
        case = distribution_case(text, ((it, [[bits[i] for i in r] for r in own]) for it, bits in run(circuit)))
        yield case | {"scratch_registers": len(declared) - len(own)}


def conditions(rng, a, b):
    value = int(rng.integers(1, 3))
    compare = [getattr(logic_exp, f"reg_{name}") for name in ("eq", "neq", "lt", "leq", "gt", "geq")]
    on_bits = [a[1], logic_exp.if_not_bit(b[0]), a[0] ^ b[1], a[1] & b[1] | a[0]]
    return [*(test(pick(rng, [a, b, a ^ b]), value) for test in compare), *on_bits]


def compute(rng, circuit, a, b, result):
    words = [a + b, a - b, a * b, a // (b | 1), a**b, a << 1, a >> b, a & b, a | 1, a ^ b, logic_exp.RegNot(a)]
    bits = [logic_exp.BitNot(a[0]), logic_exp.BitEq(a[0], b[1]), a[1] ^ b[0], logic_exp.reg_lt(a, 2)]
    steps = [
        *(partial(circuit.add_clexpr_from_logicexp, word, result.to_list()) for word in words),
        *(partial(circuit.add_clexpr_from_logicexp, bit, [result[1]]) for bit in bits),
        partial(circuit.add_c_setreg, 2, result),
        partial(circuit.add_c_setbits, [True], [result[0]]),
        partial(circuit.add_c_copyreg, a, result),
        partial(circuit.add_c_copybits, [a[1]], [result[0]]),
    ]
    pick(rng, steps)(**pick(rng, [{}, {}, {"condition": a[0]}]))


def run(circuit):
    """pytket has no simulator for dynamic circuits, so this follows its commands, with its matrices, on each branch."""
    start = np.zeros([2] * WIDTH, complex)
    start.flat[0] = 1
    branches = [(start, dict.fromkeys(circuit.bits, 0))]
    for command in circuit:
        branches = [after for branch in branches for after in step(command.op, command.args, *branch)]
    return [(np.vdot(state, state).real, bits) for state, bits in branches]


def step(op, args, state, bits):
    def number(units):
        return sum(bits[unit] << place for place, unit in enumerate(units))

    def stored(units, value):
        return [(state, bits | {unit: int(value) >> place & 1 for place, unit in enumerate(units)})]

    def evaluated(node):
        if isinstance(node, ClExpr):
            return CLASSICAL[node.op.name[3:]](*map(evaluated, node.args))
        if isinstance(node, ClBitVar):
            return bits[args[op.expr.bit_posn[node.index]]]
        return node if isinstance(node, int) else number([args[place] for place in op.expr.reg_posn[node.index]])

    match op.type:
        case OpType.Conditional:
            holds = number(args[: op.width]) == op.value
            return step(op.op, args[op.width :], state, bits) if holds else [(state, bits)]
        case OpType.SetBits:
            return [(state, bits | dict(zip(args, map(int, op.values), strict=True)))]
        case OpType.CopyBits:
            return stored(args[op.n_inputs :], number(args[: op.n_inputs]))
        case OpType.RangePredicate:
            return stored(args[-1:], op.lower <= number(args[:-1]) <= op.upper)
        case OpType.ClExpr:
            return stored([args[place] for place in op.expr.output_posn], evaluated(op.expr.expr))
        case OpType.Measure:
            halves = [applied(np.diag([1 - bit, bit]), args[:1], state) for bit in (0, 1)]
            return [(half, bits | {args[1]: bit}) for bit, half in enumerate(halves) if half.any()]
        case OpType.Reset:
            return [(applied(np.outer([1, 0], row), args, state), bits) for row in np.eye(2)]
    return [(applied(Circuit(len(args)).add_gate(op, range(len(args))).get_unitary(), args, state), bits)]


def applied(matrix, units, state):
    axes, first = [unit.index[0] for unit in units], range(len(units))
    moved = np.moveaxis(state, axes, first)
    return np.moveaxis((matrix @ moved.reshape(len(matrix), -1)).reshape(moved.shape), first, axes)


CLASSICAL = {
    **{name: getattr(operator, name.lower()) for name in ("Add", "Sub", "Mul", "Pow", "Xor", "Eq", "Lt")},
    "And": operator.and_,
    "Or": operator.or_,
    "Not": operator.invert,
    "Div": operator.floordiv,
    "Lsh": operator.lshift,
    "Rsh": operator.rshift,
}

write(**{f"{kind.__name__}_{header}": partial(kind, header) for kind in (states, distributions) for header in LEFT_OUT})
