"""A hash by which processes tell whether they have read the same thing."""

import hashlib
import pickle
from types import FunctionType, SimpleNamespace
from typing import Any

from qlockstep.circuit.channels import Channel
from qlockstep.circuit.model import Gates, While
from qlockstep.circuit.open_angles import OpenAngle


def digest(value: object) -> bytes:
    """For circuits, observables and plain data. It is the same for equal values within one release."""
    hashed = hashlib.blake2b()
    pickler = _Pickler(SimpleNamespace(write=hashed.update), protocol=4)
    # Otherwise the bytes would depend on which equal objects are also identical.
    pickler.fast = True
    pickler.dump(value)
    return hashed.digest()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Gates):
            return list, ([(int(gate.kind), *gate[1:]) for gate in value.gates],)
        if isinstance(value, OpenAngle):
            return list, (["slot", value.slot],)
        if isinstance(value, Channel):
            # Not its cached properties, which depend on what the process has run before.
            return list, (list(map(vars(value).get, value.__match_args__)),)
        if isinstance(value, While):
            # Its source is only a place for messages, and hosts may keep one file under different paths.
            return list, (["while", value.condition, value.body],)
        if isinstance(value, FunctionType) and "<" in value.__qualname__:
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return list, ([value.__qualname__, value.__code__.co_firstlineno, cells],)
        return NotImplemented
