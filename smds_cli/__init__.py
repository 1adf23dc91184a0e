"""Finds visitors' journeys and profiles in raw web access logs. docs/guide.md shows the API."""

from smds_cli.exceptions import MissedError, SmdsError
lazy from smds_cli.api.commands import (
    bots,
    changes,
    dynaweb,
    errors,
    explain,
    forget,
    goals,
    load_sessions,
    mine,
    paths,
    report,
    segments,
    status,
    tree,
    types,
)
lazy from smds_cli.render.exports import records

__version__ = "0.1.0"
__all__ = [
    "MissedError",
    "SmdsError",
    "bots",
    "changes",
    "dynaweb",
    "errors",
    "explain",
    "forget",
    "goals",
    "load_sessions",
    "mine",
    "paths",
    "records",
    "report",
    "segments",
    "status",
    "tree",
    "types",
]
