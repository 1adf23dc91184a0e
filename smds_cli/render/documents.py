"""Results as JSON and CSV files."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from smds_cli.results.journeys import Batch, Journey, JourneysResult, MineResult
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.tree import BatchSpan, Tree, TreeAnswer, TreeResult
from smds_cli.wording import spelled

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_json(result: Any) -> bytes:
    if isinstance(result, MineResult):  # the tree and the batches have files of their own
        result = {name: getattr(result, name) for name in JourneysResult.__struct_fields__}
    elif isinstance(result, TreeResult):
        result = {name: getattr(result, name) for name in TreeAnswer.__struct_fields__}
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


def _listed(values: Iterable[Any]) -> str:
    return " ".join("?" if value is None else str(value) for value in values)


JOURNEY = "rank id journey steps sessions share visitors reached direct origin"


def _journey_row(rank: int, journey: Journey) -> tuple[Any, ...]:
    return (
        *(rank, journey.id, spelled(journey.steps), len(journey.steps), journey.sessions),
        *(journey.share, journey.visitors, _listed(journey.reached), journey.direct),
        journey.origin,
    )


def _by_step(counts: Iterable[dict[str, int]]) -> str:
    return " > ".join(
        "; ".join(f"{name} {n}" for name, n in step.items()) or "-" for step in counts
    )


def journey_files(result: MineResult) -> dict[str, bytes]:
    journeys = (
        (name, *_journey_row(rank, journey))
        for name, some in (("main", result.journeys), ("long", result.long_journeys))
        for rank, journey in enumerate(some, 1)
    )
    routes = (
        (
            *_journey_row(rank, route),
            *(_by_step(route.pages), _by_step(detour.types for detour in route.detours)),
        )
        for rank, route in enumerate(result.routes, 1)
    )
    return tree_files(result.tree) | {
        "journeys.json": as_json(result),
        "journeys.csv": as_csv(f"list {JOURNEY}", journeys),
        "routes.csv": as_csv(f"{JOURNEY.replace('journey', 'route')} pages detours", routes),
        "batches.csv": as_csv(
            Batch.__struct_fields__, map(msgspec.structs.astuple, result.batches)
        ),
    }


def tree_files(tree: Tree) -> dict[str, bytes]:
    nodes = (
        (
            *(node.id, node.parent, node.page, node.edge, spelled(node.steps or [])),
            *(node.k, node.support, _listed(node.windows or []), node.sessions),
        )
        for node in tree.nodes
    )
    windows = (
        (node.id, pattern, number, *msgspec.structs.astuple(span), support, sessions)
        for node in tree.nodes
        if (pattern := spelled(node.steps or []))
        for number, (span, support, sessions) in enumerate(
            zip(tree.windows, node.windows or [], node.sessions_in_windows or [], strict=True), 1
        )
    )
    return {
        "tree.json": as_json(tree),
        "tree.csv": as_csv("id parent page edge pattern k support windows sessions", nodes),
        "tree-windows.csv": as_csv(
            ["id", "pattern", "window", *BatchSpan.__struct_fields__, "support", "sessions"],
            windows,
        ),
    }


PROFILE = "id name sessions share trend entry depth"
DESCRIPTION = "channel channel_share device device_share converted conversion"


def profile_files(result: ProfilesResult, trends: bool) -> dict[str, bytes]:
    profiles = (
        (
            *(getattr(profile, name) for name in PROFILE.split()),
            "; ".join(f"{page} {weight}" for page, weight in profile.pages.items()),
            *(getattr(profile, name) for name in DESCRIPTION.split()),
        )
        for profile in result.profiles
    )
    files = {
        "profiles.json": as_json(result),
        "profiles.csv": as_csv(f"{PROFILE} pages {DESCRIPTION}", profiles),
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
