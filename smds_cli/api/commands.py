"""The Python API, which the command line calls too.

Each function takes the logs, a YAML `config`, and any setting by its name, as in
`mine("access.log", min_length=3, state="store")`. Files are written only if `output` is set.
"""

import datetime
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from smds_cli.api import answering, inspection
from smds_cli.api.forgetting import forget_before
from smds_cli.api.opening import Logs, PathName, given_layers, open_run, state_folder
from smds_cli.api.stages import Stages
from smds_cli.api.writing import write
from smds_cli.config.clock import iso, second_of
from smds_cli.config.load import combine, require_text
from smds_cli.config.settings import Settings
from smds_cli.exceptions import ConfigError
from smds_cli.model import Sessions
from smds_cli.render import documents, sheets
from smds_cli.reporter import Progress, storable
from smds_cli.results.bots import BotsResult
from smds_cli.results.changes import ChangesQuestion, ChangesResult
from smds_cli.results.common import Result
from smds_cli.results.errors import ErrorsResult
from smds_cli.results.goals import GoalsResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import PathsResult
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import ReportResult
from smds_cli.results.segments import SegmentsResult
from smds_cli.results.status import Explanation, Forgotten, Status
from smds_cli.results.tree import TreeQuestion, TreeResult
from smds_cli.results.types import TypesResult
from smds_cli.store import retention
from smds_cli.store.connecting import open_store
from smds_cli.visits.ties import with_ties_broken
lazy from smds_cli.answers.findings import findings
lazy from smds_cli.render.html.report import render
lazy from smds_cli.visits.selection import conditions, segment_key

REPORT = "report.html"


