"""Standard error: notes, errors and, on a terminal, progress."""

import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy from tqdm import tqdm


def safe(text: str) -> str:
    """Text from a log or a file name must not steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def say(text: str) -> None:
    print(safe(text), file=sys.stderr, flush=True)


class Messenger(logging.Handler):
    """Shows notes and progress without letting the two run into each other."""

    def __init__(self) -> None:
        super().__init__()
        self._on_terminal = sys.stderr.isatty()
        self._bar: Any = None
        self._stage = ""
        self._said_compiling = False

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == "smds_cli.compile":
            if self._said_compiling or not self._on_terminal:
                return
            self._said_compiling = True
        if self._bar is not None:
            self._bar.clear()
        say(record.getMessage())

    def progress(self, stage: str, done: int, total: int | None) -> None:
        if not self._on_terminal:
            return
        if stage != self._stage:
            self.end_progress()
            layout = "{l_bar}{bar}| {remaining}" if total else "{desc}..."
            width = min(shutil.get_terminal_size().columns, 80) - 1
            self._stage = stage
            self._bar = tqdm(
                desc=stage, total=total, leave=False, bar_format=layout, ncols=width, nrows=24
            )
        self._bar.update(min(done, total or done) - self._bar.n)

    def end_progress(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def messages(quiet: bool) -> Iterator[Messenger]:
    logger, messenger = logging.getLogger("smds_cli"), Messenger()
    level = logger.level
    logger.setLevel(logging.CRITICAL if quiet else logging.INFO)
    logger.addHandler(messenger)
    try:
        yield messenger
    finally:
        messenger.end_progress()
        logger.removeHandler(messenger)
        logger.setLevel(level)
