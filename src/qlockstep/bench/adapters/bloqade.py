"""Bloqade's Python emulator."""

from typing import Any

from qlockstep.bench.adapters.base import Adapter
from qlockstep.bench.job import Job
from qlockstep.bench.physics.programs import Piece, atom_program
from qlockstep.bench.records import QuantumResult


class BloqadeAdapter(Adapter):
    provider = "bloqade"
    sdk = "bloqade"
    kinds = ("atoms",)

    def __init__(self, python: str | None = None) -> None:
        self.python = python

    def load(self) -> None:
        import bloqade.analog  # noqa: F401

    def settings(self, job: Job) -> list[dict[str, Any]]:
        return [{"interaction_picture": own} for own in (False, True)]

    def convert(self, job: Job) -> Any:
        from bloqade.analog import start

        program = atom_program(job.circuit)
        built = start.add_position(list(program.positions))
        for kind in ("amplitude", "phase", "detuning"):
            for weights, pieces in getattr(program, kind):
                # A field of zeros would only cost time.
                if any(weights) and any(any(piece.coefficients) for piece in pieces):
                    target = getattr(built.rydberg if kind == "detuning" else built.rydberg.rabi, kind)
                    target = target.uniform if set(weights) == {1} else target.scale(list(weights))
                    built = target.apply(_waveform(pieces))
        if not hasattr(built, "bloqade"):
            built = built.rydberg.detuning.uniform.constant(0, program.stops[-1])
        # By default it interprets each waveform in decimal numbers at every step.
        (emulation,) = built.bloqade.python().hamiltonian(waveform_runtime="python")
        end = emulation.hamiltonian.emulator_ir.duration
        # Unless it stops at each corner, the solver can step over a whole pulse that follows a pause.
        times = [*(stop for stop in program.stops if stop < end - 1e-9), end]

        def execute() -> Any:
            for state in emulation.evolve(times=times, **job.settings):
                amplitudes = state.data
            return amplitudes

        return execute

    def read(self, output: Any, job: Job) -> QuantumResult:
        # In the state, unlike in Bloqade's counts, atom 0 is the lowest bit and 1 is the Rydberg level.
        chances = (abs(output) ** 2).tolist()
        return QuantumResult(probabilities={f"{index:0{job.width}b}": own for index, own in enumerate(chances)})


def _waveform(pieces: tuple[Piece, ...]) -> Any:
    from bloqade.analog.ir.control import waveform

    parts = [waveform.Poly(list(terms), round(stop - start, 10)) for start, stop, terms in pieces]
    return waveform.Append(parts) if len(parts) > 1 else parts[0]
