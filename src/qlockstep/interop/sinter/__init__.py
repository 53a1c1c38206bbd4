"""A sampler for `sinter.collect`: qlockstep takes the shots, and a sinter decoder decodes them."""

try:
    import sinter as _  # noqa: F401
except ModuleNotFoundError as error:
    message = f'{error}. Install it with: pip install ".[sinter]" (in a clone of qlockstep)'
    raise ModuleNotFoundError(message, name=error.name) from None

from qlockstep.interop.sinter._sampler import Sampler

__all__ = ["Sampler"]
