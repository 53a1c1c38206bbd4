"""Picks the engine for one region, by work units."""

from qlockstep.circuit.clifford import NotCliffordError, translate
from qlockstep.dense import Task
from qlockstep.errors import RequestError
from qlockstep.planner.strategies import work
from qlockstep.planner.strategies.strategy import Direct


def cheaper_engine(task: Task) -> Direct:
    """The circuit is only examined if frames would win."""
    dense, frames_work = Direct.of(task), work.frames_work(task)
    if task.products or task.state_width is not None or dense.work <= frames_work:
        return dense
    try:
        translation = translate(task.circuit)
    except NotCliffordError as error:
        dense.engine_reason = f"frames: {error}"
        return dense
    return Direct(
        task, frames_work, translation=translation, engine_reason=f"dense: {work.comparison(dense.work, frames_work)}"
    )


def on_frames(task: Task) -> Direct:
    try:
        translation = translate(task.circuit)
    except NotCliffordError as error:
        raise RequestError(f"The frames engine cannot run this circuit: {error}. Choose the engine 'auto'.") from None
    return Direct(
        task, work.frames_work(task), translation=translation, engine_reason="dense: the frames engine is asked for"
    )
