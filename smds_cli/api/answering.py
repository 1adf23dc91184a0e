"""Gives each answer the stages that it needs, unless the store remembers its result.

The miners are imported lazily, so that a run with nothing new never loads the compiler.
"""

from functools import partial

from smds_cli.api.caching import remembered
from smds_cli.api.forgetting import note_profiling
from smds_cli.api.run import Run
from smds_cli.api.stages import Stages
from smds_cli.results.bots import BotsResult
from smds_cli.results.changes import ChangesQuestion, ChangesResult
from smds_cli.results.errors import ErrorsResult
from smds_cli.results.goals import GoalsResult
from smds_cli.results.journeys import MineResult
from smds_cli.results.paths import Overview, PathsResult
from smds_cli.results.profiles import ProfilesResult
from smds_cli.results.segments import SegmentsResult
from smds_cli.results.tree import Tree, TreeQuestion, TreeResult
from smds_cli.results.types import TypesResult
lazy from smds_cli.answers import bots as bots_answer
lazy from smds_cli.answers import changes as changes_answer
lazy from smds_cli.answers import errors as errors_answer
lazy from smds_cli.answers import goals as goals_answer
lazy from smds_cli.answers import journeys as journeys_answer
lazy from smds_cli.answers import overview as overview_answer
lazy from smds_cli.answers import paths as paths_answer
lazy from smds_cli.answers import profiles as profiles_answer
lazy from smds_cli.answers import segments as segments_answer
lazy from smds_cli.answers import tree as tree_answer
lazy from smds_cli.answers import types as types_answer
lazy from smds_cli.api.evolving import evolve
lazy from smds_cli.api.tracing import lines_of
lazy from smds_cli.mining.dynaweb.companions import traits
lazy from smds_cli.visits.robot_traffic import robot_traffic


def journeys(stages: Stages) -> MineResult:
    run = stages.run

    def compute() -> MineResult:
        mined, alignments = stages.clusters
        by_type = stages.alignments_by_type
        run.reporter.progress("Counting", 0, None)
        return journeys_answer.journeys(
            stages.scope, mined, alignments, by_type, run.settings, run.workers.threads
        )

    result = remembered(stages, MineResult, compute)
    _note_if_full(run, result.tree)
    return result


def tree(stages: Stages, question: TreeQuestion) -> TreeResult:
    def compute() -> TreeResult:
        return tree_answer.tree(stages.scope, *stages.clusters, question, stages.run.settings)

    result = remembered(stages, TreeResult, compute, question)
    _note_if_full(stages.run, result.tree)
    return result


def _note_if_full(run: Run, tree: Tree) -> None:
    if tree.evicted_patterns:
        most = run.settings.smds.max_patterns
        run.reporter.note(f"The tree is full: it keeps its {most:,} strongest patterns.")


def types(stages: Stages) -> TypesResult:
    def compute() -> TypesResult:
        return types_answer.types(stages.scope, stages.run.settings)

    return remembered(stages, TypesResult, compute)


def profiles(stages: Stages) -> ProfilesResult:
    def compute() -> ProfilesResult:
        # Whatever is selected, the whole history is learnt, so that an id means one profile.
        scope, seen = stages.scope, traits(stages.history.sessions)
        miner, numbers = evolve(stages.run, seen.to_learn), stages.selection.numbers
        return profiles_answer.profiles(scope, miner, seen.to_count, numbers, stages.run.settings)

    note_profiling(stages.run)
    result = remembered(stages, ProfilesResult, compute)
    if result.goal and result.profiles and not any(item.converted for item in result.profiles):
        stages.run.reporter.note(f"No session of these profiles reached the goal {result.goal}.")
    return result


def changes(stages: Stages, question: ChangesQuestion) -> ChangesResult:
    def compute() -> ChangesResult:
        return changes_answer.changes(
            stages.scope,
            lambda: (stages.clusters[1], stages.alignments_by_type),
            question,
            stages.run.settings,
            stages.run.workers.threads,
        )

    return remembered(stages, ChangesResult, compute, question)


def paths(stages: Stages, names: list[str]) -> PathsResult:
    def compute() -> PathsResult:
        return paths_answer.paths(
            stages.scope, names, partial(lines_of, stages), stages.run.settings
        )

    return remembered(stages, PathsResult, compute, names)


def overview(stages: Stages) -> Overview:
    def compute() -> Overview:
        return overview_answer.overview(stages.scope.sessions, stages.run.settings.top)

    return remembered(stages, Overview, compute)


def goals(stages: Stages) -> GoalsResult:
    def compute() -> GoalsResult:
        return goals_answer.goals(stages.scope, stages.run.settings)

    return remembered(stages, GoalsResult, compute)


def segments(stages: Stages, key: str) -> SegmentsResult:
    def compute() -> SegmentsResult:
        return segments_answer.segments(stages.scope, key, stages.run.settings)

    return remembered(stages, SegmentsResult, compute, key)


def errors(stages: Stages) -> ErrorsResult:
    return remembered(stages, ErrorsResult, lambda: errors_answer.errors(stages.scope))


def bots(stages: Stages) -> BotsResult:
    def compute() -> BotsResult:
        store, settings, history = stages.run.store, stages.run.settings, stages.history
        robots = robot_traffic(store, settings, history, stages.span) if history.machines else None
        return bots_answer.bots(stages.scope, robots, settings)

    return remembered(stages, BotsResult, compute)
