"""What a request's `Sec-*` headers and its answer's content type say, where they are logged."""

import numpy as np

from smds_cli.model import Array, Columns
from smds_cli.schema import NOT_LOGGED, NOT_SENT
from smds_cli.store.database import Store
from smds_cli.store.words import PerWord

NAVIGATED, AHEAD, UNSEEN, FETCHED, NO_PAGE = (1 << bit for bit in range(5))
"""The browser NAVIGATED to it, perhaps AHEAD of time, or even rendered it UNSEEN. A script FETCHED
it, and may show it."""
HEADER_FIELDS = ("purpose", "destination", "content_type")
_FOR_PROGRAMS = ("json", "javascript", "css", "event-stream", "protobuf", "wasm")


def _of_purpose(word: str) -> int:
    return AHEAD | UNSEEN if "prerender" in word else AHEAD if "prefetch" in word else 0


def _of_destination(word: str) -> int:
    known = {NOT_LOGGED: 0, NOT_SENT: 0, "document": NAVIGATED, "empty": FETCHED}
    return known.get(word, NO_PAGE)


def _of_content_type(word: str) -> int:
    is_part = word.startswith(("image/", "font/")) or word.endswith(_FOR_PROGRAMS)
    return NO_PAGE if is_part else 0


class Headers:
    def __init__(self, store: Store) -> None:
        readers = (_of_purpose, _of_destination, _of_content_type)
        self._words = {
            field: PerWord(store, field, reader, np.uint8)
            for field, reader in zip(HEADER_FIELDS, readers, strict=True)
        }

    def folded(self, rows: Columns) -> Columns:
        """The rows with one column, `headers`, in place of the three."""
        bits: Array = np.bitwise_or.reduce(
            [words.of(rows[field]) for field, words in self._words.items()]
        )
        return {name: rows[name] for name in rows.keys() - self._words.keys()} | {"headers": bits}
