"""Turns SIGINT, SIGTERM and SIGHUP into a flag, so that a program can stop the arm before it exits."""

import signal
import sys

from plangan_core.stopping import LossyStream, stop_signals


class StopSignal:
    """Not a `threading.Event`: under `ros2 launch` Ctrl-C comes twice, and the second can deadlock on its lock."""

    def __init__(self) -> None:
        self.number = 0  # of the first signal
        sys.stderr = LossyStream(sys.stderr)  # SIGHUP means that the terminal has gone
        for number in stop_signals():
            signal.signal(number, self._receive)

    @property
    def received(self) -> bool:
        return bool(self.number)

    def _receive(self, number: int, _: object) -> None:
        self.number = self.number or number
