"""The files of the answers that an owner acts on. Each CSV file is one list of its JSON file."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from smds_cli.render.documents import as_csv, as_json
from smds_cli.results.bots import BotsResult
from smds_cli.results.changes import ChangesResult
from smds_cli.results.errors import ErrorsResult
from smds_cli.results.goals import GoalsResult, Marker
from smds_cli.results.paths import Failed, FunnelStep, Neighbours, PathsResult, Ranking
from smds_cli.results.segments import SegmentsResult
from smds_cli.wording import spelled


def _cells(item: Any, fields: str) -> Iterator[Any]:
    for name in fields.split():
        value = getattr(item, name)
        if name == "steps":
            yield spelled(value)
        elif isinstance(value, dict):
            yield "; ".join(f"{key} {count}" for key, count in value.items())
        else:
            yield "; ".join(value) if isinstance(value, list) else value


def _sheet(items: Iterable[Any], fields: str, inner: tuple[str, str] = ("", "")) -> bytes:
    """`inner` names a part that an item may have, and its fields."""
    part, its_fields = inner

    def row(item: Any) -> list[Any]:
        value = getattr(item, part, None)
        rest = _cells(value, its_fields) if value else [None] * len(its_fields.split())
        return [*_cells(item, fields), *rest]

    header = [*fields.split(), *(f"{part}_{name}" for name in its_fields.split())]
    return as_csv(header, map(row, items))


JOURNEY_CHANGE = (
    "id change steps before after share_before share_after visitors_before visitors_after p_value "
    "began"
)
TRAFFIC_CHANGE = (
    "what name status request change before after began ended usual since segment pages p_value"
)


def change_files(result: ChangesResult) -> dict[str, bytes]:
    journeys = (_cells(item, JOURNEY_CHANGE) for item in result.changes)
    return {
        "changes.json": as_json(result),
        "changes.csv": as_csv(JOURNEY_CHANGE.replace("steps", "journey"), journeys),
        "changes-traffic.csv": _sheet(result.traffic, TRAFFIC_CHANGE),
    }


def goal_files(result: GoalsResult) -> dict[str, bytes]:
    ways = (
        (
            name,
            *_cells(way, "steps sessions converted"),
            *(_cells(way, "lift expected p_value") if isinstance(way, Marker) else [None] * 3),
        )
        for name in ("routes", "required", "towards", "away")
        for way in getattr(result, name)
    )
    counts = [(result.goal, result.name, result.converted, result.rate)] if result.goal else []
    goals = [
        *(("goal", *row) for row in counts),
        *(
            (name, *_cells(goal, "goal name converted rate"))
            for name in ("other_goals", "suggested")
            for goal in getattr(result, name)
        ),
    ]
    timeline = result.timeline
    periods = (
        zip(timeline.labels, timeline.sessions, result.conversions, timeline.complete, strict=False)
        if timeline
        else ()
    )
    return {
        "goals.json": as_json(result),
        "goals.csv": as_csv("list steps sessions converted lift expected p_value", ways),
        "goals-rates.csv": as_csv("list goal name converted rate", goals),
        "goals-funnel.csv": _sheet(
            result.funnel, "page sessions converted gave_up exits failed went_to"
        ),
        "goals-timeline.csv": as_csv("period sessions converted complete", periods),
    }


SEGMENT = "name sessions share visitors one_page one_page_share depth converted conversion"
ROUTE = "steps sessions share sessions_elsewhere share_elsewhere"


def segment_files(result: SegmentsResult) -> dict[str, bytes]:
    return {
        "segments.json": as_json(result),
        "segments.csv": _sheet(result.segments, SEGMENT, ("route", ROUTE)),
    }


FAILURE = (
    "page status kind requests visitors recent_visitors sessions left first last current "
    "linked_from seen_last"
)
SPELL = "first requests visitors left served served_before"
SLOW_PAGE = (
    "page views median_ms slow left_after_slow left_after_fast drives_away first last current"
)


def error_files(result: ErrorsResult) -> dict[str, bytes]:
    return {
        "errors.json": as_json(result),
        "errors.csv": _sheet(result.errors, FAILURE, ("spell", SPELL)),
        "errors-slow.csv": _sheet(result.slow or [], SLOW_PAGE),
    }


def bot_files(result: BotsResult) -> dict[str, bytes]:
    labels = result.timeline.labels if result.timeline else []
    periods = (
        (bot.name, bot.kind, label, count)
        for bot in result.bots
        for label, count in zip(labels, bot.timeline, strict=True)
        if count
    )
    return {
        "bots.json": as_json(result),
        "bots.csv": _sheet(result.bots, "name kind requests assets bytes first last pages"),
        "bots-timeline.csv": as_csv("name kind period requests", periods),
        "bots-assistants.csv": _sheet(
            result.assistants, "name crawlers requests bytes sessions converted entries"
        ),
    }


def path_files(result: PathsResult) -> dict[str, bytes]:
    return {
        "paths.json": as_json(result),
        "paths.csv": as_csv("step page what other count", _path_rows(result)),
    }


def _path_rows(result: PathsResult) -> Iterator[tuple[Any, ...]]:
    steps: Sequence[Neighbours | FunnelStep] = [result.page] if result.page else result.funnel
    for number, item in enumerate(steps, 1):
        for name in item.__struct_fields__[1:]:
            value = getattr(item, name)
            if isinstance(value, Ranking):
                rows = [(name, row.page, row.count) for row in value.pages]
                rows += [(f"{name}_type", row.page, row.count) for row in value.types]
                rows.append((f"{name}_total", "", value.total))
            elif isinstance(value, Failed):
                rows = [
                    (
                        f"{name}_{row.status}",
                        spelled([[row.came_from or "-"], [row.page]]),
                        row.count,
                    )
                    for row in value.requests
                ]
            else:
                rows = [(name, "", value)]
            yield from ((number, item.page, *row) for row in rows)
    for page, lines in result.unviewed.items():
        yield from ((None, page, "left_out", why, count) for why, count in lines.items())
