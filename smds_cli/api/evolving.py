"""Runs DynaWeb over the whole history, from the last checkpoint whose past still stands."""

import time

import msgspec
import numpy as np

from smds_cli.api.run import Run
from smds_cli.config.clock import HOUR, zone_named
from smds_cli.config.load import Layer, combine, layer_from, still_known
from smds_cli.config.settings import PROFILE_SHAPING
from smds_cli.mining.dynaweb.companions import traits
from smds_cli.mining.dynaweb.inheritance import Inheritance
from smds_cli.mining.dynaweb.miner import DynaWeb
from smds_cli.model import Sequences, Sessions, distinct
from smds_cli.store import cache
from smds_cli.store.traffic import last_sustained_hour

MEMO = "population"


class Bequest(msgspec.Struct):
    """What a store keeps of DynaWeb's past when it forgets the sessions."""

    inheritance: Inheritance
    learnt_until: int  # the end of the last session learnt
    settings: Layer


def evolve(run: Run, sessions: Sessions) -> DynaWeb:
    settings, store, size = run.settings, run.store, run.settings.batch_size
    miner, learnt = _starting_point(run, sessions)
    batches = [
        sessions.sequences.between(first, first + size)
        for first in range(learnt, len(sessions), size)
    ]
    keys = _history_keys(run, miner, batches, sessions.pages) if store.lasting else []
    stored, first = set(cache.keys(store, MEMO)), 0
    for number in reversed(range(len(keys))):
        if keys[number] in stored and (state := cache.recall(store, MEMO, keys[number], bytes)):
            miner = DynaWeb.restore(settings.dynaweb, settings.seed, state, sessions.pages)
            first = number + 1
            break
    for number in range(first, len(batches)):
        miner.learn(number, batches[number])
        if store.lasting and _is_checkpoint(number, len(batches)):
            cache.remember(store, MEMO, keys[number], miner.export(sessions.pages))
        run.reporter.progress("Evolving", number + 1, len(batches))
    if store.lasting:
        wanted = [key for number, key in enumerate(keys) if _is_checkpoint(number, len(batches))]
        cache.keep_only(store, MEMO, wanted)
    return miner


def bequeath(run: Run, sessions: Sessions, second: int) -> None:
    """Keeps these sessions' profiles, with only the pages and types viewed from `second` on."""
    assert sessions.times is not None and sessions.ends is not None
    seen, later = traits(sessions).to_learn, sessions.times >= second
    still_viewed = {
        named.pages[page]
        for named in (sessions, sessions.by_type)
        for page in distinct(named.sequences.tokens[later] >> 1).tolist()
    }
    inheritance = Inheritance.of(evolve(run, seen).archive, seen.pages).among(still_viewed)
    # Sessions yet to come must end after this, so a stray stamp may not set it.
    last_hour = last_sustained_hour(run.store, zone_named(run.settings.timezone), time.time()) or 0
    until = int(sessions.ends[sessions.ends < last_hour + HOUR].max(initial=0))
    run.store.set_meta(
        "bequest", Bequest(inheritance, until, layer_from(run.settings, PROFILE_SHAPING))
    )


def _starting_point(run: Run, sessions: Sessions) -> tuple[DynaWeb, int]:
    """A miner, and how many of the sessions it has learnt already."""
    settings, bequest = run.settings, run.store.meta("bequest", Bequest)
    if bequest is None or sessions.ends is None:
        return DynaWeb(settings.dynaweb, settings.seed), 0
    then = combine([still_known(bequest.settings)])
    alike = layer_from(then, PROFILE_SHAPING) == layer_from(settings, PROFILE_SHAPING)
    learnt = int(sessions.ends.searchsorted(bequest.learnt_until, "right")) if alike else 0
    numbers = {page: number for number, page in enumerate(sessions.pages)}
    archive = bequest.inheritance.among(numbers).archive(numbers)
    earlier = sessions.sequences.between(0, learnt)
    return DynaWeb.inheriting(settings.dynaweb, settings.seed, archive, earlier), learnt


def _is_checkpoint(number: int, count: int) -> bool:
    """Checkpoints thin out with age, so late lines cost about as much as they are late."""
    return number % (1 << max(0, (count - number).bit_length() - 2)) == 0


def _history_keys(
    run: Run, start: DynaWeb, batches: list[Sequences], names: list[str]
) -> list[bytes]:
    """For each batch, a key of it and all before it, by page names: page numbers shift."""
    keys = [cache.key_of(run.settings.dynaweb, run.settings.seed, start.export(names))]
    by_number = np.array(names, object)
    for sequences in batches:
        batch, pages = sequences.renumbered()
        keys.append(
            cache.key_of(keys[-1], batch.tokens.data, batch.offsets.data, by_number[pages].tolist())
        )
    return keys[1:]
