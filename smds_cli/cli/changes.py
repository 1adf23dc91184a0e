"""`smds changes`"""

from typing import Any

import click
lazy from rich.text import Text

import smds_cli
from smds_cli.cli.options import call, present, setting_options, shared_options
lazy from smds_cli import telling, wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.changes import Change, ChangesResult, TrafficChange

CHANGE_OPTIONS = "period:LENGTH baseline_periods:N significance:N min_ratio:N"
COLOURS = {"new": "green", "rising": "green", "falling": "yellow", "gone": "red"}
DIFFERENCES = {"new": "only", "rising": "more", "falling": "less", "gone": "never"}


@click.command("changes")
@click.option("--at", metavar="DATE", help="Compare the time from this date on with that before.")
@click.option("--vs", metavar="KEY=VALUE", help="Compare this segment with the other sessions.")
@shared_options
@setting_options(CHANGE_OPTIONS)
def command(**options: Any) -> None:
    """What is new, rising, falling or gone?

    Compares the latest complete period with those before: totals, channels, entry pages, errors and
    goals, then routes and journeys. Writes changes.json, changes-traffic.csv and changes.csv.
    """
    result = call(smds_cli.changes, options)
    present(
        result,
        options,
        lambda: show(result),
        "changes-traffic.csv" if result.traffic else "changes.csv",
    )


def show(result: ChangesResult) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if result.latest:
        display.line(f"\n{wording.comparison(result)}")
    if result.vs:
        _show_differences(result)
    else:
        _show_changes(result)
    if result.latest and not (result.traffic or result.changes):
        display.line(f"\n{wording.no_change(result)}")
    if result.note:
        display.line(f"\n{result.note}")


def _show_changes(result: ChangesResult) -> None:
    for row in result.traffic:
        if row.cause is None:
            display.line(f"\n{telling.traffic_headline(row)}", "bold")
            display.line(telling.traffic_sentence(row, result))
    rows = (
        (
            Text(item.change, COLOURS[item.change]),
            *_counts(item, result),
            *(item.began or "", display.path(item.steps)),
        )
        for item in result.changes
    )
    if result.changes:
        display.table(
            "Routes and journeys", ("Change", ">Before", ">Latest", "Since", "Steps"), rows
        )


def _show_differences(result: ChangesResult) -> None:
    rows = [
        *(
            (DIFFERENCES[row.change], *_counts(row, result), telling.subject(row))
            for row in result.traffic
        ),
        *(
            (DIFFERENCES[row.change], *_counts(row, result), display.path(row.steps))
            for row in result.changes
        ),
    ]
    if rows:
        display.table("", ("Here", ">Others", ">Segment", "What"), rows)


def _counts(row: Change | TrafficChange, result: ChangesResult) -> list[str]:
    assert result.baseline and result.latest
    return [
        f"{count:,} ({wording.percent(count / period.sessions)})"
        for count, period in ((row.before, result.baseline), (row.after, result.latest))
    ]
