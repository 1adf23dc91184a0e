"""The way to the user while a run is under way: notes and progress."""

import logging
from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the units done and, if it is known, their total."""

logger = logging.getLogger("smds_cli")


def storable(text: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


class Reporter:
    def __init__(self, progress: Progress | None = None) -> None:
        self.progress: Progress = progress or (lambda stage, done, total: None)
        self._notes: list[str] = []

    def note(self, text: str) -> None:
        """Says it, unless this run already has."""
        if (text := storable(text)) not in self._notes:
            self._notes.append(text)
            logger.warning("%s", text)

    def headlines(self) -> list[str]:
        """The notes as they may be stored: lines after the first quote the log."""
        return [note.partition("\n")[0] for note in self._notes]
