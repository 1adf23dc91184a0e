"""`smds sessions`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import smds_cli
from smds_cli.cli.options import call, present, shared_options

if TYPE_CHECKING:
    from smds_cli.results.status import Explanation

FORMS = ("jsonl", "csv", "parquet", "spmf")
LOGS_SHOWN = 10


@click.command("sessions")
@shared_options
@click.option("--explain", is_flag=True, help="Show the formats, and examples for each reason.")
@click.option(
    "--export",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Write the sessions to a .jsonl, .csv, .parquet or .spmf file.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(FORMS, case_sensitive=False),
    help="The export's format. Without --export, it goes to standard output.",
)
def command(explain: bool, export: Path | None, form: str | None, **options: Any) -> None:
    """What was kept, and where did the other lines go?

    With --json, prints one line for each kept session.
    """
    if explain and (export or form):
        raise click.UsageError("--explain cannot go with --export or --format.")
    if explain or not (export or form or options["as_json"]):
        result = call(smds_cli.explain, options | {"examples": explain})
        present(result, options, lambda: show(result, explain))
        return
    form = form or (export.suffix.lower().lstrip(".") if export else "jsonl")
    if form not in FORMS:
        raise click.UsageError(f"--export needs --format, or a name ending in {', '.join(FORMS)}.")
    if export and any(export.resolve() == Path(log).resolve() for log in options["logs"]):
        raise click.UsageError("--export names a file that is being read. Choose another name.")
    from smds_cli.render import exports, replacing

    sessions = call(smds_cli.load_sessions, options)
    if export is None:
        exports.export(sessions, form, sys.stdout.buffer)
    else:
        with replacing.replacing(export) as draft, draft.open("wb") as file:
            exports.export(sessions, form, file)


def show(result: "Explanation", explain: bool) -> None:
    from smds_cli import wording
    from smds_cli.cli import display
    from smds_cli.results.common import REASONS

    display.overview(result.lines, result.sessions, result.start, result.end)
    if not explain:
        display.line("\nAdd --explain for examples, or --json or --export FILE for the sessions.")
        return
    if result.sources:
        shown = result.sources[-LOGS_SHOWN:]
        title = f"Files (the latest {len(shown)} of {len(result.sources):,})"
        rows = ((item.lines, f"{item.name}: {' and '.join(item.formats)}") for item in shown)
        display.table(title if shown != result.sources else "Files", (">Lines", "Format"), rows)
    if result.own_hosts:
        display.line(f"\nThe site's own hosts: {', '.join(result.own_hosts)}")
    for reason, count in result.lines.by_reason():
        share = wording.percent(count / result.lines.read)
        display.line(
            f"\n{reason.replace('.', ': ')}, {wording.counted(count, 'line')} ({share})", "bold"
        )
        display.line(REASONS[reason], "dim")
        if examples := result.examples.get(reason):
            display.rows((">", ""), ((f"{item.lines:>11,}", item.text) for item in examples))
