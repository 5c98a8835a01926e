"""The signals that ask a program to stop, and output that outlives its terminal."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_CLEAN_UP_S = 10.0


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, `kill` and a closed terminal; but not the last under `nohup`, which asks for it to be ignored."""
    hang_up = getattr(signal, "SIGHUP", None)  # Windows has none
    heeded = [hang_up] if hang_up and signal.getsignal(hang_up) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, *heeded]


def exit_status(signal_number: int) -> int:
    """As a shell reports a program that the signal ended."""
    return 128 + signal_number


@contextmanager
def keeping_handlers() -> Iterator[None]:
    """Undo whatever the block does to the handlers of the stop signals."""
    handlers = {number: signal.getsignal(number) for number in stop_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class Interrupter:
    """Makes every stop signal raise KeyboardInterrupt, as Ctrl-C does, and remembers which it was."""

    def __init__(self) -> None:
        self.signal_number: int = signal.SIGINT
        self._deaf_until = 0.0
        for number in stop_signals():
            if number != signal.SIGINT:
                signal.signal(number, self._interrupt)

    def _interrupt(self, number: int, _: object) -> None:
        # A closed terminal and `timeout` each send theirs twice, and the second would cut the clean-up short.
        if time.monotonic() >= self._deaf_until:
            self.signal_number, self._deaf_until = number, time.monotonic() + _CLEAN_UP_S
            raise KeyboardInterrupt


class LossyStream:
    """For stderr. Once nobody reads it, what is written is dropped, so that a message never costs a run its work."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with self._dropping_on_failure():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._dropping_on_failure():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextmanager
    def _dropping_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            # Python flushes the stream once more as it exits, and would change the exit status if that failed.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            os.dup2(nowhere, self._stream.fileno())
            os.close(nowhere)
