"""The Python API, which the command line calls too.

Each function takes the logs, a YAML `config`, and any setting by its name, as in
`mine("access.log", min_length=3, state="store")`. Files are written only if `output` is set.
"""

import datetime
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from smds_cli.answers.findings import findings
from smds_cli.api import answering, inspection
from smds_cli.api.forgetting import forget_before
from smds_cli.api.opening import Logs, PathName, given_layers, open_run, state_folder
from smds_cli.api.stages import Stages
from smds_cli.api.writing import write
from smds_cli.config.clock import iso
from smds_cli.config.load import combine, require_text
from smds_cli.errors import ConfigError
from smds_cli.model import Sessions
from smds_cli.render import documents
from smds_cli.reporter import Progress, storable
from smds_cli.results.changes import ChangesResult
from smds_cli.results.common import Result
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import PathsResult
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.report import ReportResult
from smds_cli.results.status import Explanation, Forgotten, Status
from smds_cli.results.tree import TreeQuestion, TreeResult
from smds_cli.results.types import TypesResult
from smds_cli.store import retention
from smds_cli.store.connecting import open_store
from smds_cli.visits.ties import with_ties_broken
lazy from smds_cli.render.html.report import render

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
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ChangesResult:
    """The journeys that are new, rising, falling or gone in the latest period."""
    with open_run("changes", logs, config, progress, settings) as run:
        result = answering.changes(Stages(run))
        write(run, lambda: documents.change_files(result))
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
        result = answering.paths(Stages(run), names)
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
    """Every answer from one reading of the logs. Its files include report.html."""
    with open_run("report", logs, config, progress, settings) as run:
        stages = Stages(run, detailed=True)
        mined, profiles = answering.journeys(stages), answering.profiles(stages)
        changed, moves = answering.changes(stages), answering.overview(stages)
        result = ReportResult(
            **{name: getattr(mined, name) for name in Result.__struct_fields__},
            findings=findings(mined, profiles, changed, moves),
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
        **documents.change_files(result.changes),
        REPORT: render(result, where),
    }
