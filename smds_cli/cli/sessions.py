"""`smds sessions`"""

import sys
from pathlib import Path
from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, present, shared_options
from smds_cli.config.load import home_expanded
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.render import exports, replacing
lazy from smds_cli.results.common import REASONS
lazy from smds_cli.results.status import Explanation

FORMS = ("jsonl", "csv", "parquet", "spmf")
LOGS_SHOWN = 10
REFERRERS = {
    "pages": "name the page that a visitor came from",
    "origin": "name only the site, so pages and calls are told apart by timing",
    "none": "are not sent or not logged, so pages and calls are told apart by timing",
}
PROOFS = {"assets": "loading a page's assets or calls", "links": "following a link"}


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
    export = export and home_expanded(str(export))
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
    sessions = call(smds_cli.load_sessions, options)
    if export is None:
        exports.export(sessions, form, sys.stdout.buffer)
    else:
        with replacing.replacing(export) as draft, draft.open("wb") as file:
            exports.export(sessions, form, file)


def show(result: Explanation, explain: bool) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if not explain:
        display.line("\nAdd --explain for examples, or --json or --export FILE for the sessions.")
        return
    if result.sources:
        shown = result.sources[-LOGS_SHOWN:]
        title = f"Files (the latest {len(shown)} of {len(result.sources):,})"
        rows = ((item.lines, f"{item.name}: {' and '.join(item.formats)}") for item in shown)
        display.table(title if shown != result.sources else "Files", (">Lines", "Format"), rows)
    if result.start:
        _show_site(result)
    for reason, count in result.lines.by_reason():
        share = wording.percent(count / result.lines.read)
        display.line(
            f"\n{reason.replace('.', ': ')}, {wording.counted(count, 'line')} ({share})", "bold"
        )
        display.line(REASONS[reason], "dim")
        if examples := result.site.calls if reason == "call" else result.examples.get(reason):
            display.rows((">", ""), ((f"{item.lines:>11,}", item.text) for item in examples))


def _show_site(result: Explanation) -> None:
    site, calls = result.site, result.lines.dropped.get("call", 0)
    proof = " or ".join(PROOFS[name] for name in site.proof)
    display.line("\nLearnt about the site (with the settings that overrule it)", "bold")
    display.line(f"The site's own hosts: {', '.join(result.own_hosts) or 'none'} (own_hosts)")
    display.line(f"Its own referrers {REFERRERS[site.referrers]}.")
    display.line(f"Calls: {f'{calls:,} lines, listed below' if calls else 'none'} (calls, allow)")
    display.line(f"Proof of a person: {proof or 'none is asked for'} (proof)")
    display.line(f"Views inferred from calls and assets: {site.inferred_views:,} (infer_views)")
    if site.shared_addresses:
        display.line(f"Addresses that many agents share: {site.shared_addresses:,}")
