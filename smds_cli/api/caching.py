"""With nothing new and the same settings, the last answer stands, and so do its notes."""

from collections.abc import Callable
from typing import Any

from smds_cli.api.stages import Stages
from smds_cli.config.load import layer_from
from smds_cli.config.settings import Settings
from smds_cli.store import cache

NOT_IN_RESULTS = ("logs", "output", "state", "jobs", "memory_mb", "scheduler", "keep_days")
RESULTS_KEPT = 16


def remembered[Value](
    stages: Stages, result_type: type[Value], compute: Callable[[], Value], *inputs: Any
) -> Value:
    run, store = stages.run, stages.run.store
    if not store.lasting:
        return compute()
    names = [name for name in Settings.__struct_fields__ if name not in NOT_IN_RESULTS]
    order_of_goals = list(run.settings.goals)  # a key holds no mapping's order
    key = cache.key_of(
        result_type.__name__, layer_from(run.settings, names), order_of_goals, inputs
    )
    kind = cache.SELECTED_RESULT if run.selects else cache.RESULT
    if known := cache.recall(store, kind, key, tuple[result_type, list[str]]):  # type: ignore[valid-type]
        for note in known[1]:
            run.reporter.note(note)
        return known[0]
    result = compute()
    cache.remember(store, kind, key, (result, stages.notes))
    cache.keep_only(store, kind, cache.keys(store, kind)[-RESULTS_KEPT:])
    return result
