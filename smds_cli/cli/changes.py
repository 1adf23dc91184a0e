"""`smds changes`"""

from typing import Any

import click
lazy from rich.text import Text

import smds_cli
from smds_cli.cli.options import call, present, setting_options, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.changes import ChangesResult

CHANGE_OPTIONS = "period:LENGTH baseline_periods:N significance:N min_ratio:N"
COLOURS = {"new": "green", "rising": "green", "falling": "yellow", "gone": "red"}


@click.command("changes")
@shared_options
@setting_options(CHANGE_OPTIONS)
def command(**options: Any) -> None:
    """What is new, rising, falling or gone?

    Compares the latest complete period with those before. Writes changes.json and changes.csv.
    """
    result = call(smds_cli.changes, options)
    present(result, options, lambda: show(result), "changes.csv")


def show(result: ChangesResult) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if result.latest:
        display.line(f"\n{wording.comparison(result)}")
    if result.changes:
        rows = (
            (
                Text(item.change, COLOURS[item.change]),
                f"{item.before:,} ({wording.percent(item.share_before)})",
                f"{item.after:,} ({wording.percent(item.share_after)})",
                display.path(item.steps),
            )
            for item in result.changes
        )
        display.table("", ("Change", ">Before", ">Latest", "Steps"), rows)
    elif result.latest:
        display.line(f"\n{wording.no_change(result)}")
    if result.note:
        display.line(f"\n{result.note}")
