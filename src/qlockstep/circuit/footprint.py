"""What a block may do to qubits and clbits, on any path through it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import assert_never

from qlockstep.circuit import model, record
from qlockstep.circuit.gates import GateKind
from qlockstep.circuit.model import Block, Measure
from qlockstep.circuit.saves import Save


@dataclass(slots=True)
class Footprint:
    """`driven` are the only qubits that can leave 0. `kinds` are the classes of the instructions.

    A loop's body counts once. `channels` are among the `gates`. `results` are those that go to the record.
    The qubits of `saves` count as driven. `widest_evolution` is a number of targets.
    """

    kinds: set[type] = field(default_factory=set)
    driven: set[int] = field(default_factory=set)
    reset: set[int] = field(default_factory=set)
    measurements: list[Measure] = field(default_factory=list)
    stored: set[int] = field(default_factory=set)
    read: set[int] = field(default_factory=set)
    gates: int = 0
    channels: int = 0
    resets: int = 0
    results: int = 0
    saves: tuple[Save, ...] = ()
    widest_evolution: int = 0

    @property
    def has_while(self) -> bool:
        return model.While in self.kinds

    @property
    def is_noisy(self) -> bool:
        """Apart from the noise of Stim's language."""
        return self.channels > 0 or model.NoisyMeasure in self.kinds or model.Misread in self.kinds

    @property
    def written(self) -> set[int]:
        return self.stored | {measure.clbit for measure in self.measurements}


def footprint(block: Block) -> Footprint:
    found = Footprint()
    blocks = [block]
    while blocks:
        block = blocks.pop()
        found.kinds.update(map(type, block))
        for instruction in block:
            match instruction:
                case model.NoisyMeasure():
                    found.measurements.append(instruction)
                    found.driven.add(instruction.qubit)
                case Measure():
                    found.measurements.append(instruction)
                case model.Gates():
                    found.driven.update(instruction.qubits)
                    found.gates += len(instruction.gates)
                    found.channels += instruction.channels
                    if GateKind.EVOLUTION in instruction.kinds:
                        widths = (len(gate.targets) for gate in instruction.gates if gate.kind == GateKind.EVOLUTION)
                        found.widest_evolution = max(found.widest_evolution, *widths)
                case model.Misread():
                    found.stored.update(instruction.clbits)
                    found.read.update(instruction.clbits)
                case model.Prepare() | model.PrepareMixed() | model.Restart():
                    found.driven.update(instruction.qubits)
                case Save():
                    found.saves += (instruction,)
                    found.driven.update(instruction.qubits)
                    found.read.update(instruction.clbits)
                case model.Reset():
                    found.resets += 1
                    found.reset.add(instruction.qubit)
                case model.Store():
                    found.stored.update(instruction.clbits)
                    found.read.update(instruction.value.clbits)
                case model.If():
                    found.read.update(instruction.condition.clbits)
                    blocks += instruction.blocks
                case model.Switch():
                    found.read.update(instruction.value.clbits)
                    blocks += instruction.blocks
                case model.While():
                    found.read.update(instruction.condition.clbits)
                    blocks.append(instruction.body)
                case model.For():
                    blocks += {id(body): body for body in instruction.iterations}.values()
                case model.Break() | model.Continue() | record.Detector():
                    pass
                case record.CliffordLayer() | record.PauliChannel() | record.HeraldedChannel():
                    found.driven.update(instruction.qubits)
                    found.gates += len(instruction.qubits)
                    found.results += len(instruction.qubits) * isinstance(instruction, record.HeraldedChannel)
                case record.PauliRotations() | record.MeasurePaulis() | record.ResetPaulis():
                    found.driven.update(_qubits_of(instruction.products))
                    found.gates += len(instruction.products)
                    found.results += len(instruction.products) * isinstance(instruction, record.MeasurePaulis)
                case record.Feedback() | record.CorrelatedError() | record.ObservablePart():
                    found.driven.update(_qubits_of([instruction.product]))
                case record.Repeat():
                    blocks.append(instruction.body)
                case _:
                    assert_never(instruction)
    return found


def _qubits_of(products: Iterable[record.PauliProduct]) -> Iterable[int]:
    return (qubit for product in products for qubit, _ in product.factors)
