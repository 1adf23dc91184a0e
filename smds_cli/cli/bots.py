"""`smds bots`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, rows_asked, shared_options
lazy from smds_cli.cli import display
lazy from smds_cli.results.bots import UNNAMED, Assistant, Bot, BotsResult
lazy from smds_cli.results.common import REASONS
lazy from smds_cli.wording import counted, percent, size

SPARK_WIDTH, NAMES_SHOWN = 14, 2


@click.command("bots")
@shared_options
def command(**options: Any) -> None:
    """Who crawls the site, and what do AI crawlers give back?

    Counts every request of each machine, assets included. Writes bots.json and three CSV files.
    """
    result = call(smds_cli.bots, options)
    present(result, options, lambda: show(result, rows_asked(options)), "bots.csv")


def show(result: BotsResult, top: int) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if result.bots:
        kinds = (
            (
                kind.requests,
                percent(kind.requests / result.requests),
                size(kind.bytes),
                kind.bots,
                kind.kind,
            )
            for kind in result.kinds
        )
        title = f"Machines made {counted(result.requests, 'request')}, assets included"
        display.table(title, (">Requests", ">Share", ">Bytes", ">Names", "Kind"), kinds)
        columns = (">Requests", ">Bytes", "Over time", "Kind", "Name")
        title = display.heading("Machines", top, len(result.bots), "bots.csv")
        display.noted_table(title, columns, map(_bot, result.bots[:top]))
    elif not result.note:
        display.line("\nNo machine was found.")
    if result.assistants:
        heads = (">Crawled", ">Bytes", ">Sessions sent", "Company")
        display.noted_table(
            "AI: requests taken, and people sent", heads, map(_assistant, result.assistants)
        )
    if result.note:
        display.line(f"\n{result.note}")


def _bot(bot: Bot) -> tuple[list[Any], list[str]]:
    notes = [REASONS[f"bot.{bot.name}"]] if bot.kind == UNNAMED else []
    parts = [counted(bot.assets, "asset")] if bot.assets else []
    parts += [f"{page} ({count:,})" for page, count in bot.pages.items()][:NAMES_SHOWN]
    course = display.sparkline(bot.timeline, None, SPARK_WIDTH)
    return [bot.requests, size(bot.bytes), course, bot.kind, bot.name], [*notes, ", ".join(parts)]


def _assistant(row: Assistant) -> tuple[list[Any], list[str]]:
    notes = ["crawls as " + ", ".join(row.crawlers)] if row.crawlers else []
    if row.entries:
        pages = [f"{page} ({count:,})" for page, count in row.entries.items()][:NAMES_SHOWN]
        converted = "" if row.converted is None else f"; {row.converted:,} converted"
        notes.append(f"sends people to {', '.join(pages)}{converted}")
    return [row.requests, size(row.bytes), row.sessions, row.name], notes
