"""`smds paths`"""

from collections.abc import Iterator
from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.common import REASONS
lazy from smds_cli.results.paths import Failed, FunnelStep, Neighbours, PathsResult, Ranking
lazy from smds_cli.wording import duration

PAGES_SHOWN, LEAKS_SHOWN = 10, 5
TOLD_BY_PAGES = 0.75


@click.command("paths")
@click.option(
    "--page",
    "pages",
    metavar="PAGE",
    multiple=True,
    required=True,
    help="A page or a type, in which * stands for any text. Repeat it for the steps of a funnel.",
)
@shared_options
def command(**options: Any) -> None:
    """What comes before and after a page? Where does a funnel leak?

    With one --page, shows its neighbours, entries, exits and failed requests. With several, shows
    how many sessions reach each in turn, and where the others go. Writes paths.json and paths.csv.
    """
    result = call(smds_cli.paths, options)
    present(result, options, lambda: show(result, options["top"] is not None), "paths.csv")


def show(result: PathsResult, in_full: bool) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    for name, lines in result.unviewed.items():
        reasons = ((count, why, REASONS.get(why, "")) for why, count in lines.items())
        display.table(
            f"{name} has no views. Its lines were left out as:",
            (">Lines", "Reason", "Meaning"),
            reasons,
        )
    if result.page:
        _show_page(result.page, None if in_full else PAGES_SHOWN)
    if result.funnel:
        _show_funnel(result.funnel, None if in_full else LEAKS_SHOWN)
    if result.note:
        display.line(f"\n{result.note}")


def _show_page(page: Neighbours, most: int | None) -> None:
    views, sessions = wording.counted(page.views, "view"), wording.counted(page.sessions, "session")
    if page.views:
        display.line(f"\n{page.page}: {views} in {sessions}.", "bold")
    unlinked = page.views - page.linked_from.total
    for title, edge, count, ranking in (
        ("Before", "(entered the site here)", page.entries, page.before),
        ("Link followed, by the referrer", "(none of the site's)", unlinked, page.linked_from),
        ("After", "(left the site)", page.exits, page.after),
    ):
        # Without referrers there are no links, and without Back or tabs they are no news.
        if page.views and (
            ranking is not page.linked_from or (ranking.total and ranking != page.before)
        ):
            rows = _shares(edge, count, ranking, page.views, most)
            display.table(title, (">Views", ">Share", "Page"), rows)
    _show_failed("Failed requests made from it", page.failed_from, most)
    _show_failed("Failed requests for it", page.failed_for, most)


def _show_funnel(funnel: list[FunnelStep], most: int | None) -> None:
    def share(count: int, total: int) -> str:
        return wording.percent(count / total) if total else ""

    rows = (
        (
            *(number, step.sessions, share(step.sessions, funnel[0].sessions)),
            share(step.sessions, funnel[number - 2].sessions) if number > 1 else "",
            "" if step.median_seconds is None else duration(step.median_seconds),
            step.page,
        )
        for number, step in enumerate(funnel, 1)
    )
    columns = (">Step", ">Sessions", ">Of first", ">Of previous", ">Time", "Page")
    display.table("Funnel", columns, rows)
    display.line(
        "Other pages may come between steps. Time is the median since the step before.", "dim"
    )
    for number, step in enumerate(funnel, 1):
        if step.left:
            title = f"Lost after step {number}: {wording.counted(step.left, 'session')}"
            leaks = _shares("(left the site)", step.exits, step.went_to, step.left, most)
            display.table(title, (">Sessions", ">Share", "Went to"), leaks)
            _show_failed(f"Failed requests made from step {number}'s page", step.failed_from, most)


def _shares(
    edge: str, edge_count: int, ranking: Ranking, total: int, most: int | None
) -> Iterator[tuple[int, str, str]]:
    # Where the commonest pages leave much of it untold, their types say more.
    is_scattered = sum(item.count for item in ranking.pages[:most]) < TOLD_BY_PAGES * ranking.total
    listed = [
        (item.page, item.count) for item in (ranking.types if is_scattered else ranking.pages)
    ]
    listed = listed[:most]
    others = ranking.total - sum(count for _, count in listed)
    for label, count in [(edge, edge_count), *listed, ("(other pages)", others)]:
        if count:
            yield count, wording.percent(count / total), label


def _show_failed(title: str, failed: Failed, most: int | None) -> None:
    rows = (
        (item.count, item.status, display.path([[item.came_from or "(no page)"], [item.page]]))
        for item in failed.requests[:most]
    )
    if failed.total:
        display.table(f"{title}: {failed.total:,}", (">Times", ">Status", "Request"), rows)
