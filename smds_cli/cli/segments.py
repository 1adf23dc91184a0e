"""`smds segments`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, rows_asked, shared_options
lazy from smds_cli.cli import display
lazy from smds_cli.results.segments import Segment, SegmentsResult
lazy from smds_cli.wording import percent, spelled


@click.command("segments")
@click.option(
    "--by", metavar="KEY", help="channel (the default), source, campaign, device, host or entry."
)
@shared_options
def command(**options: Any) -> None:
    """Where do visitors come from, and how do they differ?

    Splits the sessions by one key. With --goal, adds conversion. Writes segments.json and
    segments.csv.
    """
    result = call(smds_cli.segments, options)
    present(result, options, lambda: show(result, rows_asked(options)), "segments.csv")


def show(result: SegmentsResult, top: int) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if result.segments:
        title = display.heading(
            f"Sessions by {result.by}", top, len(result.segments), "segments.csv"
        )
        columns = [">Sessions", ">Share", ">One page", ">Depth"]
        columns += [">Converted"] * bool(result.goal) + [result.by.capitalize()]
        display.noted_table(title, columns, map(_row, result.segments[:top]))
        display.line(
            "\nDepth is the mean number of pages. A route is shown where one clearly sets "
            "its segment apart.",
            "dim",
        )
    if result.note:
        display.line(f"\n{result.note}")


def _row(item: Segment) -> tuple[list[Any], list[str]]:
    cells = [item.sessions, percent(item.share), percent(item.one_page_share), f"{item.depth:.1f}"]
    if item.conversion is not None:
        cells.append(f"{item.converted:,} ({percent(item.conversion)})")
    notes = []
    if route := item.route:
        notes.append(
            f"{percent(route.share)} take {spelled(route.steps)} (others: "
            f"{percent(route.share_elsewhere)})"
        )
    return [*cells, item.name or "(none)"], notes
