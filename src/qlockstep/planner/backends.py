"""Chooses the CPU or the GPU for each region: by memory first, and then by calibrated seconds."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from qlockstep._sizes import SMALL_BYTES, format_bytes, format_seconds
from qlockstep._warnings import warn
from qlockstep.engines.interface import Job, Offer
from qlockstep.engines.rates import Calibration
from qlockstep.errors import GpuError, NoGpuError, NotEnoughMemoryError, RequestError
from qlockstep.planner.machine import Machine
from qlockstep.planner.regions import RegionJob
from qlockstep.planner.request import Request

# Far more than any GPU has. A region past this is refused without starting one to ask.
_MAX_DEVICE_BYTES = 1 << 44


class Verdict(NamedTuple):
    """`reason` says why the other backend lost."""

    backend: str
    seconds: float
    reason: str


class Verdicts(NamedTuple):
    """`start_seconds` go into starting the GPU. `calibrated` holds for every backend that was weighed."""

    regions: list[Verdict]
    start_seconds: float
    calibrated: bool


class _Device:
    def __init__(self, machine: Machine) -> None:
        gpus = machine.find_gpus()
        self._gpu = gpus[0]
        self.calibration = machine.calibration.with_gpus(self._gpu.name, len(gpus))
        self.is_calibrated = self.calibration.is_measured and self.calibration.gpu.is_measured

    @cached_property
    def free_bytes(self) -> int:
        """Asking the driver takes longer than a small circuit, so it waits until a region wants the GPU."""
        return self._gpu.free_memory()

    def shortfall(self, job: Job) -> str | None:
        """Why the job cannot run here, if it cannot."""
        try:
            free_bytes = self.free_bytes
        except GpuError as error:
            return str(error)
        if (needed := job.device_bytes()) <= free_bytes:
            return None
        return f"it needs {format_bytes(needed)} on the GPU, but {self._gpu.name} has {format_bytes(free_bytes)} free"


class CallByCall:
    """For many calls of one sampler. Small ones start the GPU too, once it would have saved what its start takes."""

    def __init__(self) -> None:
        self._missed_seconds = 0.0
        self._has_gpu = True

    def prefers_gpu(self, seconds: Callable[[str, Calibration], float], machine: Machine) -> bool:
        if not self._has_gpu:
            return False
        if not machine.gpu_is_started():
            self._missed_seconds += _saving(seconds, machine.calibration)
            if self._missed_seconds <= machine.calibration.gpu.start_seconds:
                return False
        try:
            return _saving(seconds, _Device(machine).calibration) > 0
        except NoGpuError:
            self._has_gpu = False
            return False


def host_budget(request: Request, machine: Machine, data_bytes: int) -> float:
    """The bytes that a job may use, if its states and answers take `data_bytes`."""
    return request.memory_limit or (machine.free_memory() if data_bytes > SMALL_BYTES else math.inf)


def choose_backends(regions: Sequence[RegionJob], request: Request, machine: Machine) -> Verdicts:
    room, calibration = _room(regions, request, machine), machine.calibration
    if request.backend == "cuda":
        return _all_on_gpu(regions, request, room, machine)

    too_large = [region for region in regions if region.job.host_bytes("cpu") > room] if room < math.inf else []
    for region in too_large:
        if request.backend == "cpu" or not _may_fit_gpu(region, room):
            raise region.shortage("cpu", int(room))
    if request.backend == "cpu":
        return _all_on_cpu(regions, calibration, "the cpu backend is asked for")

    start_seconds = _start_seconds(machine)
    if start_seconds and not too_large:
        # Looking for a GPU is most of its start, so these go by the calibration alone.
        on_cpu = _all_on_cpu(regions, calibration, "the CPU finishes before a GPU could start")
        if sum([verdict.seconds for verdict in on_cpu.regions]) <= start_seconds:
            return on_cpu
        saved = sum(_saving(region.job.seconds, calibration) for region in regions if not _held_to_cpu(region))
        if saved <= start_seconds and machine.has_cuda_extra():
            reason = f"a GPU would save {format_seconds(saved)}, and takes {format_seconds(start_seconds)} to start"
            return _all_on_cpu(regions, calibration, reason)
    try:
        device = _Device(machine)
    except NoGpuError as error:
        if too_large:
            raise too_large[0].shortage("cpu", int(room)) from None
        return _all_on_cpu(regions, calibration, str(error))

    for region in too_large:
        if shortfall := device.shortfall(region.job):
            shortage = region.shortage("cpu", int(room))
            raise NotEnoughMemoryError(f"{shortage} The GPU is no way out: {shortfall}.", shortage.needed, int(room))
    verdicts = [_faster(region, room, device) for region in regions]
    return Verdicts(verdicts, start_seconds * any(it.backend == "cuda" for it in verdicts), device.is_calibrated)


def predict_backends(regions: Sequence[RegionJob], request: Request, machine: Machine) -> Verdicts:
    """For ranks on other hosts than this one, so only a memory_limit can refuse the job, and no GPU is looked for."""
    backend, other = ("cuda", "cpu") if request.backend == "cuda" else ("cpu", "cuda")
    reason, calibration, verdicts = f"{other}: this is a prediction for the {backend} backend", machine.calibration, []
    for region in regions:
        if backend == "cuda" and region.job.memory("cuda") is None:
            verdicts.append(_without_cuda_path(region, request, request.memory_limit or math.inf, calibration))
            continue
        if request.memory_limit is not None and region.job.host_bytes(backend) > request.memory_limit:
            raise region.shortage(backend, request.memory_limit)
        verdicts.append(Verdict(backend, region.job.seconds(backend, calibration), reason))
    return Verdicts(verdicts, 0.0, calibration.is_measured and (backend == "cpu" or calibration.gpu.is_measured))


def _room(regions: Sequence[RegionJob], request: Request, machine: Machine) -> float:
    if machine.share_of_memory:
        share = machine.share_of_memory(max((region.job.host_bytes("cpu") for region in regions), default=0))
        return request.memory_limit or share
    return host_budget(request, machine, max([region.job.data_bytes() for region in regions], default=0))


def _start_seconds(machine: Machine) -> float:
    return 0.0 if machine.gpu_is_started() else machine.calibration.gpu.start_seconds


def _saving(seconds: Callable[[str, Calibration], float], calibration: Calibration) -> float:
    return max(seconds("cpu", calibration) - seconds("cuda", calibration), 0.0)


def _held_to_cpu(region: RegionJob) -> str | None:
    if region.job.memory("cuda") is None:
        return f"the {region.engine} engine runs this on the CPU only"
    return "the fragments of a cut stay on the CPU" if region.links else None


def _may_fit_gpu(region: RegionJob, room: float) -> bool:
    job = region.job
    return not _held_to_cpu(region) and job.host_bytes("cuda") <= room and job.device_bytes() < _MAX_DEVICE_BYTES


def _without_cuda_path(region: RegionJob, request: Request, room: float, calibration: Calibration) -> Verdict:
    """The backend never changes the engine, and a release that adds an engine must not refuse what ran before."""
    others = [name for name, it in region.answers.items() if isinstance(it, Offer) and name != region.engine]
    way_out = "Choose the backend 'auto'" + (f", or the engine {others[0]!r}." if others else ".")
    message = f"The cuda backend is asked for, but {_held_to_cpu(region)}. {way_out}"
    if request.engine != "auto":
        raise RequestError(message)
    if region.job.host_bytes("cpu") > room:
        raise region.shortage("cpu", int(room))
    warn(message)
    return Verdict("cpu", region.job.seconds("cpu", calibration), f"cuda: {_held_to_cpu(region)}")


def _all_on_cpu(regions: Sequence[RegionJob], calibration: Calibration, reason: str) -> Verdicts:
    reason = f"cuda: {reason}"
    verdicts = [Verdict("cpu", region.job.seconds("cpu", calibration), reason) for region in regions]
    return Verdicts(verdicts, 0.0, calibration.is_measured)


def _all_on_gpu(regions: Sequence[RegionJob], request: Request, room: float, machine: Machine) -> Verdicts:
    on_cpu = {
        index: _without_cuda_path(region, request, room, machine.calibration)
        for index, region in enumerate(regions)
        if region.job.memory("cuda") is None
    }
    start_seconds, device = _start_seconds(machine), _Device(machine)
    for index, region in enumerate(regions):
        if index in on_cpu:
            continue
        if shortfall := device.shortfall(region.job):
            message = (
                f"A region of {len(region.qubits):,} qubits cannot run on the cuda backend: {shortfall}. "
                "Use single precision or fewer qubits, free the GPU's memory, or choose the backend 'auto'."
            )
            raise NotEnoughMemoryError(message, region.job.device_bytes(), device.free_bytes)
        if region.job.host_bytes("cuda") > room:
            raise region.shortage("cuda", int(room))
    reasons = "cpu: the cuda backend is asked for", "cpu: the cuda backend is asked for, so fragments run there too"
    verdicts = [
        on_cpu.get(index) or Verdict("cuda", it.job.seconds("cuda", device.calibration), reasons[it.links > 0])
        for index, it in enumerate(regions)
    ]
    return Verdicts(verdicts, start_seconds, device.is_calibrated)


def _faster(region: RegionJob, room: float, device: _Device) -> Verdict:
    job = region.job
    on_cpu = job.seconds("cpu", device.calibration)
    if reason := _held_to_cpu(region):
        return Verdict("cpu", on_cpu, f"cuda: {reason}")
    on_gpu = job.seconds("cuda", device.calibration)
    if (needed := job.host_bytes("cpu")) > room:
        reason = f"cpu: it needs {format_bytes(needed)} on the host, and may use {format_bytes(int(room))}"
        return Verdict("cuda", on_gpu, reason)
    if on_gpu >= on_cpu:
        return Verdict("cpu", on_cpu, f"cuda: {format_seconds(on_gpu)} against {format_seconds(on_cpu)}")
    if shortfall := device.shortfall(job):
        return Verdict("cpu", on_cpu, f"cuda: {shortfall}")
    return Verdict("cuda", on_gpu, f"cpu: {format_seconds(on_cpu)} against {format_seconds(on_gpu)}")
