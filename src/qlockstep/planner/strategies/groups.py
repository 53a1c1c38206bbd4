"""Finds the groups of wires that never interact, and gives each its own circuit."""

from qlockstep.circuit.builder import BlockBuilder
from qlockstep.circuit.model import Block, Gates
from qlockstep.circuit.wires import wires_of
from qlockstep.engines.interface import Task


class _Groups:
    """Disjoint sets of wires. The smaller of two takes the other's name, so that a look-up is one step."""

    def __init__(self, driven: set[int]) -> None:
        self.name_of = {qubit: qubit for qubit in driven}
        self._members = {qubit: [qubit] for qubit in driven}
        # The names of the groups that need a state.
        self.quantum = set(driven)

    def join(self, wires: tuple[int, ...] | list[int]) -> None:
        name_of, members = self.name_of, self._members
        for wire in wires:
            if wire not in name_of:
                name_of[wire], members[wire] = wire, [wire]
            kept, lost = name_of[wires[0]], name_of[wire]
            if kept != lost:
                if len(members[kept]) < len(members[lost]):
                    kept, lost = lost, kept
                name_of.update(dict.fromkeys(members[lost], kept))
                members[kept] += members.pop(lost)
                if lost in self.quantum:
                    self.quantum.remove(lost)
                    self.quantum.add(kept)


def separate_bodies(task: Task) -> list[Block] | None:
    """One body for each group, in the order of their lowest qubits. None as soon as all qubits are seen to be joined.

    A condition joins the clbits that it reads to everything under it. What needs no state goes with the first group.
    """
    groups = _Groups(task.used.driven)
    name_of, quantum = groups.name_of, groups.quantum
    first_wires = []
    for instruction in task.circuit.body:
        if isinstance(instruction, Gates):
            for _, targets, _, controls, open_controls in instruction.gates:
                if controls or open_controls or len(targets) > 1:
                    qubits = targets + controls + open_controls
                    if len(qubits) != 2 or name_of[qubits[0]] != name_of[qubits[1]]:
                        groups.join(qubits)
                        if len(quantum) == 1:
                            return None
        else:
            groups.join(wires := wires_of(instruction))
            first_wires.append(wires[:1])
    if len(quantum) < 2:
        return None

    builders = {name_of[qubit]: BlockBuilder() for qubit in sorted(task.used.driven)}
    first = next(iter(builders.values()))
    builder_of = {wire: builders.get(name, first) for wire, name in name_of.items()}
    others = iter(first_wires)
    for instruction in task.circuit.body:
        if isinstance(instruction, Gates):
            for gate in instruction.gates:
                qubits = gate.targets or gate.controls or gate.open_controls
                (builder_of[qubits[0]] if qubits else first).gates.append(gate)
        else:
            wires = next(others)
            (builder_of[wires[0]] if wires else first).add(instruction)
    return [builder.finish() for builder in builders.values()]
