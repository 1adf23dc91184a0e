"""The findings that describe a site as it is. They come after all that calls for action."""

from collections.abc import Iterator, Sequence
from typing import Literal

from smds_cli.answers.statistics import deviance
from smds_cli.results.journeys import Journey, MineResult
from smds_cli.results.paths import Overview
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import Finding
from smds_cli.telling import way
from smds_cli.wording import counted, percent, whole_log

FEWEST_SESSIONS, FEWEST_VISITORS = 10, 5
USUAL_WAY_ON = 1 / 3
"""A step that fewer take is one choice among many, and not taking it is no drop-off."""
CLEAR_TREND = 5**2
TREND_HEADLINES = {
    "emerging": "A new kind of visitor is emerging",
    "growing": "One kind of visitor is growing",
    "fading": "One kind of visitor is fading",
    "returning": "One kind of visitor is back",
}


def of_site(
    mine: MineResult, profiles: ProfilesResult, overview: Overview, has_changed: bool
) -> list[Finding]:
    """Where traffic or a journey `has_changed`, the profiles' trends would only tell that again."""
    return [
        *_journeys(mine),
        *(() if has_changed else _profiles(profiles)),
        *_entry(overview, mine),
    ]


def of_no_sessions(mine: MineResult) -> Finding:
    text = f"{counted(mine.lines.read, 'line')} gave no page view by a person."
    if views := sum(mine.lines.dropped.get(why, 0) for why in ("not_selected", "outside_period")):
        text = f"The selection leaves out all {counted(views, 'page view')}."
    return Finding("lines", "There are no sessions", text)


def _journeys(mine: MineResult) -> Iterator[Finding]:
    lists = mine.in_reading_order()
    topic: Literal["routes", "journeys"] = "routes" if lists.routes_lead else "journeys"
    rows: Sequence[Journey] = lists.routes if lists.routes_lead else lists.journeys
    if not rows:
        return
    top = max(rows, key=lambda journey: journey.sessions)
    text = (
        f"{counted(top.sessions, 'session')} ({percent(top.share)}) went {way(top.steps)}"
        f"{whole_log(mine)}, "
        f"{top.direct:,} of them with no other page in between."
    )
    if top.visitors >= FEWEST_VISITORS:
        yield Finding(topic, f"The busiest of the main {topic}", text, top.steps)
    # Most sessions leave any first page; a loss says more once people are under way.
    leaks = [
        (journey.reached[step - 1] - journey.reached[step], step, journey)
        for journey in rows
        for step in range(2, len(journey.steps))
        if journey.reached[step] >= USUAL_WAY_ON * journey.reached[step - 1]
        and journey.steps[step] not in journey.steps[:step]  # one more post is no way on
        and journey.steps[step] != ["/"]
    ]
    if leaks and (leak := max(leaks, key=lambda leak: leak[0]))[0] >= FEWEST_SESSIONS:
        lost, step, journey = leak
        text = (
            f"Of the {journey.reached[step - 1]:,} sessions that went {way(journey.steps[:step])}"
            f"{whole_log(mine)}, "
            f"{lost:,} ({percent(lost / journey.reached[step - 1])}) did not go on to "
            f"{way(journey.steps[step : step + 1])}."
        )
        yield Finding(topic, "Where a common route loses people", text, journey.steps[: step + 1])


def _entry(overview: Overview, mine: MineResult) -> Iterator[Finding]:
    first = max(overview.main_pages, key=lambda page: page.entries)
    if first.entries:
        text = (
            f"{counted(first.entries, 'session')} ({percent(first.entries / mine.sessions)}) "
            f"started at {first.page}{whole_log(mine)}, and "
            f"{percent(first.exits / first.views)} of its views ended a session."
        )
        yield Finding("pages", "The main way in", text, [[first.page]])


def _profiles(result: ProfilesResult) -> Iterator[Finding]:
    """A trend is told only if the last quarter of the log bears it out."""
    cut = len(result.totals) * 3 // 4
    earlier, later = sum(result.totals[:cut]), sum(result.totals[cut:])
    for profile in result.profiles if earlier and later else ():
        before, after = sum(profile.timeline[:cut]), sum(profile.timeline[cut:])
        # By the clock too, as a flood of other visitors also shrinks a share.
        chances = later / (earlier + later), 1 - cut / len(result.totals)
        direction = -1 if profile.trend == "fading" else 1
        lean = min(direction * float(deviance(after, before + after, some)) for some in chances)
        headline = TREND_HEADLINES.get(profile.trend or "")
        if headline and lean >= CLEAR_TREND:
            since = ("batch " if result.unit == "batch" else "") + result.labels[cut]
            text = (
                f"The visitors of {profile.name} made {percent(after / later)} of the sessions "
                f"from {since} on, against {percent(before / earlier)} before. Most often they "
                f"start at {profile.entry}."
            )
            yield Finding("profiles", headline, text, [[profile.entry]])
            return
