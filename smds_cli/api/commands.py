"""The Python API, which the command line calls too.

Each function takes the logs, a YAML `config`, and any setting by its name, as in
`mine("access.log", min_length=3, state="store")`. Files are written only if `output` is set.
The miners are imported late, so that a run with nothing new never loads the compiler.
"""

from pathlib import Path
from typing import Any

import msgspec

from smds_cli.api import inspection
from smds_cli.api.context import Progress
from smds_cli.api.opening import Logs, PathName, Run, given_layers, open_run
from smds_cli.config.load import combine
from smds_cli.errors import ConfigError
from smds_cli.model import Sessions
from smds_cli.render import documents
from smds_cli.results.journeys import MineResult
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.status import Explanation, Status
from smds_cli.store.database import open_store


def mine(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> MineResult:
    """The journeys that visitors take, with the pattern tree and each batch's figures."""
    with open_run("mine", logs, config, progress, settings) as run:
        result = mined(run)
        run.write(lambda: documents.journey_files(result))
    return result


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
        result = profiled(run)
        run.write(lambda: documents.profile_files(result, trends))
    return result


def load_sessions(
    logs: Logs = (),
    *,
    config: PathName | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Sessions:
    """Every kept session."""
    with open_run("sessions", logs, config, progress, settings) as run:
        return run.sessions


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
        return inspection.explanation(run)


def status(*, config: PathName | None = None, **settings: Any) -> Status:
    """What the store in `state` holds."""
    combined = combine(given_layers(config, settings))
    if not combined.state:
        raise ConfigError("name the store with --state DIR.")
    with open_store(Path(combined.state).expanduser(), combined.memory_mb, create=False) as store:
        return inspection.status(store)


def mined(run: Run) -> MineResult:
    def compute() -> MineResult:
        from smds_cli.api.clusters import mine_result

        return mine_result(run)

    return run.remembered(MineResult, compute)


def profiled(run: Run) -> ProfilesResult:
    def compute() -> ProfilesResult:
        from smds_cli.api.evolving import find_profiles

        return ProfilesResult(**msgspec.structs.asdict(find_profiles(run)) | run.header)

    return run.remembered(ProfilesResult, compute)
