"""The PennyLane device `qlockstep.qubit`, which `qml.device` finds by its entry point."""

try:
    from qlockstep.interop.pennylane._device import Device
except ModuleNotFoundError as error:
    message = f'{error}. Install it with: pip install ".[pennylane]" (in a clone of qlockstep)'
    raise ModuleNotFoundError(message, name=error.name) from None

__all__ = ["Device"]
