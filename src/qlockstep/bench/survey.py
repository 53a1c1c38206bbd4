"""Which backends can run on this machine."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import qlockstep
from qlockstep.bench import environments
from qlockstep.bench.errors import BenchError, RunError
from qlockstep.bench.registry import known_backends
from qlockstep.bench.workers import Pool


@dataclass(frozen=True)
class Finding:
    name: str
    device: str
    usable: bool
    detail: str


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


def sdks_named(names: Iterable[str]) -> list[str]:
    meanings = {name: [own.adapter.sdk] for name, own in known_backends().items() if own.adapter.sdk}
    meanings |= {sdk: [sdk] for sdk in environments.SDKS}
    meanings["cpu"] = [name for name, sdk in environments.SDKS.items() if not sdk.needs_gpu and sdk.base_python()]
    for name in names:
        if name not in meanings:
            raise BenchError(f"There is no SDK {name!r} to install. The names are cpu, {', '.join(environments.SDKS)}.")
    return list(dict.fromkeys(sdk for name in names for sdk in meanings[name]))
