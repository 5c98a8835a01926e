"""Turns SIGINT and SIGTERM into a flag, so that a program can stop the arm before it exits."""

import signal


class StopSignal:
    """Not a `threading.Event`: under `ros2 launch` Ctrl-C comes twice, and the second can deadlock on its lock."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self.received = True
