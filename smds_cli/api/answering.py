"""Gives each answer the stages that it needs, unless the store remembers its result.

The miners are imported lazily, so that a run with nothing new never loads the compiler.
"""

from smds_cli.answers import overview as overview_answer
from smds_cli.answers import paths as paths_answer
from smds_cli.api.caching import remembered
from smds_cli.api.forgetting import note_profiling
from smds_cli.api.stages import Stages
from smds_cli.results.changes import ChangesResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import Overview, PathsResult
from smds_cli.results.profiles import ProfilesResult
lazy from smds_cli.answers import changes as changes_answer
lazy from smds_cli.answers import journeys as journeys_answer
lazy from smds_cli.answers import profiles as profiles_answer
lazy from smds_cli.api.evolving import evolve


def journeys(stages: Stages) -> MineResult:
    run = stages.run

    def compute() -> MineResult:
        mined, alignments = stages.clusters
        run.reporter.progress("Counting", 0, None)
        return journeys_answer.journeys(
            stages.scope, mined, alignments, run.settings, run.workers.threads
        )

    result = remembered(stages, MineResult, compute)
    if result.tree.evicted_patterns:
        most = run.settings.smds.max_patterns
        run.reporter.note(f"The tree is full: it keeps its {most:,} strongest patterns.")
    return result


def profiles(stages: Stages) -> ProfilesResult:
    def compute() -> ProfilesResult:
        # Whatever is selected, the whole history is learnt, so that an id means one profile.
        scope, history, numbers = stages.scope, stages.history.sessions, stages.selection.numbers
        miner = evolve(stages.run, history)
        return profiles_answer.profiles(scope, miner, history, numbers, stages.run.settings.top)

    note_profiling(stages.run)
    return remembered(stages, ProfilesResult, compute)


def changes(stages: Stages) -> ChangesResult:
    def compute() -> ChangesResult:
        return changes_answer.changes(stages.scope, lambda: stages.clusters[1], stages.run.settings)

    return remembered(stages, ChangesResult, compute)


def paths(stages: Stages, names: list[str]) -> PathsResult:
    def compute() -> PathsResult:
        return paths_answer.paths(stages.scope, names, stages.run.settings)

    return remembered(stages, PathsResult, compute, names)


def overview(stages: Stages) -> Overview:
    def compute() -> Overview:
        return overview_answer.overview(stages.scope.sessions, stages.run.settings.top)

    return remembered(stages, Overview, compute)
