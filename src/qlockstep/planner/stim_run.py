"""`run` and `plan` for a Stim circuit, which is always one region on the frames engine. Importing this loads Stim."""

from collections.abc import Callable

from qlockstep.circuit.stabilizer import StabilizerCircuit
from qlockstep.errors import RequestError
from qlockstep.hardware import simd_level
from qlockstep.planner import budget
from qlockstep.planner.calibration import current_calibration
from qlockstep.planner.frames_region import FramesRegion
from qlockstep.planner.plan import Plan
from qlockstep.planner.planned_run import Outputs, described
from qlockstep.planner.request import Request
from qlockstep.planner.site import Site


class StimRun:
    def __init__(self, circuit: StabilizerCircuit, request: Request, site: Site) -> None:
        if request.engine == "dense":
            raise RequestError("A Stim circuit runs on the frames engine only. Choose the engine 'auto' or 'frames'.")
        simd = simd_level()
        self.num_qubits = circuit.original.num_qubits
        self._key = request.generator_key
        self._region = FramesRegion.of_stim(circuit, request)
        (placement,), start_seconds, calibrated = site.place([self._region], request, current_calibration(simd))
        region = described(self._region, placement, ("dense: it does not run Stim circuits",))
        self.plan = Plan(
            strategy="direct",
            regions=(region,),
            precision=request.precision,
            simd=simd,
            threads=request.threads,
            memory_bytes=region.memory_bytes,
            seconds=start_seconds + region.seconds,
            calibrated=calibrated,
            reasons=(),
        )

    def execute(self, progress: Callable[[float], None] | None) -> Outputs:
        try:
            return Outputs(self._region.execute(self.plan.regions[0].backend, self._key, progress).counts, None, None)
        except MemoryError:
            raise budget.allocation_failure(self.plan.memory_bytes) from None
