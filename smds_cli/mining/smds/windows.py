"""Logarithmic tilted time windows, as in FP-Stream: 1, 1, 2, 4, ... batches, with buffers."""

from collections import Counter
from dataclasses import dataclass


@dataclass
class Window[Key]:
    first: int
    last: int
    counts: Counter[Key]


class TiltedWindows[Key]:
    """All patterns share one layout, so each window holds the counts of all."""

    def __init__(self) -> None:
        self._levels: list[list[Window[Key]]] = []  # each a window, and perhaps its buffer

    def add(self, batch: int, counts: Counter[Key]) -> None:
        arriving = Window(batch, batch, counts)
        for depth, level in enumerate(self._levels):
            level.insert(0, arriving)
            if depth == 0 and len(level) == 2:
                arriving = level.pop()
            elif len(level) == 3:
                arriving, newer = level.pop(), level.pop()
                arriving.counts.update(newer.counts)
                arriving.last = newer.last
            else:
                return
        self._levels.append([arriving])

    def drop_before(self, batch: int) -> bool:
        """Tail pruning. A window goes once all of its batches are older."""
        dropped = False
        while self._levels and self._levels[-1][-1].last < batch:
            self._levels[-1].pop()
            if not self._levels[-1]:
                self._levels.pop()
            dropped = True
        return dropped

    def newest_first(self) -> list[Window[Key]]:
        return [window for level in self._levels for window in level]
