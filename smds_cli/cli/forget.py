"""`smds forget`"""

from typing import Any

import click

import smds_cli
from smds_cli.cli.options import call, manner_options, present, setting_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.status import Forgotten


@click.command("forget")
@click.option(
    "--before",
    metavar="TIME",
    required=True,
    help="The first date or time to keep, such as 2025-03-05, or a length to keep, such as 90d.",
)
@manner_options
@setting_options("state:DIR timezone:ZONE")
def command(**options: Any) -> None:
    """Erase a store's older data, for good.

    Lines from before that time are not taken in again, even from a log that is still on disk.
    """
    result = call(smds_cli.forget, options)
    present(result, options, lambda: show(result))


def show(result: Forgotten) -> None:
    cut_off = f"keeps nothing from before {result.before}, and " if result.before else ""
    display.line(
        f"Erased {wording.counted(result.lines, 'line')}. "
        f"The store {cut_off}takes {result.bytes / 1e6:,.1f} MB."
    )
