"""Which backends meet on each workload of `qlockstep bench run`."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from qlockstep.bench import environments
from qlockstep.bench.agenda import Round
from qlockstep.bench.errors import BenchError, RunError
from qlockstep.bench.families import GROUPS
from qlockstep.bench.job import KINDS
from qlockstep.bench.records import ExecutionOptions
from qlockstep.bench.registry import Backend, backend_named, known_backends
from qlockstep.bench.workloads import Workload

# These take minutes on ordinary circuits.
_SLOW = ("braket_dm", "aer_mps", "quimb")
_WITHOUT_STATES = ("stim", "clifft")
_FOR_CHAINS = ("qlockstep_cpu", "aer_mps")
_WIDEST_QUICK_STATE = 24
_WIDEST_TOURED_PATTERN = 8


def named_rounds(workloads: Sequence[Workload], requests: Sequence[ExecutionOptions], names: list[str]) -> list[Round]:
    known = known_backends()
    backends = [backend_named(known, name) for name in dict.fromkeys(names)]
    return [Round(workload, backends, request) for request, workload in product(requests, workloads)]


def default_rounds(workloads: Sequence[Workload], requests: Sequence[ExecutionOptions], is_tour: bool) -> list[Round]:
    """With the simulators that are installed. A tour goes on past the workloads that have none."""
    known = known_backends()
    usable = [own for own in known.values() if not (own.spec.synthetic or own.spec.simulation) and _is_installed(own)]
    rounds, left_out = list[Round](), list[str]()
    for request, workload in product(requests, workloads):
        backends, info = [own for own in usable if _suits(own, workload, request)], workload.info
        if not backends:
            left_out.append(info.name)
            continue
        if is_tour and info.name in GROUPS["standard"] and info.width <= _WIDEST_TOURED_PATTERN:
            backends.append(known["mbqc"])
        rounds += _by_precision(Round(workload, backends, request))
    if left_out:
        message = f"No simulator for {', '.join(dict.fromkeys(left_out))} is installed: see `qlockstep bench backends`."
        if not is_tour:
            raise BenchError(message)
        warnings.warn(message, stacklevel=2)
    return rounds


def _by_precision(whole: Round) -> Iterator[Round]:
    """Rivals that keep to single precision get a contest of their own, so that they too have a like baseline."""
    ours = [own for own in whole.backends if own.spec.provider == "qlockstep" and "single" in own.adapter.precisions]
    single = [own for own in whole.backends if own.adapter.precisions[0] == "single"]
    if whole.request.precision or not (ours and single and KINDS[whole.workload.info.kind].has_precision):
        yield whole
        return
    yield replace(whole, backends=[own for own in whole.backends if own not in single])
    yield Round(whole.workload, ours + single, replace(whole.request, precision="single"))


def _suits(backend: Backend, workload: Workload, request: ExecutionOptions) -> bool:
    name, kind = backend.spec.name, workload.info.kind
    if workload.entangles_little and workload.info.width > _WIDEST_QUICK_STATE:
        return name in _FOR_CHAINS
    if name in _SLOW or (name in _WITHOUT_STATES and kind == "gates" and not workload.shots(request.shots)):
        return False
    return kind in backend.adapter.kinds


def _is_installed(backend: Backend) -> bool:
    try:
        environments.interpreter(backend.adapter)
        if backend.spec.device == "GPU":
            backend.adapter.find_gpu()
    except (RunError, NotImplementedError):
        return False
    return True
