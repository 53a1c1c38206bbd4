"""An error that is both qlockstep's and of the kind that PennyLane's own devices raise."""

from pennylane.exceptions import DeviceError

from qlockstep import QlockstepError


class UnsupportedError(QlockstepError, DeviceError):  # type: ignore[misc]
    pass
