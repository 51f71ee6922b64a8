"""Progress on standard error: a bar on a terminal, and a line now and then in a log file."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TimeElapsedColumn, TimeRemainingColumn

LINE_SECONDS, STAGE_SECONDS = 30.0, 10.0


@contextmanager
def showing_progress() -> Iterator[Callable[[str, int, int], None]]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    bars: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2, speed_estimate_period=600) as display:

        def report(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                bars[stage] = display.add_task(stage, completed=done, total=total)
            display.update(bars[stage], completed=done, total=total)

        yield report


class _Lines:
    def __init__(self) -> None:
        self._stage = ""
        self._done = 0
        self._shown_at = 0.0

    def __call__(self, stage: str, done: int, total: int) -> None:
        due = done == total or time.monotonic() - self._shown_at >= LINE_SECONDS
        if stage != self._stage or (due and done != self._done):
            print(f"{stage}: {done:,} of {total:,}", file=sys.stderr, flush=True)
            self._stage, self._done, self._shown_at = stage, done, time.monotonic()


@contextmanager
def showing_stages(seconds: float = STAGE_SECONDS) -> Iterator[None]:
    """Says what a fit in this process is doing, once it has run for so many `seconds`, and as often after that."""
    logger, handler = logging.getLogger("fit"), _Stages(seconds)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Stages(logging.Handler):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds = seconds
        self._started = self._shown_at = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.INFO and (now := time.monotonic()) - self._shown_at >= self._seconds:
            print(f"after {now - self._started:.0f} s: {record.getMessage()}", file=sys.stderr, flush=True)
            self._shown_at = now
