"""Reads noise models, and the channels that stand in a circuit. docs/guide/noise.md has the rules."""

import os
from typing import Any

from qlockstep.errors import RequestError
from qlockstep.readers.noise.model import Noise
from qlockstep.readers.source import is_instance


def read_noise(source: Any) -> Noise:
    """It is quick for a device of any size: an error is only worked out when an instruction has it."""
    if is_instance(source, "qiskit_aer.noise", "NoiseModel"):
        from qlockstep.readers.noise.aer import read_model

        return read_model(source)
    if is_instance(source, "qiskit.providers", "BackendV2"):
        from qlockstep.readers.noise.backend import read_backend

        return read_backend(source)
    if isinstance(source, str | os.PathLike):
        from qlockstep.readers.noise.saved import read_saved

        return read_saved(source)
    raise RequestError(
        f"noise must be Aer's NoiseModel, the path of one that is saved as JSON, or a BackendV2, not a "
        f"{type(source).__name__}. Add a single error to a NoiseModel, or append it to the circuit."
    )
