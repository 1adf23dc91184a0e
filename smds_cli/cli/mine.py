"""`smds mine`"""

from collections.abc import Sequence
from typing import Any

import click

import smds_cli
from smds_cli.cli.options import SMDS, call, present, setting_options, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.journeys import Journey, JourneysResult, Route

JOURNEY_OPTIONS = f"min_length:N max_length:N starts_at:PAGE through:PAGE ends_at:PAGE {SMDS}"
START_SHOWN, PAGES_SHOWN, USUAL_DETOUR = 5, 3, 0.1


@click.command("mine")
@shared_options
@setting_options(JOURNEY_OPTIONS)
def command(**options: Any) -> None:
    """Which routes and journeys do visitors take?

    LOG is a file, a folder, a glob or - for standard input. Routes lead over page types, such as
    /shop/{name}, and journeys over single pages. Writes journeys.json, routes.csv, journeys.csv,
    batches.csv and the files of `smds tree`.
    """
    result = call(smds_cli.mine, options)
    file = "routes.csv" if result.in_reading_order().routes_lead else "journeys.csv"
    present(result, options, lambda: show(result), file)


def show(result: JourneysResult) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if not result.journeys and not result.routes:
        why = (
            "No journey fits the settings"
            if result.explained.multi_page_sessions
            else "No session has two pages"
        )
        display.line(f"\n{why}. `smds sessions --explain` shows where the lines went.")
        return
    routes_lead, routes, journeys, long = result.in_reading_order()
    if routes_lead:
        _table("Routes", routes)
        _start_of("Journeys over single pages", journeys, "journeys.csv")
    else:
        _table("Journeys", journeys)
        _start_of("Routes over page types", routes, "routes.csv")
    _start_of("Long, rare journeys", long, "journeys.csv")
    explained = result.explained_by_routes if routes_lead else result.explained
    display.line(
        f"\nThe {'routes' if routes_lead else 'journeys'} occur in {explained.sessions:,} of the "
        f"{wording.counted(explained.multi_page_sessions, 'multi-page session')} and explain "
        f"{wording.percent(explained.share_of_views)} of their page views. Other pages may come "
        "between steps; Direct counts the sessions with none."
    )
    if any(route.has_types for route in routes):
        display.line("A step with braces stands for many pages; `smds types` lists them.")


def _start_of(title: str, journeys: Sequence[Journey], file: str) -> None:
    if journeys:
        _table(display.heading(title, START_SHOWN, len(journeys), file), journeys[:START_SHOWN])


def _table(title: str, journeys: Sequence[Journey]) -> None:
    rows = (
        (
            (item.sessions, wording.percent(item.share), item.direct, display.path(item.steps)),
            _notes(item) if isinstance(item, Route) else [],
        )
        for item in journeys
    )
    display.noted_table(title, (">Sessions", ">Share", ">Direct", "Steps"), rows)


def _notes(route: Route) -> list[str]:
    """The commonest page behind each type, and the commonest detour."""
    pages = [
        f"{page} ({count:,})"
        for [step], behind in zip(route.steps, route.pages, strict=True)
        for page, count in list(behind.items())[:1]
        if page != step
    ]
    notes = ["most often " + ", ".join(pages[:PAGES_SHOWN])] if pages else []
    detours = [
        (count, f"detour after step {number}: {name} ({count:,})")
        for number, detour in enumerate(route.detours, 1)
        for name, count in detour.types.items()
        if count >= max(2, USUAL_DETOUR * route.sessions)
    ]
    return notes + [text for _, text in sorted(detours, key=lambda item: -item[0])[:1]]
