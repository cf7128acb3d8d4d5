"""The start of the `loregym` command, which lets Ctrl-C stop it at any moment without a traceback.

This lies outside the package, since importing the package already loads NumPy and Gymnasium.
"""

import os
import signal
import sys
from types import FrameType

_INTERRUPTED = 130  # the shell's exit status for Ctrl-C
_SHOW_CURSOR = b"\x1b[?25h\n"  # A progress bar hides it.


def main() -> None:
    # A command that runs in the background is meant to ignore Ctrl-C.
    listens = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        if listens:
            signal.signal(signal.SIGINT, _interrupt)
        from loregym import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        if listens:  # Python would print an interrupt that came while it shuts down.
            signal.signal(signal.SIGINT, signal.SIG_DFL)


def _interrupt(_: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, or during an import end the process at once.

    A library that is being imported may swallow the exception, report it as a broken
    installation, or abort. Ending at once loses nothing, since every write is safe against a kill.
    """
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib."):
            if os.isatty(2):
                os.write(2, _SHOW_CURSOR)
            os._exit(_INTERRUPTED)
        frame = frame.f_back
    raise KeyboardInterrupt
