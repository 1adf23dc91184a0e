"""`smds types`"""

from typing import Any

import click
lazy import yaml

import smds_cli
from smds_cli.cli.options import call, present, rows_asked, shared_options
lazy from smds_cli import wording
lazy from smds_cli.cli import display
lazy from smds_cli.results.types import TypesResult


@click.command("types")
@shared_options
@click.option("--yaml", "as_yaml", is_flag=True, help="Print them as `groups`, for a config.")
def command(as_yaml: bool, **options: Any) -> None:
    """Which pages does smds take to be of one type?

    Types such as /shop/{name} are learnt from the log, and stand wherever a page can be named.
    """
    if as_yaml and options["as_json"]:
        raise click.UsageError("--yaml cannot go with --json.")
    result = call(smds_cli.types, options)
    if as_yaml:
        click.echo("# The first group that matches a page wins. `{name}` is any one name.")
        click.echo(yaml.safe_dump({"groups": result.groups}, allow_unicode=True), nl=False)
        click.echo("learn_types: false  # remove this to have types learnt for all other pages")
    else:
        present(result, options, lambda: show(result, rows_asked(options)))


def show(result: TypesResult, top: int) -> None:
    display.overview(result.lines, result.sessions, result.start, result.end)
    if not result.types:
        display.line("\nNo type was learnt: each page stands for itself, or for its group.")
        return
    rows = (
        ((kind.views, kind.pages, kind.name), ["such as " + ", ".join(list(kind.examples)[:2])])
        for kind in result.types[:top]
    )
    more = f" ({top} of {len(result.types):,})" if len(result.types) > top else ""
    display.noted_table("Page types" + more, (">Views", ">Pages", "Type"), rows)
    display.line(
        f"\nIn no type: {wording.counted(result.other_pages, 'page')}. To change the types, edit "
        "what --yaml prints and give it to --config."
    )
