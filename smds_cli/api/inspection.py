"""Describes a store, and where a run's lines went."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from smds_cli.api.stages import Stages
from smds_cli.config.clock import iso
from smds_cli.ingest.trouble import stored_trouble
from smds_cli.results.status import Example, Explanation, LastRun, LogStatus, MissedInput, Status
from smds_cli.store import blocks, logs, retention
from smds_cli.store.database import Store
from smds_cli.store.logs import StoredLog
from smds_cli.store.migrations import FORMAT_VERSION

EXAMPLES, CALLS = 5, 30


def explanation(stages: Stages, with_examples: bool) -> Explanation:
    scope, examples = stages.scope, stages.run.ingested.examples | stages.history.examples
    for reason, views in stages.selection.left_out.items() if with_examples else ():
        if views.any():
            examples[reason] = +Counter(
                dict(zip(scope.sessions.pages, views.tolist(), strict=False))
            )
    return Explanation(
        **scope.header,
        sources=_described(logs.stored_logs(stages.run.store)),
        examples={why: _commonest(counts, EXAMPLES) for why, counts in sorted(examples.items())},
        own_hosts=stages.history.own_hosts,
        site=replace(stages.history.learnt, calls=_commonest(examples.get("call", {}), CALLS)),
    )


def _commonest(counts: Mapping[str, int], most: int) -> list[Example]:
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [Example(*item) for item in ordered[:most]]


def status(store: Store) -> Status:
    records, index = logs.stored_logs(store), blocks.index(store)
    return Status(
        format_version=FORMAT_VERSION,
        bytes=store.size(),
        lines=logs.line_counts(records).total(),
        requests=int(index.counts.sum()),
        start=iso(int(index.firsts.min())) if len(index.ids) else None,
        end=iso(int(index.lasts.max())) if len(index.ids) else None,
        last_run=store.meta("last_run", LastRun),
        sources=_described(records),
        vanished=[record.name for record in records if record.vanished],
        missed=[MissedInput(item.path, item.what, item.at) for item in stored_trouble(store)],
        forgotten_before=iso(second) if (second := retention.cut_off(store)) else None,
    )


def _described(records: list[StoredLog]) -> list[LogStatus]:
    """An unfinished last line is shown as part of its file."""
    rows: dict[int, LogStatus] = {}
    for record in records:
        start = iso(record.first_second) if record.first_second >= 0 else None
        row = rows.setdefault(record.whole, LogStatus(record.name, record.formats, 0, start))
        row.lines += sum(record.reasons.values())
    return sorted(rows.values(), key=lambda row: (row.start or "", row.name))
