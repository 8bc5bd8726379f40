"""Signals and the time limit, turned into a request that training honours between updates."""

import re
import signal
import sys
import threading
import time
from types import FrameType
from typing import Any

from disrpt_cli.errors import Stopped, UsageError

SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)
]
# Left for the last update and its checkpoint.
MARGIN_SHARE, MAX_MARGIN_SECONDS = 0.1, 180
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def parse_duration(text: str) -> float:
    """Seconds in `4h`, `1h30m`, or Slurm's `[D-]HH:MM:SS`."""
    text = text.strip().lower()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text):
        return sum(
            int(part or 0) * unit for part, unit in zip(clock.groups(), _UNIT_SECONDS.values(), strict=True)
        )
    if not re.fullmatch(r"(\d+(\.\d+)?[dhms])+", text):
        raise UsageError(f"--time-limit is {text!r}: expected a duration such as 4h, 1h30m, 90s or 04:00:00")
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([dhms])", text))


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}h{minutes % 60:02}m" if minutes >= 60 else f"{minutes}m{rest:02}s"


class StopRequest:
    """A context in which signals ask training to stop."""

    def __init__(self, time_limit: float | None = None) -> None:
        self._signal: str | None = None
        self._deadline = float("inf")
        if time_limit is not None:
            self._deadline = (
                time.monotonic() + time_limit - min(MARGIN_SHARE * time_limit, MAX_MARGIN_SECONDS)
            )
        self._previous: dict[int, Any] = {}
        self._has_interrupted = False
        # Until there is something to save, Ctrl-C need not wait.
        self.must_wait = False
        # The time limit counts only once some work is done, so that a requeued job always advances.
        self.has_advanced = False

    def __enter__(self) -> "StopRequest":
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        # A library that was interrupted, as in an import, may have reported that as an error of its own.
        if self._has_interrupted and sys.exception() is not None:
            self.check()

    def check(self) -> None:
        """Raise `Stopped` if a stop was asked for."""
        is_late = self.has_advanced and time.monotonic() >= self._deadline
        if reason := self._signal or ("the time limit" if is_late else None):
            raise Stopped(f"stopped by {reason}; the same command resumes")

    def _note(self, number: int, _frame: FrameType | None) -> None:
        self._signal = signal.Signals(number).name
        if number == signal.SIGINT and not self.must_wait:
            self._has_interrupted = True
            # Not `Stopped`, which a library's `except Exception` would swallow.
            raise KeyboardInterrupt
