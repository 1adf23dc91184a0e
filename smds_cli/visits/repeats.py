"""Finds the lines that several logs hold, as a merge, an extract or a second export does."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from smds_cli.config.clock import Span
from smds_cli.config.settings import Settings
from smds_cli.model import take
from smds_cli.store import cache
from smds_cli.store.database import Store
from smds_cli.visits import agreement, pairing
from smds_cli.visits.agreement import Agreement
from smds_cli.visits.overlaps import Overlaps
from smds_cli.visits.surplus import Found, Surplus
from smds_cli.visits.urls import Urls

MEMO = "repeats"


def find_repeats(store: Store, urls: Urls, settings: Settings) -> Surplus:
    overlaps, keys = Overlaps(store), list[bytes]()

    def remembered[Value](
        kind: type[Value], compute: Callable[[], Value], *inputs: object
    ) -> Value:
        keys.append(cache.key_of(settings.pages, settings.site, settings.bots, inputs))
        if (value := cache.recall(store, MEMO, keys[-1], kind)) is None:
            cache.remember(store, MEMO, keys[-1], value := compute())
        return value

    spans = {span: overlaps.state(span) for span in overlaps.index.spans()}
    evidence: list[Agreement] = []
    for span, state in spans.items():
        evidence += remembered(list[Agreement], partial(_compare, overlaps, span, urls), state)
    repeats, found = agreement.settled(evidence, overlaps.logs), []
    for span, state in spans.items():
        if some := _within(repeats, span):
            involved = sorted({log for item in some for log in item.logs})
            order = sorted(involved, key=lambda log: overlaps.logs[log].precedence)
            pair_off = partial(_pair_off, overlaps, span, some, urls)
            found.append(remembered(Found, pair_off, state, some, order))
    cache.keep_only(store, MEMO, keys)
    return Surplus(store, found)


def _within(repeats: list[Agreement], span: Span) -> list[Agreement]:
    first, stop = (bisect_left(repeats, at, key=lambda item: item.stretch) for at in span)
    return repeats[first:stop]


def _compare(overlaps: Overlaps, span: Span, urls: Urls) -> list[Agreement]:
    found = []
    for piece in overlaps.pieces(span):
        requests = overlaps.read("requests", agreement.OF_REQUESTS, piece)
        found += agreement.agreements(requests, overlaps.logs, urls)
    return found


def _pair_off(overlaps: Overlaps, span: Span, repeats: list[Agreement], urls: Urls) -> Found:
    found = Found()
    for piece in overlaps.pieces(span):
        if not (some := _within(repeats, piece)):
            continue
        requests = overlaps.read("requests", pairing.OF_REQUESTS, piece)
        duties = pairing.duties(requests, some, overlaps.logs)
        found.add("requests", take(requests, pairing.repeated_requests(requests, duties, urls)))
        files = overlaps.read("asset_requests", pairing.OF_ASSETS, piece)
        loads = pairing.asset_loads(files, overlaps.read("marks", pairing.OF_ASSETS, piece))
        repeated = pairing.repeated_loads(loads, duties, urls)
        is_file = np.arange(len(repeated)) < len(files["time"])
        found.add("asset_requests", take(loads, repeated & is_file))
        found.add("marks", take(loads, repeated & ~is_file))
    return found
