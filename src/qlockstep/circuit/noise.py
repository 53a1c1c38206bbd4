"""Exact rewrites of a noisy block."""

from collections.abc import Set

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.footprint import footprint
from qlockstep.circuit.gates import GateKind, channel_gate, channel_in
from qlockstep.circuit.model import Block, Gates, Instruction, Measure, Misread, NoisyMeasure, Reset
from qlockstep.circuit.rewrites import final_measurements, replaced


def drop_idle_noise(body: Block) -> Block:
    """Removes resets, and channels that keep 0, from qubits that nothing has driven yet.

    A circuit that is scheduled for a device has such noise on all the qubits that it does not use.
    """
    driven: set[int] = set()
    out = BlockBuilder()
    for instruction in body:
        if isinstance(instruction, Gates) and not driven >= instruction.qubits:
            for gate in instruction.gates:
                kind, targets, _, controls, open_controls = gate
                if kind != GateKind.CHANNEL or not (driven.isdisjoint(targets) and channel_in(gate).keeps_zero):
                    driven.update(targets, controls, open_controls)
                    out.gates.append(gate)
        elif (
            isinstance(instruction, NoisyMeasure) and instruction.qubit not in driven and instruction.channel.keeps_zero
        ):
            out.add(Measure(instruction.qubit, instruction.clbit))
        elif not isinstance(instruction, Reset) or instruction.qubit in driven:
            if not isinstance(instruction, Gates | Misread):
                driven |= footprint((instruction,)).driven
            out.add(instruction)
    return out.finish()


def drop_unseen_noise(body: Block) -> Block:
    """Removes the noise of the final measurements, which only counts can show."""
    final, out = final_measurements(body), BlockBuilder()
    for index, instruction in enumerate(body):
        if index not in final:
            out.add(instruction)
        elif isinstance(instruction, Measure):
            out.add(Measure(instruction.qubit, instruction.clbit))
    return out.finish()


def drop_after_final_measurements(body: Block, idle: Set[int]) -> Block:
    """Removes the gates with these ids where they alone keep a measurement from being final.

    A schedule pads a measured qubit with a delay, whose noise must not turn the measurement into a collapse.
    """
    if not idle:
        return body
    bare = tuple(
        Gates([it for it in own.gates if id(it) not in idle]) if isinstance(own, Gates) else own for own in body
    )
    final = ((bare[index], index) for index in sorted(final_measurements(bare)))
    ends = {measure.qubit: index for measure, index in final if isinstance(measure, Measure)}
    out = BlockBuilder()
    for index, instruction in enumerate(body):
        if isinstance(instruction, Gates):
            out.gates += (
                it
                for it in instruction.gates
                if id(it) not in idle or index < ends.get(min(it.targets, default=-1), len(body))
            )
        else:
            out.add(instruction)
    return out.finish()


def with_plain_measurements(block: Block) -> Block:
    """Puts the channel of each measurement before it, as a gate."""

    def plain(instruction: Instruction) -> Block:
        if not isinstance(instruction, NoisyMeasure):
            return (instruction,)
        channel = channel_gate(instruction.channel, (instruction.qubit,))
        return Gates([channel]), Measure(instruction.qubit, instruction.clbit)

    return replaced(block, plain)
