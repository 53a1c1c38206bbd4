"""The PennyLane device `qlockstep.qubit`, which `qml.device` finds by its entry point."""

from qlockstep.interop.pennylane._device import Device

__all__ = ["Device"]
