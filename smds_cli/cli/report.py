"""`smds report`"""

from typing import Any

import click
import msgspec

import smds_cli
from smds_cli.cli.changes import CHANGE_OPTIONS
from smds_cli.cli.messages import safe
from smds_cli.cli.options import call, present, setting_options, shared_options
lazy from smds_cli import telling, wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.report import ReportResult


@click.command("report")
@shared_options
@setting_options(f"min_length:N {CHANGE_OPTIONS}")
def command(**options: Any) -> None:
    """All of it, in one page to open in a browser.

    Reads the logs once. Writes report.html, which works offline, and the files of mine,
    dynaweb, changes, errors and goals.
    """
    result = call(smds_cli.report, options)
    # The JSON must not depend on where the files went.
    present(msgspec.structs.replace(result, file=msgspec.UNSET), options, lambda: show(result))


def show(result: ReportResult) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    for finding in result.findings:
        display.line(f"\n{finding.headline}", "bold")
        display.line(finding.text)
        if len(finding.steps) > telling.STEPS_IN_A_SENTENCE:
            display.console().print(display.path(finding.steps), overflow="fold")
    if result.more_findings:
        display.line(f"\n{wording.more_findings(result.more_findings)}", "dim")
    # Never wrapped, so that it can be copied.
    click.echo(f"\nReport: {safe(str(result.file))}")
