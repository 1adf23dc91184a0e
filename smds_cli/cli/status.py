"""`smds status`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import manner_options, present, setting_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.status import Status

LOGS_SHOWN = 10


@click.command("status")
@manner_options
@setting_options("state:DIR")
def command(**options: Any) -> None:
    """What does a store hold, and how did its last run go?"""
    result = smds_cli.status(config=options["config"], state=options["state"])
    present(result, options, lambda: show(result))


def show(status: Status) -> None:
    span = f", {status.start} to {status.end}" if status.start else ""
    display.line(
        f"{wording.counted(status.requests, 'request')} from "
        f"{wording.counted(status.lines, 'line')}{span}.",
        "bold",
    )
    display.line(
        f"The store takes {status.bytes / 1e6:,.1f} MB, in format {status.format_version}."
    )
    if status.forgotten_before:
        display.line(f"All before {status.forgotten_before} is forgotten.")
    if run := status.last_run:
        new = wording.counted(run.new_lines, "new line")
        display.line(f"Last run: smds {run.command} at {run.at}, with {new}.")
        for note in run.notes:
            display.line(note)
    shown = status.sources[-LOGS_SHOWN:]
    rows = ((item.start or "", item.lines, item.name) for item in shown)
    title = f"Logs (the latest {len(shown)} of {len(status.sources):,})"
    display.table(title, ("Starts", ">Lines", "First read as"), rows)
    for name in status.vanished:
        display.line(f"Vanished, perhaps half-read: {name}", "yellow")
    if earlier := status.missed[:-LOGS_SHOWN]:
        display.line(f"Missed: {len(earlier):,} more than those below. --json lists all.", "yellow")
    for item in status.missed[-LOGS_SHOWN:]:
        display.line(f"Missed at {item.at}: {item.what}", "yellow")
