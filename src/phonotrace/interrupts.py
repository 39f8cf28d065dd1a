"""Ctrl-C, a closed terminal and `kill`, which all stop phonotrace in the same tidy way."""

import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn


def on_interrupt(stop: Callable[[int], object]) -> None:
    """Call `stop` with the signal's number. Signals that are ignored, as by `nohup`, stay so."""
    for number in signal.Signals:
        stops = number.name in ("SIGINT", "SIGHUP", "SIGTERM")
        if stops and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: stop(received))


def exit_interrupted(number: int) -> NoReturn:
    """Say so in one line, and unwind, so that temporary files are removed on the way."""
    # After SIGHUP there may be no terminal to write to.
    with suppress(OSError):
        os.write(2, b"Interrupted; run the same command to continue.\n")
    sys.exit(128 + number)