def mine(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> MineResult:
    """The routes and journeys that visitors take, the pattern tree and each batch's figures."""
    with open_run("mine", logs, config, progress, settings) as run:
        result = answering.journeys(Stages(run))
        write(run, lambda: documents.journey_files(result))
    return run.delivered(result)


def dynaweb(
    logs: Logs = (),
    *,
    trends: bool = False,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ProfilesResult:
    """The kinds of visitors, and how they change. `trends` adds trends.csv to the files."""
    with open_run("dynaweb", logs, config, progress, settings) as run:
        result = answering.profiles(Stages(run, detailed=True))
        write(run, lambda: documents.profile_files(result, trends))
    return run.delivered(result)


def changes(
    logs: Logs = (),
    *,
    at: str | datetime.date | None = None,
    vs: str | None = None,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ChangesResult:
    """What is new, rising, falling or gone in the latest period, or from the date `at` on.

    `vs` names a segment, such as "device=mobile", to compare with the other sessions instead.
    """
    question = _changes_question(at, vs)
    with open_run("changes", logs, config, progress, settings) as run:
        result = answering.changes(Stages(run, detailed=True, versus=vs), question)
        write(run, lambda: sheets.change_files(result))
    return run.delivered(result)


def goals(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> GoalsResult:
    """How often and how people reach the `goal`. With none, the likely ones."""
    with open_run("goals", logs, config, progress, settings) as run:
        result = answering.goals(Stages(run))
        write(run, lambda: sheets.goal_files(result))
    return run.delivered(result)


def segments(
    logs: Logs = (),
    *,
    by: str = "channel",
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> SegmentsResult:
    """The sessions by one attribute: their number, depth, conversion and typical route."""
    key = segment_key(str(by), Settings())
    with open_run("segments", logs, config, progress, settings) as run:
        result = answering.segments(Stages(run, detailed=True), key)
        write(run, lambda: sheets.segment_files(result))
    return run.delivered(result)


def errors(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ErrorsResult:
    """The pages, assets and POSTs that failed for people, and the slow pages."""
    with open_run("errors", logs, config, progress, settings) as run:
        result = answering.errors(Stages(run, detailed=True))
        write(run, lambda: sheets.error_files(result))
    return run.delivered(result)


def bots(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> BotsResult:
    """The machines by name and kind, and the people whom AI assistants sent."""
    with open_run("bots", logs, config, progress, settings) as run:
        result = answering.bots(Stages(run, detailed=True))
        write(run, lambda: sheets.bot_files(result))
    return run.delivered(result)


def paths(
    logs: Logs = (),
    *,
    pages: str | Iterable[str],
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> PathsResult:
    """What comes before and after one page, or how a funnel of several leaks. `*` is any text."""
    names = _page_names(pages, fewest=1)
    with open_run("paths", logs, config, progress, settings) as run:
        result = answering.paths(Stages(run, detailed=True), names)
        write(run, lambda: sheets.path_files(result))
    return run.delivered(result)


def tree(
    logs: Logs = (),
    *,
    pages: str | Iterable[str] = (),
    whole: bool = False,
    last: int | None = None,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> TreeResult:
    """The tree's patterns that start with these pages, or are `whole` these, window by window.

    `last` keeps the windows that hold any of so many latest batches.
    """
    if last is not None and not (isinstance(last, int) and last >= 1):
        raise ConfigError("bad value for `last`: it takes a number of batches, from 1 up.")
    question = TreeQuestion(_page_names(pages, fewest=int(whole)), whole, last)
    with open_run("tree", logs, config, progress, settings) as run:
        result = answering.tree(Stages(run), question)
        write(run, lambda: documents.tree_files(result.tree))
    return run.delivered(result)


def types(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> TypesResult:
    """The page types that smds has learnt, and the `groups` that would say the same."""
    with open_run("types", logs, config, progress, settings) as run:
        result = answering.types(Stages(run))
    return run.delivered(result)


def report(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ReportResult:
    """The findings and the answers behind them, from one reading. Its files include report.html."""
    with open_run("report", logs, config, progress, settings) as run:
        stages = Stages(run, detailed=True)
        mined, profiles = answering.journeys(stages), answering.profiles(stages)
        changed, moves = answering.changes(stages, ChangesQuestion()), answering.overview(stages)
        failed, reached = answering.errors(stages), answering.goals(stages)
        told, more = findings(mined, profiles, changed, moves, failed, reached)
        result = ReportResult(
            **{name: getattr(mined, name) for name in Result.__struct_fields__},
            findings=told,
            more_findings=more,
            errors=failed,
            goals=reached,
            mine=mined,
            profiles=profiles,
            changes=changed,
            overview=moves,
        )
        write(run, lambda: _report_files(result, run.settings.where))
        if run.settings.output is not None:
            result.file = storable(str(Path(run.settings.output).expanduser() / REPORT))
    return run.delivered(result)


def load_sessions(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Sessions:
    """Every kept session, with its attributes."""
    with open_run("sessions", logs, config, progress, settings) as run:
        result = with_ties_broken(Stages(run, detailed=True).scope.sessions)
    return run.delivered(result)


def explain(
    logs: Logs = (),
    *,
    examples: bool = True,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Explanation:
    """The formats found, where every line went and, with `examples`, the top ones per reason."""
    with open_run("sessions", logs, config, progress, settings, examples) as run:
        result = inspection.explanation(Stages(run, detailed=True, explain=examples), examples)
    return run.delivered(result)


def status(*, config: PathName | None = None, **settings: Any) -> Status:
    """What the store in `state` holds."""
    combined = combine(given_layers("status", config, settings))
    with open_store(state_folder(combined), combined.memory_mb, create=False) as store:
        return inspection.status(store)


def forget(
    *,
    before: str | datetime.date,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Forgotten:
    """Erases from the store in `state`, for good, all that was logged before a date."""
    state_folder(combine(given_layers("forget", config, settings)))
    with open_run("forget", (), config, progress, settings) as run:
        lines = forget_before(run, str(before))
        run.store.commit()
        second = retention.cut_off(run.store)
        return Forgotten(iso(second) if second else None, lines, run.store.size())


def _changes_question(at: str | datetime.date | None, vs: str | None) -> ChangesQuestion:
    question = ChangesQuestion(*(None if value is None else str(value) for value in (at, vs)))
    require_text("at", question.at)
    require_text("vs", question.vs)
    if question.at is not None and question.vs is not None:
        raise ConfigError("`at` cannot go with `vs`. To compare from a date on, use `since`.")
    if question.at is not None:
        second_of("at", question.at, datetime.UTC, 0)
    if question.vs is not None:
        conditions([question.vs], Settings(), "vs")
    return question


def _page_names(pages: str | Iterable[str], fewest: int) -> list[str]:
    names = [pages] if isinstance(pages, str) else list(pages)
    if len(names) < fewest or not all(isinstance(name, str) and name for name in names):
        raise ConfigError("name a page, or several in order, such as /cart or /docs/*.")
    require_text("page", names)
    return names


def _report_files(result: ReportResult, where: tuple[str, ...]) -> dict[str, bytes]:
    return {
        **documents.journey_files(result.mine),
        **documents.profile_files(result.profiles, trends=True),
        **sheets.change_files(result.changes),
        **sheets.error_files(result.errors),
        **sheets.goal_files(result.goals),
        REPORT: render(result, where),
    }
