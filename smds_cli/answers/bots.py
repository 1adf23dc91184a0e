"""Who crawls the site, and what the AI companies give back for it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from smds_cli.answers.scope import Scope, timeline_of
from smds_cli.config.clock import iso, zone_named
from smds_cli.config.goal_settings import main_goal
from smds_cli.config.settings import Settings
from smds_cli.model import Sessions, commonest_by_name, distinct
from smds_cli.pages.outside import outside
from smds_cli.results.bots import AI, Assistant, Bot, BotKind, BotsResult
from smds_cli.visits.calendar import Calendar
from smds_cli.visits.lookup import having_seen
from smds_cli.visits.robots import Robot

OTHERS, ENTRIES = "others", 5


def bots(scope: Scope, robots: list[Robot] | None, settings: Settings) -> BotsResult:
    sessions = scope.sessions
    if robots is None or sessions.starts is None:
        return BotsResult(**scope.header, note="This input does not record machines.")
    times = np.concatenate([sessions.starts, *(robot.times for robot in robots)])
    if not len(times):
        return BotsResult(**scope.header)
    calendar = Calendar.of(distinct(times), zone_named(settings.timezone))
    rows = [
        Bot(
            *(robot.name, robot.kind, int(robot.requests.sum()), robot.assets, robot.bytes),
            *(robot.pages, iso(robot.first), iso(robot.last)),
            timeline=calendar.count(robot.times, robot.requests).tolist(),
        )
        for robot in robots
    ]
    rows.sort(key=lambda bot: (-bot.requests, bot.name, bot.kind))
    by_kind = defaultdict(list)
    for bot in rows:
        by_kind[bot.kind].append(bot)
    kinds = [BotKind(kind, len(some), *_totals(some)) for kind, some in by_kind.items()]
    return BotsResult(
        **scope.header,
        requests=sum(bot.requests for bot in rows),
        kinds=sorted(kinds, key=lambda kind: -kind.requests),
        bots=rows,
        assistants=_assistants(by_kind[AI], sessions, settings),
        timeline=timeline_of(calendar, sessions.starts),
        note="Machines have no sessions, so `where` selects only the people."
        if settings.where
        else None,
    )


def _totals(some: Sequence[Bot]) -> tuple[int, int | None]:
    sizes = [bot.bytes for bot in some if bot.bytes is not None]
    return sum(bot.requests for bot in some), sum(sizes) if len(sizes) == len(some) else None


def _assistants(crawlers: list[Bot], sessions: Sessions, settings: Settings) -> list[Assistant]:
    channels, sources, entries = (
        sessions.attributes[key] for key in ("channel", "source", "entry")
    )
    sent = np.flatnonzero(
        np.array([name == "ai" for name in channels.names], np.bool_)[channels.codes]
    )
    arrivals: dict[str, list[int]] = defaultdict(list)
    for code in distinct(sources.codes[sent]).tolist():
        arrivals[_company(sources.names[code] or "")] += sent[sources.codes[sent] == code].tolist()
    theirs = defaultdict(list)
    for bot in crawlers:
        theirs[_company(bot.name)].append(bot)
    goal = main_goal(settings)
    converted = None if goal is None else having_seen(sessions, goal, settings.pages.ignore_case)
    rows = [
        Assistant(
            *(name, [bot.name for bot in theirs[name]], *_totals(theirs[name])),
            sessions=len(arrivals[name]),
            converted=None if converted is None else int(converted[arrivals[name]].sum()),
            entries=commonest_by_name(
                np.bincount(entries.codes[arrivals[name]]), sessions.pages, ENTRIES
            ),
        )
        for name in sorted({*theirs, *arrivals})
    ]
    return sorted(rows, key=lambda row: (row.name == OTHERS, -row.requests, -row.sessions))


def _company(name: str) -> str:
    known = outside().assistants.items()
    return next(
        (company for company, words in known if any(word in name.lower() for word in words)), OTHERS
    )
