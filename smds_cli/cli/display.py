"""The parts that the terminal summaries share. Cells are `Text`, so log text is never markup."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from smds_cli.cli.messages import safe
from smds_cli.render.html import charts
from smds_cli.results.common import LineCounts, Steps
from smds_cli.wording import counted

WIDTH = 80
NOTE_MARGINS = (0, 0, 0, 10)
BARS = "▁▂▃▄▅▆▇█"


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Left to rich, a reader such as `head` would give exit code 1."""
        raise BrokenPipeError


def console() -> Console:
    screen = _Console(markup=False, highlight=False, emoji=False)
    screen.width = min(screen.width, 120) if screen.is_terminal else WIDTH
    return screen


def line(text: str = "", style: str = "") -> None:
    console().print(Text(safe(text), style), overflow="fold")


def table(title: str, columns: Sequence[str], cells: Iterable[Sequence[Any]]) -> None:
    line()
    if title:
        line(title, "bold")
    rows(columns, cells)


def rows(columns: Sequence[str], cells: Iterable[Sequence[Any]]) -> None:
    grid = _grid(columns, any(name.lstrip(">") for name in columns))
    for row in cells:
        grid.add_row(*map(_cell, row))
    console().print(grid)


def noted_table(
    title: str, columns: Sequence[str], cells: Iterable[tuple[Sequence[Any], Sequence[str]]]
) -> None:
    """Each row has notes, which go below it, across the table."""
    noted = [([_cell(value) for value in row], notes) for row, notes in cells]
    heads = [Text(name.lstrip(">"), "dim") for name in columns]
    table = [heads, *(row for row, _ in noted)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    line(f"\n{title}", "bold")
    screen = console()
    for row, notes in [(heads, ()), *noted]:
        grid = _grid(columns, False, widths[:-1])
        grid.add_row(*row)
        screen.print(grid)
        for note in notes:
            text = Text(safe(note), "dim", overflow="fold")
            screen.print(Padding(text, NOTE_MARGINS, expand=False))


def _grid(columns: Sequence[str], has_header: bool, widths: Sequence[int] = ()) -> Table:
    """A column's name starts with `>` if it holds numbers. The last one takes the room left."""
    grid = Table(
        box=None, pad_edge=False, header_style="dim", padding=(0, 1), show_header=has_header
    )
    for name, width in zip_longest(columns, widths):
        grid.add_column(
            name.lstrip(">"),
            justify="right" if name.startswith(">") else "left",
            no_wrap=name != columns[-1],
            overflow="fold",
            width=width,
        )
    return grid


def _cell(value: Any) -> Text:
    if isinstance(value, Text):
        return value
    return Text(f"{value:,}" if isinstance(value, int) else safe(str(value)))


def heading(title: str, shown: int, total: int, file: str) -> str:
    return f"{title} ({shown:,} of {total:,}; all are in {file})" if total > shown else title


def path(steps: Steps) -> Text:
    pages = (Text(safe(step[0] if len(step) == 1 else f"({' '.join(step)})")) for step in steps)
    return Text.assemble(*[part for page in pages for part in ((" > ", "cyan"), page)][1:])


def sparkline(counts: Sequence[int], totals: Sequence[int] | None, width: int) -> str:
    """Counts or shares over time, with neighbouring periods pooled to fit."""
    heights = (bar.height / charts.HEIGHT for bar in charts.bars(counts, totals, width))
    return "".join(BARS[round(7 * height)] for height in heights)


def overview(lines: LineCounts, sessions: int, start: str | None, end: str | None) -> None:
    span = f", {start[:10]} to {end[:10]}" if start and end else ""
    line(
        f"{counted(lines.read, 'line' if start or not sessions else 'item')} gave "
        f"{counted(lines.views, 'page view')} in {counted(sessions, 'session')}{span}.",
        "bold",
    )
    reasons = sorted(lines.dropped.items(), key=lambda item: -item[1])
    if reasons:
        line("Left out: " + ", ".join(f"{count:,} {why}" for why, count in reasons) + ".", "dim")
