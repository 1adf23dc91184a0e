"""What could not be read. A run tells of it once, and the store shows it until it is mended."""

import os
import time
from collections.abc import Collection, Container, Iterator
from typing import NamedTuple

import msgspec

from smds_cli.config.clock import iso
from smds_cli.exceptions import InputError, NoLogError
from smds_cli.read.files import STDIN, DamagedError, full_name
from smds_cli.reporter import storable
from smds_cli.store import retention
from smds_cli.store.database import Store

NAMES_SHOWN = 5


class Stamp(NamedTuple):
    """Tells a file under any name, even one that cannot be opened."""

    size: int
    changed: int


class Missed(msgspec.Struct):
    path: str
    what: str
    at: str
    log: int | None  # whose lines were missed; None if the trouble is with the whole file
    stamp: Stamp | None
    reading: int
    told: bool = False
    is_loss: bool = False  # a log that could be read has stopped being so


def stored_trouble(store: Store) -> list[Missed]:
    """Less what is as old as the lines that were forgotten."""
    since = iso(retention.cut_off(store))
    return [item for item in store.meta("missed", list[Missed]) or [] if item.at >= since]


def mark_told(store: Store) -> None:
    """Only with the results, so that the next run speaks for one that was killed."""
    store.set_meta("missed", [msgspec.structs.replace(m, told=True) for m in stored_trouble(store)])


class Troubles:
    def __init__(self, store: Store, reading: int) -> None:
        self.errors: list[InputError] = []
        self.skipped: dict[str, NoLogError | None] = {}
        self._store, self._reading = store, reading
        self._before, self._now = stored_trouble(store), list[Missed]()
        told = [old for old in self._before if old.told and old.reading == reading]
        self._told = {mark for old in told for mark in (old.stamp, old.log, old.log and old.path)}
        self._told -= {None, STDIN}
        self._told_causes = {old.what for old in told}
        self._losses = {old.path for old in self._before if old.is_loss}
        self._messages: dict[str, str] = {}

    def with_file(self, name: str, error: InputError, was_read: bool = False) -> None:
        """`name` is that of a file on disk, which is the archive if the error is about a member.

        A file that grows is new trouble only if it `was_read` before.
        """
        stamp, what = _stamp(name), _headline(error)
        is_known = what in self._told_causes and not (was_read or isinstance(error, DamagedError))
        told = stamp is not None and (stamp in self._told or is_known)
        self._add(error, Missed(_path(name), what, "", None, stamp, self._reading, told))

    def with_lines(
        self, path: str, log: int, error: InputError, has_stopped: bool, was_read: bool
    ) -> None:
        """Only a log that was read and has stopped is told of for as long as it grows."""
        path = storable(path)
        is_loss = has_stopped and (was_read or path in self._losses)
        told = not is_loss and not self._told.isdisjoint((path, log))
        missed = Missed(path, _headline(error), "", log, None, self._reading, told, is_loss)
        self._add(error, missed)

    def _add(self, error: InputError, missed: Missed) -> None:
        missed.at = iso(int(time.time()))
        self.errors.append(error)
        self._now.append(missed)
        self._messages[missed.what] = str(error)

    def save(self, tried: list[str], unchanged: list[str], logs: Container[int]) -> list[str]:
        """Drops what is mended or told anew, and returns the messages that are yet to be told."""
        kept = []
        if any(old.log is None for old in self._before):
            stamps = {name: _stamp(name) for name in (*tried, *unchanged)}
            kept = _still_missed(self._before, stamps, set(tried))
        again = {missed.log for missed in self._now}
        paths = {missed.path for missed in self._now if missed.told}
        kept += [
            old
            for old in self._before
            if old.log in logs and old.log not in again and (old.is_loss or old.path not in paths)
        ]
        now = [missed for missed in self._now if missed.log is None or missed.log in logs]
        every = sorted([*kept, *now], key=lambda missed: missed.at)
        self._store.set_meta("missed", every)
        return [self._messages.get(item.what, item.what) for item in every if not item.told]

    def notes(self, names: list[str], logs: Container[int | None]) -> Iterator[str]:
        """`names` and `logs` are those that this run met."""
        if self.skipped:
            yield f"Skipped, as no access logs: {_listed(self.skipped)}."
        paths = set(map(_path, names))
        known = {
            old.path
            for old in stored_trouble(self._store)
            if old.told and (old.path in paths if old.log is None else old.log in logs)
        }
        if known:
            yield f"Still not read in full: {_listed(known)}."


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(sorted(names)[:NAMES_SHOWN]) + more


def _still_missed(
    before: list[Missed], stamps: dict[str, Stamp | None], tried: set[str]
) -> list[Missed]:
    """The troubles with files, less those that this run tried again or found restored."""
    by_stamp = {stamp: name for name, stamp in stamps.items()}
    by_path = {_path(name): name for name in stamps}
    kept = []
    for old in before:
        if old.log is not None or old.stamp is None:
            continue
        if old.stamp in by_stamp:  # rotation may have renamed it
            if by_stamp[old.stamp] not in tried:
                kept.append(msgspec.structs.replace(old, path=_path(by_stamp[old.stamp])))
        elif (name := by_path.get(old.path)) is None:
            kept.append(old)
        elif name not in tried and (stamps[name] or Stamp(0, 0)).size != old.stamp.size:
            kept.append(old)  # a known file has only moved up to its name
    return kept


def _headline(error: InputError) -> str:
    """Later lines quote the log."""
    return storable(str(error).partition("\n")[0])


def _path(name: str) -> str:
    return storable(full_name(name))


def _stamp(name: str) -> Stamp | None:
    try:
        status = os.stat(name)  # noqa: PTH116
    except OSError, ValueError:
        return None
    return Stamp(status.st_size, status.st_mtime_ns) if os.path.isfile(name) else None  # noqa: PTH113
