"""`smds errors`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, rows_asked, shared_options
lazy from smds_cli import telling
lazy from smds_cli.cli import display
lazy from smds_cli.results.errors import ErrorsResult, Failure, SlowPage
lazy from smds_cli.wording import counted, dates, local_day, percent


@click.command("errors")
@shared_options
def command(**options: Any) -> None:
    """What is broken or slow for people?

    Lists the pages, assets and POSTs that failed, with what links to them and whether they still
    fail. Writes errors.json, errors.csv and errors-slow.csv.
    """
    result = call(smds_cli.errors, options)
    present(result, options, lambda: show(result, rows_asked(options)), "errors.csv")


def show(result: ErrorsResult, top: int) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    for title, current, most in (
        ("Still failing", True, top),
        ("Not seen lately", False, max(1, top // 4)),
    ):
        if some := [item for item in result.errors if item.current == current]:
            rows = (_row(item, result.timezone) for item in some[:most])
            columns = (">Visitors", ">Requests", ">Left", ">Status", "Request")
            display.noted_table(
                display.heading(title, most, len(some), "errors.csv"), columns, rows
            )
    if not result.errors:
        display.line(f"\n{result.note or 'No request by a person is known to have failed.'}")
    if result.slow:
        title = display.heading("Slow pages", top, len(result.slow), "errors-slow.csv")
        display.noted_table(
            title, (">Over 1 s", ">Of views", ">Median", "Page"), map(_slow, result.slow[:top])
        )
    elif result.slow is not None:
        display.line("\nNo page often takes the server over a second.")
    parts = (
        [f"{counted(result.unproven, 'failed request')} with no sign of a person"]
        if result.unproven
        else []
    )
    parts += (
        [f"{counted(result.abandoned, 'request')} that the browser gave up (499)"]
        if result.abandoned
        else []
    )
    if parts:
        display.line(f"\nNot listed: {', and '.join(parts)}.", "dim")


def _row(item: Failure, timezone: str) -> tuple[list[Any], list[str]]:
    note = dates(item.first, item.last, timezone)
    if item.spell and item.is_breakdown and item.spell.first != item.first:
        note += f", steadily since {local_day(item.spell.first, timezone)}"
    for words, counts in (("linked from", item.linked_from), ("after", item.seen_last)):
        if counts:
            source, count = next(iter(counts.items()))
            note += f", {words} {source} ({count:,})" + (" and others" if len(counts) > 1 else "")
            break
    left = "" if item.kind == "asset" else item.left
    return [item.visitors, item.requests, left, item.status or "none", telling.request(item)], [
        note
    ]


def _slow(page: SlowPage) -> tuple[list[Any], list[str]]:
    note = f"{percent(page.left_after_slow / page.slow)} left after a slow view"
    if fast := page.views - page.slow:
        note += f", {percent(page.left_after_fast / fast)} after a fast one"
        note += ": a clear difference" if page.drives_away else ""
    note += "" if page.current else "; not slow lately"
    return [page.slow, page.views, f"{page.median_ms / 1000:.1f} s", page.page], [note]
