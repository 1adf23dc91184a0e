"""Each word field's vocabulary: the texts for which its rows hold ids."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from smds_cli.model import Array, distinct
from smds_cli.schema import NOT_LOGGED, NOT_LOGGED_ID, NOT_SENT, NOT_SENT_ID
from smds_cli.store.database import Store

WORDS_PER_ROW = 8192
_RESERVED = {NOT_LOGGED: NOT_LOGGED_ID, NOT_SENT: NOT_SENT_ID}


def word_count(store: Store, field: str) -> int:
    query = "select max(first + count) from words where field = ?"
    return int(store.sql.execute(query, [field]).fetchone()[0] or len(_RESERVED))


def words(store: Store, field: str, ids: Array) -> Iterator[str]:
    """The words with these ids, which ascend."""
    firsts = np.array([0, *_firsts(store, field)], np.int64)
    rows = np.searchsorted(firsts, ids, side="right") - 1
    for row in distinct(rows).tolist():
        some = _words_from(store, field, int(firsts[row])) if row else list(_RESERVED)
        wanted = ids[np.searchsorted(rows, row) : np.searchsorted(rows, row, side="right")]
        yield from map(some.__getitem__, (wanted - firsts[row]).tolist())


def erase_unused(store: Store, field: str, used: Array) -> None:
    """`used` is a mask over the ids. The others keep their places, but no text."""
    for first in _firsts(store, field):
        before = _words_from(store, field, first)
        kept = used[first : first + len(before)].tolist()
        after = [word if keep else NOT_LOGGED for word, keep in zip(before, kept, strict=True)]
        if after != before:
            query = "update words set data = ? where field = ? and first = ?"
            store.sql.execute(query, [store.pack(after), field, first])


def _firsts(store: Store, field: str) -> list[int]:
    rows = store.sql.execute("select first from words where field = ? order by first", [field])
    return [first for (first,) in rows]


def _words_from(store: Store, field: str, first: int) -> list[str]:
    query = "select data from words where field = ? and first = ?"
    [[data]] = store.sql.execute(query, [field, first])
    return store.unpack(data, list[str])


class Vocabulary:
    """Gives each word an id. Past `most` words it forgets, and a word may get a second id."""

    def __init__(self, store: Store, field: str, most: int) -> None:
        self._store, self._field, self._most = store, field, most
        self._saved = word_count(store, field)
        known = np.arange(max(0, self._saved - most // 2), self._saved)
        self._ids = dict(zip(words(store, field, known), known.tolist(), strict=True)) | _RESERVED
        self._new: list[str] = []

    def id_of(self, word: str) -> int:
        found = self._ids.get(word)
        if found is None:
            if len(self._new) >= WORDS_PER_ROW:
                self.save()
            found = self._ids[word] = self._saved + len(self._new)
            self._new.append(word)
        return found

    def save(self) -> None:
        if self._new:
            row = [self._field, self._saved, len(self._new), self._store.pack(self._new)]
            self._store.sql.execute("insert into words values (?, ?, ?, ?)", row)
            self._saved, self._new = self._saved + len(self._new), []
        if len(self._ids) > self._most:
            self._ids = dict(_RESERVED)


class PerWord:
    """A function's value for each word of a field, worked out when it is first needed."""

    def __init__(self, store: Store, field: str, function: Callable[[str], Any], kind: Any) -> None:
        self._store, self._field, self._function = store, field, function
        self.values = np.zeros(word_count(store, field), kind)
        self._known = np.zeros(len(self.values), np.bool_)

    def of(self, ids: Array) -> Array:
        self.learn(ids)
        return self.values.take(ids)

    def learn(self, ids: Array) -> None:
        """Makes `values` hold for these ids."""
        if not (known := self._known.take(ids)).all():
            new = distinct(ids[~known])
            self.values[new] = list(map(self._function, words(self._store, self._field, new)))
            self._known[new] = True
