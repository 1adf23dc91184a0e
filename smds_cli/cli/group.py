"""The `smds` command, which holds the others."""

import sys
from contextlib import suppress

import click

from smds_cli import __version__
from smds_cli.cli import (
    INTERRUPTED,
    bots,
    changes,
    dynaweb,
    errors,
    forget,
    goals,
    mine,
    paths,
    report,
    segments,
    sessions,
    status,
    tree,
    types,
)
from smds_cli.cli.messages import say
from smds_cli.cli.options import MISSED
from smds_cli.exceptions import SmdsError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        # A reader such as `head` has seen enough. Left to click, that would be exit code 1.
        with suppress(BrokenPipeError):
            super().invoke(ctx)
            sys.stdout.flush()
        if MISSED in ctx.meta:
            raise ctx.meta[MISSED]


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="smds")
def smds() -> None:
    """Find visitors' journeys and profiles in web access logs.

    Start with: smds mine access.log
    """


for module in (
    *(report, mine, dynaweb, goals, segments, changes, errors, bots, paths),
    *(types, tree, sessions, status, forget),
):
    smds.add_command(module.command)


def run_command(arguments: list[str] | None = None) -> int:
    """Every failure becomes a message and an exit code here."""
    try:
        smds.main(arguments, "smds", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        say("smds: interrupted.")
        return INTERRUPTED
    except SmdsError as error:
        say(f"smds: {error}")
        return error.exit_code
    except MemoryError:
        say("smds: out of memory. Lower --memory-mb, or read fewer logs.")
        return 1
    except OSError as error:
        say(f"smds: {error.filename or 'cannot write'}: {error.strerror or error}.")
        return 1
    return 0
