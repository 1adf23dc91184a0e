"""The result of `smds report`."""

from typing import Literal

import msgspec

from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import Result, Steps
from smds_cli.results.errors import ErrorsResult
from smds_cli.results.goals import GoalsResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import Overview
from smds_cli.results.profiles import ProfilesResult


class Finding(msgspec.Struct):
    """A plain sentence, and the pages that it speaks of."""

    topic: Literal[
        "changes", "routes", "journeys", "long", "errors", "pages", "profiles", "lines", "goals"
    ]
    headline: str
    text: str
    steps: Steps = []
    pages: list[str] = []


class ReportResult(Result, kw_only=True):
    findings: list[Finding]  # the most pressing first
    more_findings: int  # that were left out
    mine: MineResult
    profiles: ProfilesResult
    changes: ChangesResult
    overview: Overview
    errors: ErrorsResult
    goals: GoalsResult
    file: str | msgspec.UnsetType = msgspec.UNSET  # where report.html was written, if it was
