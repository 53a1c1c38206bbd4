"""The description of how a job runs. Users' pickles name these classes, and list their fields by position."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from qlockstep._sizes import format_bytes, format_seconds
from qlockstep.engines.registry import ENGINES

_SHOWN_REGIONS = 6
_SHOWN_RANGES = 4


@dataclass(frozen=True, slots=True, kw_only=True)
class Region:
    """Qubits that are simulated together.

    Attributes:
        qubits: Those that are simulated. Qubits that no gate touches are left out.
        engine: The engine's name.
        backend: "cpu" or "cuda".
        passes: Passes over the state. On "frames" they are batches and walks through the circuit, and on "mps" splits.
        work: Real multiply-adds. On "frames" it is row operations, on "near_clifford" amplitudes, and on "mps" work
            units at the largest possible bonds. Like `passes`, it counts each gate once, however the circuit branches
            or loops. On "trajectories" both are estimates for all histories.
        seconds: The estimated time.
        memory_bytes: What the host holds while the region runs.
        device_bytes: What the GPU holds.
        reasons: Lines for people, whose wording may change: each engine that lost, with its refusal or its work ("mps"
            only from 24 qubits on), and why the other backend lost. A fragment of a cut gives its links instead.
        ranks: How many share the region. Bytes and seconds are those of one.
    """

    qubits: tuple[int, ...]
    engine: str
    backend: str
    passes: int
    work: float
    seconds: float
    memory_bytes: int
    device_bytes: int
    reasons: tuple[str, ...]
    ranks: int = 1

    def __str__(self) -> str:
        device = f" device={format_bytes(self.device_bytes)}" if self.device_bytes else ""
        unit = next((engine.work_unit for engine in ENGINES if engine.name == self.engine), "")
        return (
            f"engine={self.engine} backend={self.backend} qubits={len(self.qubits)} ({_ranges(self.qubits)}) "
            f"time={format_seconds(self.seconds)} memory={format_bytes(self.memory_bytes)}{device} "
            f"passes={self.passes} work={self.work:.3g} {unit}"
        ) + (f" ranks={self.ranks}" if self.ranks > 1 else "")


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """How a job runs. Printed, it shows up to six regions; of more, the five slowest and a sum of the rest.

    Attributes:
        strategy: "direct" for one region, "factorized" for independent ones, or "cut_and_recombine".
        regions: A `Region` for each set of qubits that are simulated together, in the order in which they run.
        precision: "double" or "single".
        simd: The instruction set that the kernels use.
        threads: How many they use.
        memory_bytes: The least `memory_limit` with which the job runs on these backends.
        seconds: The estimated time of all regions, of combining them, and of starting the GPU.
        calibrated: Whether the estimates come from a calibration of this machine.
        reasons: Why the other strategies lost, as lines for people. Their wording may change.
        ranks: How many share the job. `memory_bytes`, `exchanges` and `sent_bytes` are the most of any one.
        exchanges: How often a rank exchanges amplitudes with others.
        sent_bytes: The amplitudes that it sends, also to restore their order or to gather them. Sums and tallies are
            not counted.
    """

    strategy: str
    regions: tuple[Region, ...]
    precision: str
    simd: str
    threads: int
    memory_bytes: int
    seconds: float
    calibrated: bool
    reasons: tuple[str, ...]
    ranks: int = 1
    exchanges: int = 0
    sent_bytes: int = 0

    def __str__(self) -> str:
        lines = [
            f"strategy={self.strategy} precision={self.precision} simd={self.simd} threads={self.threads} "
            f"memory={format_bytes(self.memory_bytes)} time={format_seconds(self.seconds)}"
            + ("" if self.calibrated else " (uncalibrated)")
        ]
        if self.ranks > 1:
            lines.append(
                f"ranks={self.ranks} exchanges={self.exchanges} sent={format_bytes(self.sent_bytes)} "
                "(memory and bytes sent are per rank)"
            )
        shown, hidden = self.regions, self.regions[:0]
        if len(shown) > _SHOWN_REGIONS:
            slowest = tuple(sorted(shown, key=lambda region: -region.seconds))
            shown, hidden = slowest[: _SHOWN_REGIONS - 1], slowest[_SHOWN_REGIONS - 1 :]
        for region, following in zip(shown, (*shown[1:], None), strict=False):
            lines.append(str(region))
            if following is None or following.reasons != region.reasons:
                lines += (f"  {reason}" for reason in region.reasons)
        return "\n  ".join([*lines, *_summary(hidden), *self.reasons])

    def to_dict(self) -> dict[str, Any]:
        """The same fields as dictionaries, lists, strings and numbers, ready for `json.dumps`."""
        return _plain(self) | {"regions": list(map(_plain, self.regions))}


def _plain(record: Plan | Region) -> dict[str, Any]:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}


def _summary(regions: Sequence[Region]) -> list[str]:
    lines = []
    for (engine, backend), count in Counter((region.engine, region.backend) for region in regions).items():
        own = [region for region in regions if (region.engine, region.backend) == (engine, backend)]
        lines.append(
            f"engine={engine} backend={backend} for {count:,} more regions: "
            f"qubits<={max(len(region.qubits) for region in own)} "
            f"time={format_seconds(sum(region.seconds for region in own))}"
        )
    return lines


def _ranges(qubits: Sequence[int]) -> str:
    runs: list[list[int]] = []
    for qubit in qubits:
        if runs and runs[-1][1] == qubit - 1:
            runs[-1][1] = qubit
        else:
            runs.append([qubit, qubit])
    shown = [str(first) if first == last else f"{first}-{last}" for first, last in runs[:_SHOWN_RANGES]]
    return ",".join(shown + ["..."] * (len(runs) > _SHOWN_RANGES)) or "none"
