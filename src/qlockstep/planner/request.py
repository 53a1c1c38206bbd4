"""The options of a run that its plan depends on."""

from typing import NamedTuple

from qlockstep.engines.interface import NO_CUTS, Cuts


class Request(NamedTuple):
    """A `statevector` that is only saved is still asked for. If it `is_unitary`, it stands for the circuit's unitary.

    `saves` is None if the caller has not said whether the circuit's save instructions count. `held_bytes` are the
    outputs of the call's earlier passes. With `gradients`, nothing else but expectations is asked for.
    """

    shots: int
    statevector: bool
    precision: str
    engine: str
    backend: str
    threads: int
    memory_limit: int | None
    trajectories: int = 0
    density_matrix: bool | tuple[int, ...] = False
    probabilities: bool | tuple[int, ...] = False
    amplitudes: tuple[int | str, ...] = ()
    is_unitary: bool = False
    saves: bool | None = None
    held_bytes: int = 0
    gradients: bool = False
    cuts: Cuts = NO_CUTS

    @property
    def reads_state(self) -> bool:
        return bool(self.statevector or self.density_matrix or self.probabilities or self.amplitudes)

    @property
    def amplitude_bytes(self) -> int:
        return 8 if self.precision == "single" else 16
