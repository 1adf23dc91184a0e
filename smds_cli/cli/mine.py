"""`smds mine`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, setting_options, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.journeys import Journey, JourneysResult

JOURNEY_OPTIONS = (
    "min_length:N max_length:N starts_at:PAGE through:PAGE ends_at:PAGE min_size:N "
    "min_similarity:N k:N length_tolerance:N refresh_rank:N history_batches:N"
)
LONG_SHOWN = 5


@click.command("mine")
@shared_options
@setting_options(JOURNEY_OPTIONS)
def command(**options: Any) -> None:
    """Which journeys do visitors take?

    LOG is a file, a folder, a glob or - for standard input. Writes journeys.json, journeys.csv,
    tree.json, tree.csv and batches.csv.
    """
    result = call(smds_cli.mine, options)
    present(result, options, lambda: show(result), "journeys.csv")


def show(result: JourneysResult) -> None:
    def table(title: str, journeys: list[Journey]) -> None:
        rows = (
            (item.sessions, wording.percent(item.share), item.direct, display.path(item.steps))
            for item in journeys
        )
        display.table(title, (">Sessions", ">Share", ">Direct", "Steps"), rows)

    display.overview(result.lines, result.sessions, result.start, result.end)
    explained = result.explained
    if not result.journeys:
        why = (
            "No journey fits the settings"
            if explained.multi_page_sessions
            else "No session has two pages"
        )
        display.line(f"\n{why}. `smds sessions --explain` shows where the lines went.")
        return
    table("Journeys", result.journeys)
    if result.long_journeys:
        count = len(result.long_journeys)
        more = f" ({LONG_SHOWN} of {count}; all are in journeys.csv)" if count > LONG_SHOWN else ""
        table("Long, rare journeys" + more, result.long_journeys[:LONG_SHOWN])
    display.line(
        f"\nThe journeys occur in {explained.sessions:,} of the "
        f"{wording.counted(explained.multi_page_sessions, 'multi-page session')} and explain "
        f"{wording.percent(explained.share_of_views)} of their page views. Other pages may come "
        "between steps; Direct counts the sessions with none."
    )
