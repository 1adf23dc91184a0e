"""Options, declared once. Their help and defaults come from the settings themselves."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import click

from smds_cli.cli.messages import messages
from smds_cli.config.load import Layer, find, read_config
from smds_cli.config.settings import DEFAULT_OUTPUT, Settings
from smds_cli.exceptions import MissedError
lazy from smds_cli.cli import display
lazy from smds_cli.render.documents import as_json

MISSED = "missed"
SHARED = (
    "output:DIR state:DIR since:TIME until:TIME where:KEY=VALUE goal:PAGE timezone:ZONE top:N "
    "batch_size:N "
    "log_format:FORMAT host:NAME include:PAGE exclude:PAGE keep_bots timeout_minutes:N keep_days:N "
    "seed:N jobs:N memory_mb:N scheduler:ADDRESS"
)
SMDS = "min_size:N min_similarity:N k:N length_tolerance:N refresh_rank:N history_batches:N"


def setting_options[Command: Callable[..., Any]](names: str) -> Callable[[Command], Command]:
    """Each name is a setting, with the placeholder for its value unless it is a switch."""

    def add(command: Command) -> Command:
        for name, _, placeholder in (item.partition(":") for item in reversed(names.split())):
            setting = find(name)
            assert setting, name
            shown = placeholder and setting.default not in (None, ())
            flags = ["--" + name.replace("_", "-"), *{"output": ["-o"], "k": ["-k"]}.get(name, [])]
            command = click.option(
                *flags,
                name,
                type=click.Path() if placeholder == "DIR" else None,
                metavar=placeholder or None,
                is_flag=not placeholder,
                multiple=setting.is_list,
                default=None,
                help=setting.description + (f" [default: {setting.default}]" if shown else ""),
            )(command)
        return command

    return add


def manner_options[Command: Callable[..., Any]](command: Command) -> Command:
    for option in (
        click.option("-q", "--quiet", is_flag=True, help="Print nothing on success."),
        click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a summary."),
        click.option(
            "--config", type=click.Path(), metavar="FILE", help="A YAML file of settings."
        ),
    ):
        command = option(command)
    return command


def shared_options[Command: Callable[..., Any]](command: Command) -> Command:
    logs = click.argument("logs", nargs=-1, metavar="[LOG]...", type=click.Path(readable=False))
    return logs(manner_options(setting_options(SHARED)(command)))


def call[Value](function: Callable[..., Value], options: dict[str, Any], *arguments: Any) -> Value:
    """Calls the Python API with the options that were given."""
    manner = ("quiet", "as_json")
    given = {
        key: value
        for key, value in options.items()
        if value not in (None, ()) and key not in manner
    }
    with messages(options["quiet"]) as messenger:
        progress = None if options["quiet"] else messenger.progress
        try:
            return function(*arguments, progress=progress, default_output=DEFAULT_OUTPUT, **given)
        except MissedError as error:
            click.get_current_context().meta[MISSED] = error  # raised once the result is shown
            return cast(Value, error.result)


def rows_asked(options: dict[str, Any]) -> int:
    """`top`, for the commands whose result holds every row."""
    return int(options["top"] or _configured(options).get("top", Settings().top))


def _configured(options: dict[str, Any]) -> Layer:
    return read_config(Path(options["config"])) if options["config"] else {}


def present(
    result: Any, options: dict[str, Any], show: Callable[[], None], files: str = ""
) -> None:
    if options["as_json"]:
        sys.stdout.buffer.write(as_json(result))
    elif not options["quiet"]:
        show()
        if files:
            folder = options["output"] or _configured(options).get("output", DEFAULT_OUTPUT)
            display.line(f"\nResults: {Path(folder, files)}", "dim")
