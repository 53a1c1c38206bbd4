"""The backends that the bench knows by name: those shipped, those of entry points, and those registered."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path

import cloudpickle

from qlockstep.bench.adapters.aer import AerAdapter, AerMpsAdapter
from qlockstep.bench.adapters.base import Adapter, as_adapter
from qlockstep.bench.adapters.bloqade import BloqadeAdapter
from qlockstep.bench.adapters.braket import BraketAdapter
from qlockstep.bench.adapters.clifft import ClifftAdapter
from qlockstep.bench.adapters.cudaq import CudaqAdapter
from qlockstep.bench.adapters.lightning import PennyLaneLightningAdapter
from qlockstep.bench.adapters.mbqc import MBQCAdapter
from qlockstep.bench.adapters.pymatching import PyMatchingAdapter
from qlockstep.bench.adapters.qlockstep import QlockstepAdapter
from qlockstep.bench.adapters.qrack import QrackAdapter
from qlockstep.bench.adapters.qsim import QsimAdapter
from qlockstep.bench.adapters.quimb import QuimbAdapter
from qlockstep.bench.adapters.qulacs import QulacsAdapter
from qlockstep.bench.adapters.stim import StimAdapter
from qlockstep.bench.adapters.strawberry_fields import StrawberryFieldsAdapter
from qlockstep.bench.adapters.stubs import StubGateAdapter, StubMBQCAdapter
from qlockstep.bench.adapters.walrus import WalrusAdapter
from qlockstep.bench.errors import BenchError, checked_text
from qlockstep.bench.records import CUDAQ_TARGETS, BackendSpec

ENTRY_POINTS = "qlockstep.bench.adapters"
_PROVIDERS: dict[str, Callable[..., Adapter]] = {
    "cudaq": CudaqAdapter,
    "strawberry_fields": StrawberryFieldsAdapter,
    "thewalrus": WalrusAdapter,
    "bloqade": BloqadeAdapter,
}


@dataclass(frozen=True)
class Backend:
    """`lent` says where another interpreter finds the module of a user's adapter."""

    spec: BackendSpec
    adapter: Adapter
    pickled: bytes
    lent: dict[str, str]


def make_backend(given: object, name: str | None = None) -> Backend:
    if isinstance(given, BackendSpec):
        if given.provider not in _PROVIDERS:
            raise BenchError(f"No adapter is made from a BackendSpec of {given.provider!r}. Register an adapter.")
        name, given = name or given.name, _PROVIDERS[given.provider](**given.options)
    adapter = as_adapter(given)
    name = checked_text("name", getattr(given, "name", type(given).__name__) if name is None else name)
    if not name.strip():
        raise BenchError("A backend's name cannot be empty.")
    # Only a shipped adapter's attributes are known to be settings: a user's may hold a key to some service.
    own = vars(given) if isinstance(given, Adapter) else {}
    options = {key: value for key, value in own.items() if isinstance(value, str | int | float)}
    spec = BackendSpec(name, str(adapter.provider), adapter.device, options, adapter.synthetic, adapter.simulation)
    return Backend(spec, adapter, *_packed(adapter, type(given).__module__, name))


def known_backends() -> dict[str, Backend]:
    return {backend.spec.name: backend for backend in (*_shipped_backends(), *_installed_backends())}


def backend_named(backends: Mapping[str, Backend], name: str) -> Backend:
    if name not in backends:
        raise BenchError(f"There is no backend {name!r}. The names are {', '.join(backends)}.")
    return backends[name]


def _shipped_backends() -> Iterator[Backend]:
    adapters = {
        "qlockstep_cpu": QlockstepAdapter(),
        "qlockstep_cuda": QlockstepAdapter("GPU"),
        "aer_cpu": AerAdapter(),
        "aer_gpu": AerAdapter(device="GPU"),
        "aer_mps": AerMpsAdapter(),
        "lightning_cpu": PennyLaneLightningAdapter(),
        "lightning_kokkos": PennyLaneLightningAdapter("lightning.kokkos"),
        "lightning_gpu": PennyLaneLightningAdapter("lightning.gpu"),
        "lightning_kokkos_gpu": PennyLaneLightningAdapter("lightning.kokkos", device="GPU"),
        "qrack_cpu": QrackAdapter(),
        "qrack_opencl": QrackAdapter(device="GPU"),
        "qrack_cuda": QrackAdapter(device="GPU", api="cuda"),
        "braket_sv": BraketAdapter(),
        "braket_dm": BraketAdapter(backend="braket_dm"),
        "qsim": QsimAdapter(),
        "quimb": QuimbAdapter(),
        "qulacs": QulacsAdapter(),
        "stim": StimAdapter(),
        "pymatching": PyMatchingAdapter(),
        "clifft": ClifftAdapter(),
        "mbqc": MBQCAdapter(),
        "mbqc_rtl": MBQCAdapter("rtl"),
        "stub_gate": StubGateAdapter(),
        "stub_mbqc": StubMBQCAdapter(),
    }
    yield from (make_backend(adapter, name) for name, adapter in adapters.items())
    yield from (make_backend(BackendSpec.cudaq(target)) for target in CUDAQ_TARGETS)
    yield from (make_backend(BackendSpec.strawberry_fields(backend)) for backend in ("fock", "gaussian", "tf"))
    yield make_backend(BackendSpec.strawberry_fields("tf", device="GPU"))
    yield make_backend(BackendSpec.photochipsim())
    yield make_backend(BackendSpec.bloqade_emulator())


def _installed_backends() -> Iterator[Backend]:
    """An entry point names a class, or a function that returns an adapter."""
    for entry in metadata.entry_points(group=ENTRY_POINTS):
        try:
            yield make_backend(entry.load()(), entry.name)
        except Exception as error:
            warnings.warn(f"The bench leaves out the adapter {entry.name} ({entry.value}): {error!r}", stacklevel=2)


def _packed(adapter: Adapter, module_name: str, name: str) -> tuple[bytes, dict[str, str]]:
    """A class from a script or a notebook travels by value, since a worker cannot import it."""
    package = module_name.partition(".")[0]
    # Every worker has these. A class made by exec says that it is from builtins.
    is_everywhere = package == "qlockstep" or package in sys.stdlib_module_names
    found = None if is_everywhere or package == "__main__" else PathFinder.find_spec(package)
    origin = Path(found.origin) if found and found.origin else None
    by_value = origin is None and not is_everywhere and module_name in sys.modules
    if by_value:
        cloudpickle.register_pickle_by_value(sys.modules[module_name])
    try:
        pickled = cloudpickle.dumps(adapter)
    except Exception as error:
        raise BenchError(
            f"The adapter {name} cannot be sent to a worker: {error}. Open files and connections in its load method."
        ) from None
    finally:
        if by_value:
            cloudpickle.unregister_pickle_by_value(sys.modules[module_name])
    return pickled, {package: str(origin.parents[origin.stem == "__init__"])} if origin else {}
