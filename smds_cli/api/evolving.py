"""Runs DynaWeb over the batches, from the last checkpoint whose history still stands."""

import numpy as np

from smds_cli.answers.profiles import describe
from smds_cli.api.opening import Run
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.results.profiles import ProfileSet
from smds_cli.store import cache

MEMO = "population"


def find_profiles(run: Run) -> ProfileSet:
    sessions, settings, store = run.sessions, run.settings, run.store
    count = sessions.batch_count(settings.batch_size)
    keys = _history_keys(run, count) if store.lasting else []
    miner, first = DynaWeb(settings.dynaweb, settings.seed), 0
    stored = set(cache.keys(store, MEMO))
    for number in reversed(range(len(keys))):
        if keys[number] in stored and (state := cache.recall(store, MEMO, keys[number], bytes)):
            miner = DynaWeb.restore(settings.dynaweb, settings.seed, state, sessions.pages)
            first = number + 1
            break
    for number in range(first, count):
        miner.learn(number, sessions.batch(number, settings.batch_size))
        if run.keeps_work and _is_checkpoint(number, count):
            cache.remember(store, MEMO, keys[number], miner.export(sessions.pages))
        run.context.progress("Evolving", number + 1, count)
    if run.keeps_work:
        wanted = [key for number, key in enumerate(keys) if _is_checkpoint(number, count)]
        cache.keep_only(store, MEMO, wanted)
    return describe(miner, sessions, run.calendar, settings.top)


def _is_checkpoint(number: int, count: int) -> bool:
    """Checkpoints thin out with age, so late lines cost about as much as they are late."""
    return number % (1 << max(0, (count - number).bit_length() - 2)) == 0


def _history_keys(run: Run, count: int) -> list[bytes]:
    """For each batch, a key of it and all before it, by page names: page numbers shift."""
    sessions, settings = run.sessions, run.settings
    keys = [cache.key_of(settings.dynaweb, settings.seed)]
    by_number = np.array(sessions.pages, object)
    for number in range(count):
        batch, pages = sessions.batch(number, settings.batch_size).renumbered()
        names = by_number[pages].tolist()
        keys.append(cache.key_of(keys[-1], batch.tokens.data, batch.offsets.data, names))
    return keys[1:]
