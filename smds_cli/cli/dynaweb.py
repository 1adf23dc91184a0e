"""`smds dynaweb`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.profiles import Profile, ProfilesResult

SPARK_WIDTH, PAGES_SHOWN = 14, 3


@click.command("dynaweb")
@shared_options
@click.option("--trends", is_flag=True, help="Show each profile's share over time.")
def command(**options: Any) -> None:
    """What kinds of visitors are there, and how do they change?

    Writes profiles.json and profiles.csv and, with --trends, trends.csv.
    """
    result = call(smds_cli.dynaweb, options)
    present(result, options, lambda: show(result, options["trends"]), "profiles.csv")


def show(result: ProfilesResult, trends: bool) -> None:
    def row(profile: Profile) -> tuple[list[Any], list[str]]:
        cells = [profile.id, profile.sessions, wording.percent(profile.share)]
        if timed:
            cells += [display.sparkline(profile.timeline, result.totals, SPARK_WIDTH)]
            cells += [profile.trend or ""]
        entry = [f"from {profile.entry}"] if profile.entry != profile.name else []
        notes = [", ".join([*entry, *wording.habits(profile)])]
        if len(pages := list(profile.pages.items())[:PAGES_SHOWN]) > 1 and not timed:
            notes.append("sees " + ", ".join(f"{page} {weight:.0%}" for page, weight in pages))
        return [*cells, profile.name], notes

    display.overview(result.lines, result.sessions, result.start, result.end)
    if not result.profiles:
        display.line("\nNo kind of visitor stands out: too few sessions are alike.")
        return
    timed = trends and bool(result.labels)
    columns = ["Id", ">Sessions", ">Share", *(["Over time", "Trend"] if timed else []), "Pages"]
    display.noted_table("Kinds of visitors", columns, map(row, result.profiles))
    unlisted = f" {result.unlisted:,} more are in smaller profiles." if result.unlisted else ""
    display.line(
        f"\n{wording.percent(result.unmatched_share)} of sessions fit no profile.{unlisted}"
    )
    if timed and result.unit == "batch":
        display.line("This input has no times, so a trend is that of the last full batch.")
    if trends and result.note:
        display.line(result.note)
