"""Describes a store, and where a run's lines went."""

from collections import Counter

import numpy as np

from smds_cli.api.opening import Run
from smds_cli.results.status import Example, Explanation, LastRun, LogStatus, Status
from smds_cli.schema import HOST_MARK
from smds_cli.store import blocks, logs
from smds_cli.store.database import FILE_NAME, FORMAT_VERSION, Store
from smds_cli.store.logs import StoredLog
from smds_cli.visits.calendar import iso

EXAMPLES = 5


def explanation(run: Run) -> Explanation:
    header, examples = run.header, dict(run.ingested.examples)
    for reason, counts in run.examples.items():
        ids = np.array(sorted(counts))
        words = blocks.words(run.store, "agent" if reason == "bot.named" else "page", ids)
        for word, count in zip(words, map(counts.__getitem__, ids.tolist()), strict=True):
            examples.setdefault(reason, Counter())[word.replace(HOST_MARK, "")] += count
    return Explanation(
        **header,
        sources=_sources(list(run.ingested.ledger.sources.values())),
        examples={
            reason: [
                Example(*item)
                for item in sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:EXAMPLES]
            ]
            for reason, counts in sorted(examples.items())
        },
    )


def status(store: Store) -> Status:
    records, index = logs.sources(store), blocks.index(store)
    return Status(
        format_version=FORMAT_VERSION,
        bytes=(store.folder / FILE_NAME).stat().st_size if store.folder else 0,
        lines=sum(sum(record.reasons.values()) for record in records),
        requests=int(index.counts.sum()),
        start=iso(int(index.firsts.min())) if len(index.ids) else None,
        end=iso(int(index.lasts.max())) if len(index.ids) else None,
        last_run=store.meta("last_run", LastRun),
        sources=_sources(records),
        vanished=[record.name for record in records if record.vanished],
    )


def _sources(records: list[StoredLog]) -> list[LogStatus]:
    """An unfinished last line is shown as part of its file."""
    rows: dict[int, LogStatus] = {}
    for record in records:
        start = iso(record.first_second) if record.first_second >= 0 else None
        owner = (record.unfinished and record.unfinished.parent) or record.id
        row = rows.setdefault(owner, LogStatus(record.name, record.formats, 0, start))
        row.lines += sum(record.reasons.values())
    return sorted(rows.values(), key=lambda row: (row.start or "", row.name))
