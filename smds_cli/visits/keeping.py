"""A store's whole history, and its copy in the store, from which a question is answered at once.

Nothing here loads the compiler.
"""

from collections import Counter
from dataclasses import dataclass, field

import msgspec
import numpy as np

from smds_cli.config.load import layer_from
from smds_cli.config.settings import CLEANING, Settings
from smds_cli.model import (
    Columns,
    Labels,
    PageTypes,
    Sequences,
    Sessions,
    offsets_of,
    ranks_of,
)
from smds_cli.results.status import Learnt
from smds_cli.store import blocks, cache, logs
from smds_cli.store.database import Store
from smds_cli.store.packing import PackedColumns, pack_columns
from smds_cli.visits.surplus import Found

MEMO = "history"
ROWS_PER_MB, MOST_ROWS = 6000, 20_000_000
"""The copy is made and read in memory, so a larger history gets none."""
_NO_PAGE, _PAGE_BEFORE = 1, 0


@dataclass(frozen=True)
class History:
    """Every line read is a view in `sessions`, or counted in `dropped`."""

    sessions: Sessions
    dropped: Counter[str]
    notes: list[str] = field(default_factory=list)
    own_hosts: list[str] = field(default_factory=list)
    learnt: Learnt = field(default_factory=Learnt)
    machines: Columns | None = None  # the requests of those with no name
    repeats: list[Found] = field(default_factory=list)
    # These two are made on request, and never kept.
    examples: dict[str, Counter[str]] = field(default_factory=dict)
    of_watched: Counter[str] = field(default_factory=Counter)


class _Table(msgspec.Struct):
    types: dict[str, str]
    data: bytes


class _Copy(msgspec.Struct):
    tables: dict[str, _Table]
    pages: list[str]
    hosts: tuple[str, ...]
    links: tuple[str, ...]
    type_names: list[str]
    values: dict[str, list[str | None]]  # of each attribute
    dropped: dict[str, int]
    notes: list[str]
    own_hosts: list[str]
    learnt: Learnt
    repeats: list[Found]


def keep(store: Store, settings: Settings, history: History) -> None:
    """`history` must be a detailed one."""
    sessions, key = history.sessions, _key(store, settings)
    cache.keep_only(store, MEMO, [])
    assert sessions.types and sessions.actions and history.machines
    rows = len(sessions.sequences.tokens) + len(sessions.actions["time"])
    if rows + len(history.machines["time"]) > min(ROWS_PER_MB * settings.memory_mb, MOST_ROWS):
        return
    tables = _tables(sessions) | {
        "machines": history.machines,
        "pages": {"type": sessions.types.codes},
        "types": {"is_shared": sessions.types.is_shared},
        "attributes": {name: labels.codes for name, labels in sessions.attributes.items()},
    }
    copy = _Copy(
        tables={
            name: _Table(
                {key: some.dtype.str for key, some in table.items()}, pack_columns(store, table)
            )
            for name, table in tables.items()
        },
        pages=sessions.pages,
        hosts=sessions.hosts,
        links=sessions.links,
        type_names=sessions.types.names,
        values={name: list(labels.names) for name, labels in sessions.attributes.items()},
        dropped=history.dropped,
        notes=history.notes,
        own_hosts=history.own_hosts,
        learnt=history.learnt,
        repeats=history.repeats,
    )
    cache.remember(store, MEMO, key, copy)


def kept(store: Store, settings: Settings) -> History | None:
    if (copy := cache.recall(store, MEMO, _key(store, settings), _Copy)) is None:
        return None
    tables = {
        name: PackedColumns(store, table.data).columns(table.types)
        for name, table in copy.tables.items()
    }
    of_sessions, views = tables["sessions"], tables["views"]
    sequences = Sequences(views["page"] << 1, offsets_of(of_sessions["length"]))
    ends, referrers = np.cumsum(of_sessions["later"]), views["referrer"]
    passed = np.cumsum(views["pause"], dtype=np.int64)
    starts = ends - of_sessions["seconds"] - passed[sequences.offsets[:-1]]
    sessions = Sessions(
        pages=copy.pages,
        sequences=sequences,
        visitors=of_sessions["visitor"].astype(np.uint64),
        times=(passed + np.repeat(starts, sequences.lengths)).astype(np.uint32),
        ends=ends,
        actions=tables["actions"] | {"visitor": tables["actions"]["visitor"].astype(np.uint64)},
        hosts=copy.hosts,
        types=PageTypes(tables["pages"]["type"], copy.type_names, tables["types"]["is_shared"]),
        durations=views.get("duration"),
        attributes={
            name: Labels(tables["attributes"][name], names) for name, names in copy.values.items()
        },
        referring_pages=np.where(
            referrers == _PAGE_BEFORE, np.roll(views["page"], 1), referrers - _NO_PAGE - 1
        ),
        links=copy.links,
    )
    return History(
        *(sessions, Counter(copy.dropped), copy.notes, copy.own_hosts, copy.learnt),
        machines=tables["machines"],
        repeats=copy.repeats,
    )


def _tables(sessions: Sessions) -> dict[str, Columns]:
    """In the forms that pack best: differences for times, and ranks for hashes."""
    times, ends, starts, actions = sessions.times, sessions.ends, sessions.starts, sessions.actions
    assert times is not None and ends is not None and starts is not None
    assert actions is not None and sessions.referring_pages is not None
    pages, referrers = sessions.sequences.tokens >> 1, sessions.referring_pages
    pauses = np.diff(times, prepend=times[:1])
    pauses[sessions.sequences.offsets[:-1]] = 0
    ranks = ranks_of(np.concatenate([sessions.visitors, actions["visitor"]]))
    return {
        "sessions": {
            "length": sessions.sequences.lengths,
            "visitor": ranks[: len(sessions)],
            "later": np.diff(ends, prepend=0),
            "seconds": ends - starts,
        },
        "views": {
            "page": pages,
            "pause": pauses,
            "referrer": np.where(
                referrers == np.roll(pages, 1), _PAGE_BEFORE, referrers + _NO_PAGE + 1
            ),
        }
        | ({} if sessions.durations is None else {"duration": sessions.durations}),
        "actions": actions | {"visitor": ranks[len(sessions) :]},
    }


def _key(store: Store, settings: Settings) -> bytes:
    lines = logs.line_counts(logs.stored_logs(store))
    return cache.key_of(
        layer_from(settings, CLEANING), blocks.index(store).ids.tolist(), dict(lines)
    )
