"""Erases old facts, and all that only they gave to the store."""

from collections import Counter

import numpy as np

from smds_cli.facts import TABLES
from smds_cli.model import row_count
from smds_cli.schema import WORD_FIELDS
from smds_cli.store import blocks, cache, logs, words
from smds_cli.store.database import Store
from smds_cli.store.traffic import requests_by_hour


def cut_off(store: Store) -> int:
    """The second before which the store keeps nothing, whatever is read later."""
    return store.meta("forgotten_before", int) or 0


def latest_before(store: Store, second: int) -> int:
    """The time of the last stored line before this second, or -1."""
    index, latest = blocks.index(store), -1
    for at in index.touching(0, second).tolist():
        times = index.lasts[[at]]
        if times[0] >= second:
            times = blocks.read_facts(store, int(index.ids[at])).times()
        latest = max(latest, int(times[times < second].max()))
    return latest


def erase_before(store: Store, second: int) -> int:
    """Returns the lines erased. From now on they count as `forgotten`."""
    if second > cut_off(store):
        store.set_meta("forgotten_before", second)
    if not store.sql.execute("select 1 from blocks where first < ?", [second]).fetchone():
        return 0
    index, records = blocks.index(store), {log.id: log for log in logs.stored_logs(store)}
    erased = 0
    for at in index.touching(0, second).tolist():
        record = records[int(index.logs[at])]
        lines = _trim(store, int(index.ids[at]), record.id, second)
        record.reasons = dict(Counter(record.reasons) - lines + Counter(forgotten=lines.total()))
        logs.save_log(store, record)
        erased += lines.total()
    _erase_unused_words(store)
    cache.drop_memos(store)
    store.scrub_on_commit()
    return erased


def _trim(store: Store, block: int, log: int, second: int) -> Counter[str]:
    """Cuts a block down to its facts from `second` on. Returns the lines that went, by reason."""
    facts = blocks.read_facts(store, block)
    kept = facts.part({table: facts.tables[table]["time"] >= second for table in TABLES})
    blocks.remove(store, [block])
    blocks.put(store, log, kept, block)
    times = facts.tables["requests"]["time"]
    store.sql.executemany(
        "insert into forgotten values (?, ?) "
        "on conflict (hour) do update set requests = requests + excluded.requests",
        requests_by_hour(times[times < second]).items(),
    )
    requests = len(times) - row_count(kept.tables["requests"])
    return Counter(request=requests, asset=facts.line_count() - kept.line_count() - requests)


def _erase_unused_words(store: Store) -> None:
    used = {field: np.zeros(words.word_count(store, field), np.bool_) for field in WORD_FIELDS}
    for block in blocks.index(store).ids.tolist():
        facts = blocks.read_facts(store, block)
        for columns in (facts.senders, *facts.tables.values()):
            for field in columns.keys() & used.keys():
                used[field][columns[field]] = True
    for field, mask in used.items():
        words.erase_unused(store, field, mask)
