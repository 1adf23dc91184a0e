"""Results as JSON and CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import Steps
from smds_cli.results.journeys import Batch, JourneysResult, MineResult
from smds_cli.results.profiles import ProfilesResult

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(result: Any) -> bytes:
    if isinstance(result, MineResult):  # the tree and the batches have files of their own
        result = {name: getattr(result, name) for name in JourneysResult.__struct_fields__}
    return msgspec.json.format(msgspec.json.encode(result)) + b"\n"


def as_text(cell: Any) -> Any:
    """A leading apostrophe stops a spreadsheet from running a log's text as a formula."""
    if isinstance(cell, bool):
        return str(cell).lower()
    return (
        f"'{cell}"
        if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS)
        else cell
    )


def csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(as_text, row) for row in rows)
    return text.getvalue().encode()


def as_csv(header: str | Sequence[str], rows: Iterable[Iterable[Any]]) -> bytes:
    return csv_rows([header.split() if isinstance(header, str) else header]) + csv_rows(rows)


def spelled(steps: Steps) -> str:
    return " > ".join(step[0] if len(step) == 1 else f"({' '.join(step)})" for step in steps)


def _listed(values: Iterable[Any]) -> str:
    return " ".join("?" if value is None else str(value) for value in values)


def journey_files(result: MineResult) -> dict[str, bytes]:
    journeys = (
        (
            *(name, rank, journey.id, spelled(journey.steps), len(journey.steps), journey.sessions),
            *(journey.share, journey.visitors, _listed(journey.reached), journey.direct),
            journey.origin,
        )
        for name, some in (("main", result.journeys), ("long", result.long_journeys))
        for rank, journey in enumerate(some, 1)
    )
    nodes = (
        (
            *(node.id, node.parent, node.page, node.edge, spelled(node.steps or [])),
            *(node.k, node.support, _listed(node.windows or [])),
        )
        for node in result.tree.nodes
    )
    return {
        "journeys.json": as_json(result),
        "journeys.csv": as_csv(
            "list rank id journey steps sessions share visitors reached direct origin", journeys
        ),
        "tree.json": as_json(result.tree),
        "tree.csv": as_csv("id parent page edge pattern k support windows", nodes),
        "batches.csv": as_csv(
            Batch.__struct_fields__, map(msgspec.structs.astuple, result.batches)
        ),
    }


def profile_files(result: ProfilesResult, trends: bool) -> dict[str, bytes]:
    profiles = (
        (
            *(profile.id, profile.name, profile.sessions, profile.share, profile.trend),
            *(profile.entry, profile.depth),
            "; ".join(f"{page} {weight}" for page, weight in profile.pages.items()),
        )
        for profile in result.profiles
    )
    files = {
        "profiles.json": as_json(result),
        "profiles.csv": as_csv("id name sessions share trend entry depth pages", profiles),
    }
    if trends:
        buckets = list(zip(result.labels, result.totals, result.complete, strict=True))
        rows = (
            (
                profile.id,
                profile.name,
                label,
                count,
                total,
                round(count / total, 6) if total else None,
                whole,
            )
            for profile in result.profiles
            for (label, total, whole), count in zip(buckets, profile.timeline, strict=True)
        )
        files["trends.csv"] = as_csv("id name period sessions all_sessions share complete", rows)
    return files


FIGURES = "before after share_before share_after visitors_before visitors_after p_value"


def change_files(result: ChangesResult) -> dict[str, bytes]:
    rows = (
        (
            item.id,
            item.change,
            spelled(item.steps),
            *(getattr(item, name) for name in FIGURES.split()),
        )
        for item in result.changes
    )
    return {
        "changes.json": as_json(result),
        "changes.csv": as_csv(f"id change journey {FIGURES}", rows),
    }
