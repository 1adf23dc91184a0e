"""`smds tree`"""

from datetime import datetime
from typing import Any

import click

import smds_cli
from smds_cli.cli.options import SMDS, call, present, setting_options, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.config.clock import zone_named
lazy from smds_cli.results.tree import TreeAnswer, Window


@click.command("tree")
@click.option(
    "--page",
    "pages",
    metavar="PAGE",
    multiple=True,
    help="Only the patterns that start at this page. Repeat it for a longer prefix.",
)
@click.option("--whole", is_flag=True, help="The pages are a whole pattern, not a prefix.")
@click.option("--last", type=int, metavar="N", help="Only the windows with the last N batches.")
@shared_options
@setting_options(SMDS)
def command(**options: Any) -> None:
    """How has a pattern's support moved over the batches?

    Asks the SMDS paper's tree of patterns, whose windows of time widen with age. Writes the whole
    tree as tree.json, tree.csv and tree-windows.csv.
    """
    result = call(smds_cli.tree, options)
    present(result, options, lambda: show(result), "tree-windows.csv")


def show(result: TreeAnswer) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if not result.windows:
        display.line("\nThere are no sessions. `smds sessions --explain` shows where lines went.")
        return
    asked, zone = " > ".join(result.question.pages), zone_named(result.timezone)

    def row(window: Window) -> list[Any]:
        batches = "-".join(map(str, dict.fromkeys((window.first_batch, window.last_batch))))
        ends = (datetime.fromisoformat(end) for end in (window.start, window.end) if end)
        dates = " to ".join(f"{end.astimezone(zone):%Y-%m-%d %H:%M}" for end in ends)
        exact = [window.sessions] if asked else []
        return [batches, window.all_sessions, window.support, *exact, dates]

    title = "the pattern" if result.question.whole else "patterns that start with"
    columns = [">Batches", ">Sessions", ">Support", *[">Exact"] * bool(asked)]
    display.table(
        f"Windows, newest first: {f'{title} {asked}' if asked else 'all patterns'}",
        [*columns, "Dates" if result.start else ""],
        map(row, result.windows),
    )
    rows = (
        (
            (pattern.support, pattern.sessions, display.path(pattern.steps)),
            ["support by window: " + ", ".join(map(_support, pattern.windows))],
        )
        for pattern in result.patterns
    )
    if result.patterns:
        title = f"Patterns ({len(result.patterns):,} of {result.found:,})"
        display.noted_table(title, (">Support", ">Exact", "Steps"), rows)
    else:
        display.line("\nThe tree has no such pattern in these windows.")
    display.line(
        f"\nThe tree covers {wording.counted(result.batches, 'batch')}. Support counts the "
        "sessions in the clusters that gave a pattern, and Exact those that hold its steps."
    )


def _support(count: int | None) -> str:
    """Nothing is known of a pattern from before its discovery."""
    return "?" if count is None else f"{count:,}"
