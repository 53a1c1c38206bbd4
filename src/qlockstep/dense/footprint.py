"""What a block may do to qubits and clbits, on any path through it."""

from dataclasses import dataclass, field

from qlockstep.circuit.model import (
    Block,
    Break,
    Continue,
    For,
    Gates,
    If,
    Measure,
    Prepare,
    Reset,
    Store,
    Switch,
    While,
)


@dataclass(slots=True)
class Footprint:
    """`driven` are the qubits of gates and preparations, the only ones that can leave 0."""

    driven: set[int] = field(default_factory=set)
    reset: set[int] = field(default_factory=set)
    measurements: list[Measure] = field(default_factory=list)
    stored: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    gates: int = 0
    resets: int = 0
    has_while: bool = False
    has_break: bool = False
    has_continue: bool = False

    @property
    def written(self) -> set[int]:
        return self.stored | {measure.clbit for measure in self.measurements}


def footprint(block: Block) -> Footprint:
    found = Footprint()
    blocks = [block]
    while blocks:
        for instruction in blocks.pop():
            match instruction:
                case Measure():
                    found.measurements.append(instruction)
                case Gates():
                    found.driven.update(instruction.qubits)
                    found.gates += len(instruction.gates)
                case Prepare():
                    found.driven.update(instruction.qubits)
                case Reset():
                    found.resets += 1
                    found.reset.add(instruction.qubit)
                case Store():
                    found.stored.update(instruction.clbits)
                    found.read.update(instruction.value.clbits)
                case If():
                    found.read.update(instruction.condition.clbits)
                    blocks += instruction.then, instruction.otherwise
                case Switch():
                    found.read.update(instruction.value.clbits)
                    blocks += {id(case): case for case in (*instruction.cases.values(), instruction.default)}.values()
                case While():
                    found.read.update(instruction.condition.clbits)
                    found.has_while = True
                    blocks.append(instruction.body)
                case For():
                    blocks += {id(body): body for body in instruction.iterations}.values()
                case Break():
                    found.has_break = True
                case Continue():
                    found.has_continue = True
    return found
