"""The API's answers that build on sessions and both miners. They are called like `mine`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from smds_cli.answers.findings import findings
from smds_cli.answers.overview import overview
from smds_cli.answers.paths import Walks
from smds_cli.answers.periods import NoComparisonError, choose_periods
from smds_cli.api.commands import mined, profiled
from smds_cli.api.context import Progress
from smds_cli.api.opening import Logs, PathName, Run, open_run
from smds_cli.config.clock import zone_named
from smds_cli.errors import ConfigError
from smds_cli.render import documents
from smds_cli.render.documents import change_files
from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import Result
from smds_cli.results.paths import Overview, PathsResult
from smds_cli.results.report import ReportResult
from smds_cli.visits.lookup import pages_matching

REPORT = "report.html"
NO_SESSIONS = "There are no sessions. `smds sessions --explain` shows where the lines went."


def changes(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ChangesResult:
    """The journeys that are new, rising, falling or gone in the latest period."""
    with open_run("changes", logs, config, progress, settings) as run:
        result = _changed(run)
        run.write(lambda: change_files(result))
    return result


def paths(
    logs: Logs = (),
    *,
    pages: str | Iterable[str],
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> PathsResult:
    """What comes before and after one page, or how a funnel of several leaks. `*` is any text."""
    names = [pages] if isinstance(pages, str) else list(pages)
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ConfigError("name a page, or a funnel's pages in order, such as /cart or /docs/*.")
    with open_run("paths", logs, config, progress, settings) as run:
        return run.remembered(PathsResult, lambda: _followed(run, names), names)


def report(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ReportResult:
    """Every answer from one reading of the logs. Its files include report.html."""
    with open_run("report", logs, config, progress, settings) as run:
        mine, profiles, changed = mined(run), profiled(run), _changed(run)
        moves = run.remembered(Overview, lambda: overview(run.sessions, run.settings.top))
        result = ReportResult(
            **{name: getattr(mine, name) for name in Result.__struct_fields__},
            findings=findings(mine, profiles, changed, moves),
            mine=mine,
            profiles=profiles,
            changes=changed,
            overview=moves,
        )
        run.write(lambda: _report_files(result))
        if run.settings.output is not None:
            result.file = str(Path(run.settings.output).expanduser() / REPORT)
    return result


def _changed(run: Run) -> ChangesResult:
    return run.remembered(ChangesResult, lambda: _compared(run))


def _compared(run: Run) -> ChangesResult:
    sessions, settings, calendar = run.sessions, run.settings, run.calendar
    if calendar is None or sessions.starts is None:
        note = "Changes need times, and this input has none." if len(sessions) else NO_SESSIONS
        return ChangesResult(**run.header, note=note)
    try:
        periods = choose_periods(sessions.starts, zone_named(settings.timezone), settings.changes)
    except NoComparisonError as obstacle:
        return ChangesResult(**run.header, note=str(obstacle), timeline=run.timeline)
    from smds_cli.answers.changes import find_changes
    from smds_cli.api.clusters import cluster_batches

    _, alignments = cluster_batches(run)
    run.context.progress("Comparing", 0, None)
    found, tested = find_changes(sessions, periods, alignments, calendar, settings)
    return ChangesResult(
        **run.header,
        period=periods.length,
        latest=periods.latest,
        baseline=periods.baseline,
        tested=tested,
        changes=found,
        note=periods.caution,
        timeline=run.timeline,
    )


def _followed(run: Run, names: list[str]) -> PathsResult:
    sessions = run.sessions
    if not len(sessions):
        return PathsResult(**run.header, note=NO_SESSIONS)
    walks = Walks(sessions, run.settings.top)
    masks = [pages_matching(sessions, name) for name in names]
    note = "This input has no times and no failed requests." if sessions.times is None else None
    if len(names) == 1:
        return PathsResult(**run.header, page=walks.neighbours(names[0], masks[0]), note=note)
    return PathsResult(**run.header, funnel=walks.funnel(names, masks), note=note)


def _report_files(result: ReportResult) -> dict[str, bytes]:
    from smds_cli.render.html.report import render

    return {
        **documents.journey_files(result.mine),
        **documents.profile_files(result.profiles, trends=True),
        **change_files(result.changes),
        REPORT: render(result),
    }
