"""Finds visitors' journeys and profiles in raw web access logs. docs/guide.md shows the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from smds_cli.errors import MissedError, SmdsError

if TYPE_CHECKING:
    from smds_cli.api.commands import (
        changes,
        dynaweb,
        explain,
        forget,
        load_sessions,
        mine,
        paths,
        report,
        status,
    )
    from smds_cli.render.exports import records

__version__ = "0.1.0"
__all__ = [
    "MissedError",
    "SmdsError",
    "changes",
    "dynaweb",
    "explain",
    "forget",
    "load_sessions",
    "mine",
    "paths",
    "records",
    "report",
    "status",
]


def __getattr__(name: str) -> Any:
    """Imports late, so that `smds --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "render.exports" if name == "records" else "api.commands"
    return getattr(import_module(f"{__name__}.{home}"), name)
