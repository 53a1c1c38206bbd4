"""Which backends can run on this machine."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import qlockstep
from qlockstep.bench import environments
from qlockstep.bench.errors import BenchError, RunError
from qlockstep.bench.registry import Backend, installed_backends, shipped_backends
from qlockstep.bench.workers import Pool


@dataclass(frozen=True)
class Finding:
    name: str
    device: str
    usable: bool
    detail: str


def known_backends() -> dict[str, Backend]:
    return {backend.spec.name: backend for backend in (*shipped_backends(), *installed_backends())}


def survey(progress: Callable[[float, str], None]) -> Iterator[Finding]:
    """Starts each backend for real, since an SDK that is installed may still fail to load."""
    backends = known_backends()
    for index, (name, backend) in enumerate(backends.items()):
        progress(index / len(backends), name)
        with closing(Pool()) as pool:
            try:
                environment = pool.worker(backend, 1).environment
            except RunError as error:
                yield Finding(name, backend.spec.device, False, error.reason)
                continue
        versions = [
            f"{key} {value}" for key, value in environment.versions.items() if key not in ("qlockstep", "numpy")
        ]
        parts = [*(versions or [f"qlockstep {qlockstep.__version__}"]), environment.gpu]
        yield Finding(name, backend.spec.device, True, ", ".join(filter(None, parts)))


def default_backends(kind: str, shots: int) -> list[str]:
    """The real simulators that are installed for a kind of circuit, and that have their device."""
    names = []
    for name, backend in known_backends().items():
        if kind not in backend.adapter.kinds or backend.spec.synthetic or backend.spec.simulation:
            continue
        # These take minutes on ordinary circuits, and Stim gives no state.
        if name in ("braket_dm", "aer_mps", "quimb") or (name == "stim" and kind == "gates" and not shots):
            continue
        try:
            environments.interpreter(backend.adapter)
            if backend.spec.device == "GPU":
                backend.adapter.find_gpu()
        except (RunError, NotImplementedError):
            continue
        names.append(name)
    return names


def sdks_named(names: Iterable[str]) -> list[str]:
    meanings = {name: [own.adapter.sdk] for name, own in known_backends().items() if own.adapter.sdk}
    meanings |= {sdk: [sdk] for sdk in environments.SDKS}
    usable = {name: sdk for name, sdk in environments.SDKS.items() if sys.version_info >= sdk.least_python}
    meanings["cpu"] = [name for name, sdk in usable.items() if not sdk.needs_gpu]
    for name in names:
        if name not in meanings:
            raise BenchError(f"There is no SDK {name!r} to install. The names are cpu, {', '.join(environments.SDKS)}.")
    return list(dict.fromkeys(sdk for name in names for sdk in meanings[name]))
