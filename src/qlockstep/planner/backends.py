"""Places each region on the CPU or the GPU: by memory first, and then by calibrated seconds."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from qlockstep.errors import GpuError, NoGpuError, NotEnoughMemoryError
from qlockstep.hardware import find_gpu, gpu_is_started, has_cuda_extra
from qlockstep.planner import budget
from qlockstep.planner.calibration import Calibration
from qlockstep.planner.regions import RegionRun
from qlockstep.planner.request import Request
from qlockstep.planner.sizes import format_bytes, format_seconds

# Far more than any GPU has. A region past this is refused without starting one to ask.
_MAX_DEVICE_BYTES = 1 << 44


class Placement(NamedTuple):
    """`reason` says why the other backend lost."""

    backend: str
    seconds: float
    reason: str


class Placements(NamedTuple):
    """`start_seconds` go into starting the GPU. `calibrated` holds for every backend that was weighed."""

    regions: list[Placement]
    start_seconds: float
    calibrated: bool


class _Device:
    def __init__(self) -> None:
        self._gpu = find_gpu()
        self.name = self._gpu.name

    @cached_property
    def free_bytes(self) -> int:
        """Asking the driver takes longer than a small circuit, so it waits until a region wants the GPU."""
        return self._gpu.free_memory()

    def shortfall(self, region: RegionRun) -> str | None:
        """Why the region cannot run here, if it cannot."""
        try:
            free_bytes = self.free_bytes
        except GpuError as error:
            return str(error)
        if (needed := region.device_bytes()) <= free_bytes:
            return None
        return f"it needs {format_bytes(needed)} on the GPU, but {self.name} has {format_bytes(free_bytes)} free"


def place(regions: Sequence[RegionRun], request: Request, calibration: Calibration) -> Placements:
    """Raises if a region fits nowhere that the request allows."""
    room = budget.host_budget(request, max((region.data_bytes for region in regions), default=0))
    if request.backend == "cuda":
        return _all_on_gpu(regions, room, calibration)

    too_large = [region for region in regions if region.host_bytes("cpu") > room]
    for region in too_large:
        if request.backend == "cpu" or not _may_fit_gpu(region, room):
            raise region.refusal("cpu", int(room))
    if request.backend == "cpu":
        return _all_on_cpu(regions, calibration, "the cpu backend is asked for")

    start_seconds = 0.0 if gpu_is_started() else calibration.gpu.start_seconds
    if start_seconds and not too_large:
        # Looking for a GPU is most of its start, so these go by the calibration alone.
        on_cpu = _all_on_cpu(regions, calibration, "the CPU finishes before a GPU could start")
        if sum(placement.seconds for placement in on_cpu.regions) <= start_seconds:
            return on_cpu
        saved = sum(
            max(placement.seconds - region.seconds("cuda", calibration), 0.0)
            for region, placement in zip(regions, on_cpu.regions, strict=True)
            if not region.is_fragment
        )
        if saved <= start_seconds and has_cuda_extra():
            reason = f"a GPU would save {format_seconds(saved)}, and takes {format_seconds(start_seconds)} to start"
            return _all_on_cpu(regions, calibration, reason)
    try:
        device = _Device()
    except NoGpuError as error:
        if too_large:
            raise too_large[0].refusal("cpu", int(room)) from None
        return _all_on_cpu(regions, calibration, str(error))

    calibration = calibration.with_gpu(device.name)
    for region in too_large:
        if shortfall := device.shortfall(region):
            refusal = region.refusal("cpu", int(room))
            raise NotEnoughMemoryError(f"{refusal} The GPU is no way out: {shortfall}.", refusal.needed, int(room))
    placements = [_faster(region, room, device, calibration) for region in regions]
    uses_gpu = any(placement.backend == "cuda" for placement in placements)
    return Placements(placements, start_seconds * uses_gpu, calibration.is_measured and calibration.gpu.is_measured)


def _may_fit_gpu(region: RegionRun, room: float) -> bool:
    return not region.is_fragment and region.host_bytes("cuda") <= room and region.device_bytes() < _MAX_DEVICE_BYTES


def _all_on_cpu(regions: Sequence[RegionRun], calibration: Calibration, reason: str) -> Placements:
    reason = f"cuda: {reason}"
    placements = [Placement("cpu", region.seconds("cpu", calibration), reason) for region in regions]
    return Placements(placements, 0.0, calibration.is_measured)


def _all_on_gpu(regions: Sequence[RegionRun], room: float, calibration: Calibration) -> Placements:
    start_seconds = 0.0 if gpu_is_started() else calibration.gpu.start_seconds
    device = _Device()
    calibration = calibration.with_gpu(device.name)
    for region in regions:
        if shortfall := device.shortfall(region):
            message = (
                f"A region of {len(region.qubits):,} qubits cannot run on the cuda backend: {shortfall}. "
                "Use single precision or fewer qubits, free the GPU's memory, or choose the backend 'auto'."
            )
            raise NotEnoughMemoryError(message, region.device_bytes(), device.free_bytes)
        if region.host_bytes("cuda") > room:
            raise region.refusal("cuda", int(room))
    reason = "cpu: the cuda backend is asked for"
    placements = [
        Placement(
            "cuda", region.seconds("cuda", calibration), reason + ", so fragments run there too" * region.is_fragment
        )
        for region in regions
    ]
    return Placements(placements, start_seconds, calibration.is_measured and calibration.gpu.is_measured)


def _faster(region: RegionRun, room: float, device: _Device, calibration: Calibration) -> Placement:
    on_cpu, on_gpu = region.seconds("cpu", calibration), region.seconds("cuda", calibration)
    if region.is_fragment:
        return Placement("cpu", on_cpu, "cuda: the fragments of a cut stay on the CPU")
    if (needed := region.host_bytes("cpu")) > room:
        reason = f"cpu: it needs {format_bytes(needed)} on the host, and may use {format_bytes(int(room))}"
        return Placement("cuda", on_gpu, reason)
    if on_gpu >= on_cpu:
        return Placement("cpu", on_cpu, f"cuda: {format_seconds(on_gpu)} against {format_seconds(on_cpu)}")
    if shortfall := device.shortfall(region):
        return Placement("cpu", on_cpu, f"cuda: {shortfall}")
    return Placement("cuda", on_gpu, f"cpu: {format_seconds(on_cpu)} against {format_seconds(on_gpu)}")
