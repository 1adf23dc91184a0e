"""Finds visitors' journeys and profiles in raw web access logs. docs/guide.md shows the API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from smds_cli.errors import SmdsError

if TYPE_CHECKING:
    from smds_cli.api.commands import dynaweb, explain, load_sessions, mine, status
    from smds_cli.api.stages import changes, paths, report
    from smds_cli.render.exports import records

__version__ = "0.1.0"
__all__ = [
    "SmdsError",
    "changes",
    "dynaweb",
    "explain",
    "load_sessions",
    "mine",
    "paths",
    "records",
    "report",
    "status",
]

_HOMES = {
    "render.exports": ("records",),
    "api.stages": ("changes", "paths", "report"),
    "api.commands": ("dynaweb", "explain", "load_sessions", "mine", "status"),
}


def __getattr__(name: str) -> Any:
    """Imports late, so that `smds --help` stays quick."""
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
