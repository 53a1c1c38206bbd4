"""Internal. The `qlockstep` command, which parses, calls the public interface and prints."""

import io
import os
import sys
import warnings
from typing import NoReturn

from qlockstep import QlockstepError
from qlockstep.cli.mpi import one_voice

_REFUSED = 1
_INTERNAL_ERROR = 70
_INTERRUPTED = 130


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with one_voice(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _run_command()
    except QlockstepError as error:  # MPI is missing, and the command has ended before it needed that.
        _fail(str(error), _REFUSED)


def _run_command() -> None:
    try:
        # Imported here so that Ctrl-C during start-up is caught too.
        from qlockstep.cli.app import app

        app(prog_name="qlockstep")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except QlockstepError as error:
        _fail(str(error), _REFUSED)
    except MemoryError:
        _fail("Out of memory. Free some, or run a smaller job.", _REFUSED)
    except OSError as error:
        # Python flushes stdout once more on exit, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _fail(str(error), _REFUSED)
    except Exception as error:
        if _follows_interrupt(error):
            sys.exit(_INTERRUPTED)
        _fail(f"This is a bug in qlockstep, please report it: {error!r}", _INTERNAL_ERROR)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _follows_interrupt(error: BaseException | None) -> bool:
    """Extension modules that are interrupted while they load raise errors of their own."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def _fail(message: str, code: int) -> NoReturn:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(code)
