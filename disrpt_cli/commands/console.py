"""Messages and progress on stderr: a bar on a terminal, timestamped lines in a batch log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

SECONDS_BETWEEN_LOG_LINES = 30


class _StderrHandler(logging.Handler):
    """Looks `sys.stderr` up at each record, because a live progress bar redirects it."""

    def emit(self, record: logging.LogRecord) -> None:
        stamp = "" if sys.stderr.isatty() else time.strftime("%Y-%m-%d %H:%M:%S ")
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        print(f"{stamp}{level}{record.getMessage()}", file=sys.stderr, flush=True)


def show_messages(level: int = logging.INFO) -> None:
    """Send what the package logs to stderr."""
    logger = logging.getLogger("disrpt_cli")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(level)
    logger.propagate = False


@contextmanager
def progress() -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the fraction done and a line of status."""
    if not sys.stderr.isatty():
        due = time.monotonic() + SECONDS_BETWEEN_LOG_LINES / 3

        def log_line(fraction: float, status: str) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + SECONDS_BETWEEN_LOG_LINES
                logging.getLogger(__name__).info("%.0f%% %s", 100 * fraction, status)

        yield log_line
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        row = bar.add_task("", total=1, visible=False)
        yield lambda fraction, status: bar.update(row, completed=fraction, description=status, visible=True)
