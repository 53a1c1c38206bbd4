"""The near-Clifford engine, for circuits in which few non-Clifford gates matter at once.

`tracing` hands a circuit to the kernels, which reduce it to rotations of a few active qubits. Its shots go through the
ranges, tallies and sharing of the frames engine, with a `runner` of its own. `means` gives expectations, and
`reference` the values that detectors have without noise.
"""

import math
from collections.abc import Callable
from functools import partial

from qlockstep.circuit import record
from qlockstep.circuit.clifford import NotCliffordError, may_be_clifford, translate, translate_without_keys
from qlockstep.circuit.clifford.gates import gate_recipe
from qlockstep.circuit.gates import GateKind
from qlockstep.circuit.model import Gates
from qlockstep.circuit.open_angles import Angles, ValueNeededError, has_open_angle, is_open
from qlockstep.engines import work
from qlockstep.engines.frames.encoding import encode
from qlockstep.engines.interface import Engine, Job, Offer, Refusal, Site, Task
from qlockstep.engines.near_clifford.job import ShotsJob, shots_work
from qlockstep.engines.near_clifford.means import MeansJob, Products
from qlockstep.engines.near_clifford.tracing import Outputs, UnfitError, peak_of, trace
from qlockstep.kernels._near_clifford import MAX_WIDTH

# In work units, about a statevector of 35 qubits. A smaller job may be meant for a GPU, where this engine cannot run,
# and the backend never changes the engine. So any strategy of less work keeps it.
_REGION = 1e13
# Only compiling tells its work. Beside a rival, that is tried with so many non-Clifford gates at most.
_MOST_GATES_FOR_SHOTS = 1024
_MOST_GATES_FOR_MEANS = 256
_SMALL_JOB = Refusal("it takes a job of this size only by name")
_WORTH_A_TRY = _SMALL_JOB._replace(
    way_out="Few of its gates are not Clifford gates, so try the engine 'near_clifford'."
)
# For that advice: the qubits from which a state may not fit, and those few gates.
_LEAST_ADVISED_QUBITS, _MOST_ADVISED_GATES = 24, 16
_ONLY_CLIFFORD = Refusal("the circuit has only Clifford gates")


class NearCliffordEngine(Engine):
    name = "near_clifford"
    work_unit = "amplitudes"
    needs_values = False
    gains_from_regions = False
    least_work = _REGION

    def offer(self, task: Task, work_to_beat: float) -> Offer | Refusal:
        if task.wants_one_state or task.wants_marginals or task.used.saves or not (task.shots or task.products):
            return Refusal("it gives only counts and expectations")
        if work_to_beat < math.inf and (refusal := _refusal_beside_rival(task, work_to_beat)):
            return refusal
        try:
            units, job = _offer(task)
        except (NotCliffordError, UnfitError) as error:
            return Refusal(str(error))
        # An open angle stands for any that is no multiple of pi / 2, which tells the work and not the answers.
        return Offer(_REGION + units, _needing_values if has_open_angle(task.circuit.body) else job)

    def favours(self, angles: Angles) -> bool:
        return may_be_clifford(angles)

    def may_win(self, task: Task, work_to_beat: float) -> bool:
        if work_to_beat <= _REGION or task.wants_one_state or not has_open_angle(task.circuit.body):
            return False
        return _non_clifford_gates(task, _MOST_GATES_FOR_SHOTS, counts_open=False) <= _MOST_GATES_FOR_SHOTS


def _refusal_beside_rival(task: Task, work_to_beat: float) -> Refusal | None:
    if task.circuit.counts_record:
        return _ONLY_CLIFFORD
    if work_to_beat <= _REGION:
        is_wide, most = len(task.used.driven) >= _LEAST_ADVISED_QUBITS, _MOST_ADVISED_GATES
        return _WORTH_A_TRY if is_wide and 0 < _non_clifford_gates(task, most, counts_open=True) <= most else _SMALL_JOB
    most = _MOST_GATES_FOR_MEANS if task.products else _MOST_GATES_FOR_SHOTS
    found = _non_clifford_gates(task, most, counts_open=True)
    if found > most:
        return Refusal(f"more than {most:,} gates are not Clifford gates")
    return None if found else _ONLY_CLIFFORD


def _non_clifford_gates(task: Task, most: int, counts_open: bool) -> int:
    """Those outside control flow. It stops counting past `most`."""
    found = 0
    for gate in (gate for it in task.circuit.body if isinstance(it, Gates) for gate in it.gates):
        if is_open(gate):
            found += counts_open
        elif gate.kind != GateKind.CHANNEL:
            try:
                gate_recipe(gate)
            except NotCliffordError:
                found += 1
        if found > most:
            break
    return found


def _offer(task: Task) -> Offer:
    units = work.GATE * task.used.gates
    counting: Callable[[Site], Job] | None = None
    if task.products:
        if task.used.results or not task.used.kinds.isdisjoint({record.Detector, record.ObservablePart}):
            raise UnfitError("it gives no expectations of a Stim circuit that has measurements or observables")
        products = Products(translate_without_keys(task.before_final_measurements(), rotations=True), task.products)
        units += products.work
    if task.shots:
        translation = translate(task.circuit, rotations=True)
        circuit = encode(translation.body)
        program = trace(circuit, Outputs.MEASUREMENTS if task.circuit.counts_record else Outputs.DETECTORS).compile()
        peak = peak_of(program, translation.body)
        if program.peak > MAX_WIDTH:
            raise UnfitError(f"it has {peak}, and the limit is {MAX_WIDTH}")
        counting = partial(ShotsJob, task, translation, circuit, program, peak)
        units += shots_work(program, task.shots)
    if counting and not task.products:
        return Offer(units, counting)
    return Offer(units, lambda site: MeansJob(task, products, counting(site) if counting else None, site))


def _needing_values(site: Site) -> Job:
    raise ValueNeededError
