"""`compile` and `CompiledCircuit`."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from qlockstep._api import Result, result_of, results_of
from qlockstep._options import RunOptions, SweepOptions, listing, refuse_unknown
from qlockstep._pipeline import swept
from qlockstep._repeats import Repeats, kind_of
from qlockstep.errors import RequestError
from qlockstep.readers import keep
from qlockstep.runtime.kept_plans import KeptCircuit

if TYPE_CHECKING:
    from qlockstep._options import CircuitSource, Parameters


class CompiledCircuit:
    """A circuit that is read once and keeps its plans. `qlockstep.compile` makes one.

    Threads may share it. A pickle of it is only for passing it between processes of one release, and leaves the plans
    out.

    It keeps the strategy, the regions and their schedules for each of the last 16 kinds of request, under each of the
    last 8 noise models. A kind is all the keywords but `parameters`, `seed` and `progress`, with `save_state` counting
    as `statevector`. Observables count by their content, so changing one in place is safe. It notices errors that are
    added to a noise model, and changes to their probabilities or rates, but no edit inside the small circuits that a
    `QuantumError` is made of. Each call compiles the gates with their numbers, checks the free memory and picks the
    backends. A small circuit keeps its program and its backend too.

    Where the values could change more than angles, a call reads and plans the circuit again, as `qlockstep.run` does:

    - the inputs of an OpenQASM 3 program, which is parsed only once, and Qiskit's input variables;
    - a parameter in a gate class whose definition is built from its numbers, in an annotated operation, or in a
      `PauliEvolutionGate` whose terms do not commute;
    - a symbol of Cirq that is no angle, such as a probability or a count of repetitions;
    - a `for` loop whose variable is an angle;
    - a `comm` of several ranks;
    - on the density engine, a parameter in a gate on three or more qubits;
    - the near-Clifford engine, and `engine="frames"`, if any angle is a parameter;
    - an angle at a multiple of pi/2, if the frames engine could then take the circuit or a part of it with the least
      work. Small circuits keep their plans, as do those for which another engine is named;
    - a parameter in a `u` gate whose first angle is a fixed multiple of pi and whose others are not 0, if the frames
      engine has to be weighed. The sum or the difference of those two decides whether it is a Clifford gate.
    """

    def __init__(self, circuit: CircuitSource) -> None:
        self._kept = KeptCircuit(keep(circuit))
        self._repeats = Repeats()

    @listing(RunOptions)
    def run(self, **options: Unpack[RunOptions]) -> Result:
        """Takes the keywords of `qlockstep.run`, and gives the same bits."""
        refuse_unknown(options, RunOptions, "CompiledCircuit.run")
        options["parameters"] = _rereadable(options.get("parameters"))
        kind = kind_of(options)
        if kind is not None and (repeated := self._repeats.run(kind, options)):
            seed, plan, outputs = repeated
            return result_of(seed, plan, *outputs)
        done = swept(self._kept.under, options)
        if kind is not None:
            self._repeats.remember(kind, done)
        return results_of(done)[0]

    @listing(SweepOptions)
    def sweep(self, parameter_sets: Iterable[Parameters | None], **options: Unpack[SweepOptions]) -> list[Result]:
        """Runs once for each set of parameters, such as each row of an array. Small circuits run side by side.

        It takes the keywords of `qlockstep.run`, but for `parameters`, `save_state` and `comm`. Each result has a seed
        of its own, which `seed` determines, and the bits that `run` gives for that seed. An error names its set, in its
        message or in a note. A sweep whose arrays would not fit in memory is refused before it runs, and its counts and
        saves are added up as they come.

        A state of up to 17 qubits on the CPU is too small to keep many threads busy, so each set gets a thread:

        - Expectations of one state, with no mid-circuit measurement, reset or control flow, run in the kernels with no
          Python in between. The results share the plan of the first set, whose `passes` and `work` may differ a little
          from another's.
        - Other small jobs run on Python threads, if each takes about a millisecond or more. Their plans say
          `threads=1`.
        - The rest run one after another, each on all threads.

        No more sets run at once than fit in memory, going by the first. One that needs more than its share of
        `memory_limit` runs alone at the end.
        """
        refuse_unknown(options, SweepOptions, "CompiledCircuit.sweep")
        return results_of(swept(self._kept.under, options, _listed(parameter_sets)))


def compile(circuit: CircuitSource) -> CompiledCircuit:
    """Reads a circuit once, for many runs. Later changes to the circuit or its file have no effect on the result.

    >>> turn = compile("OPENQASM 3; input float theta; qubit q; U(theta, 0, 0) q;")
    >>> [round(float(result.expectations[0]), 3) for result in turn.sweep([[0.0], [1.0]], observables="Z")]
    [1.0, 0.54]
    """
    return CompiledCircuit(circuit)


def _listed(parameter_sets: Any) -> Any:
    if type(parameter_sets) is np.ndarray and parameter_sets.ndim == 2:
        return parameter_sets
    is_ordered = isinstance(parameter_sets, Iterable) and not isinstance(parameter_sets, Mapping | str | set)
    if not is_ordered or getattr(parameter_sets, "shape", None) == ():
        raise RequestError(
            f"parameter_sets must be a sequence with the parameters of each run, not a {type(parameter_sets).__name__}."
        )
    if isinstance(parameter_sets, Iterator):
        # A generator may yield one array again and again, with new values in it.
        return [copy.copy(_rereadable(parameters)) for parameters in parameter_sets]
    return list(map(_rereadable, parameter_sets))


def _rereadable(parameters: Any) -> Any:
    return list(parameters) if hasattr(parameters, "__next__") else parameters
