"""Finds visitors' journeys and profiles in raw web access logs. docs/guide.md shows the API."""

from smds_cli.errors import MissedError, SmdsError
lazy from smds_cli.api.commands import (
    changes,
    dynaweb,
    explain,
    forget,
    load_sessions,
    mine,
    paths,
    report,
    status,
    tree,
    types,
)
lazy from smds_cli.render.exports import records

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
    "tree",
    "types",
]
