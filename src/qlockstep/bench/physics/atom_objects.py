"""Saves an object of Bloqade or Braket with its own SDK, so that objects and files have one reader."""

from itertools import pairwise
from typing import Any

from qlockstep.bench.physics.waveforms import MOST_PIECES

_INCOMPLETE = "it is not a whole program. Give a builder or a routine that has atoms and a waveform"


def saved_form(program: Any) -> str:
    """Raises ValueError with the cause."""
    if hasattr(program, "to_ir") or hasattr(program, "braketSchemaHeader"):
        return str((program.to_ir() if hasattr(program, "to_ir") else program).json())
    from bloqade.analog.serialize import Serializer, dumps

    return str(dumps(program if isinstance(program, Serializer.types) else _compiled(program)))


def _compiled(program: Any) -> Any:
    """Bloqade saves no builder, but only what it compiles for its emulator."""
    from bloqade.analog.compiler.analysis.common import ScanVariables
    from bloqade.analog.compiler.passes import emulator

    try:
        routine = program if hasattr(program, "circuit") else program.parse()
    except (AttributeError, ValueError):
        raise ValueError(_INCOMPLETE) from None
    if type(routine.circuit.register).__name__ == "ParallelRegister":
        raise ValueError("it is parallelized for a device. Leave out parallelize")
    values, *others = routine.params.batch_params or [{}]
    if others:
        raise ValueError(f"it is a batch of {len(others) + 1} programs. Give each on its own, made with assign")
    _, circuit = emulator.assign(routine.params.static_params | values, emulator.flatten(routine.circuit))
    found = ScanVariables().scan(circuit)
    if free := sorted(found.scalar_vars | found.vector_vars):
        raise ValueError(f"it has parameters with no value ({', '.join(free)}). Set them with assign")
    return emulator.generate_emulator_ir(_without_functions(circuit), 0.0, "interpret", False)


def _without_functions(circuit: Any) -> Any:
    """A sampled function becomes its pieces. Bloqade's own pass for this takes a minute for 1,000 of them."""
    from bloqade.analog.ir.control import waveform
    from bloqade.analog.ir.visitor import BloqadeIRTransformer

    class Sampler(BloqadeIRTransformer):  # type: ignore[misc]
        def visit_waveform_Sample(self, node: Any) -> Any:
            if not 0 < node.duration() <= MOST_PIECES * node.dt():
                raise ValueError(f"a sampled function must have from 1 to {MOST_PIECES:,} pieces. Choose another dt")
            spans, is_linear = pairwise(zip(*node.samples(), strict=True)), node.interpolation == "linear"
            ramps = [(old, new if is_linear else old, stop - start) for (start, old), (stop, new) in spans]
            return waveform.Append([waveform.Linear(*ramp) for ramp in ramps])

        def visit_waveform_PythonFn(self, node: Any) -> None:
            raise ValueError("it has a Python function as a waveform. Add .sample(dt) to it")

        def visit_waveform_AlignedWaveform(self, node: Any) -> None:
            raise ValueError("it has an aligned waveform. Pad it with constants instead")

    return Sampler().visit(circuit)
