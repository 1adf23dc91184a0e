"""Follows the lines of a page that has no views."""

from collections import Counter

import numpy as np

from smds_cli.api.stages import Stages
from smds_cli.pages.patterns import PagePattern
from smds_cli.pages.spelling import without_route_mark
from smds_cli.schema import HOST_MARK
from smds_cli.store import words
from smds_cli.visits.lookup import mask_of
lazy from smds_cli.visits.history import make_history


def lines_of(stages: Stages, text: str) -> dict[str, int]:
    """By reason, the commonest first. All visits are made anew, unless no line has such a page."""
    run, settings, sessions = stages.run, stages.run.settings, stages.scope.sessions
    store, pattern = run.store, PagePattern(text, settings.pages.ignore_case)
    ids = np.arange(words.word_count(store, "page"))
    stored = (
        without_route_mark(word).rpartition(HOST_MARK) for word in words.words(store, "page", ids)
    )
    watched = ids[[pattern.matches(host, page) for host, _, page in stored]]
    found = Counter[str]()
    if len(watched):
        threads = run.workers.threads
        found = make_history(store, settings, threads, detailed=False, watched=watched).of_watched
    mask = mask_of(sessions, text, settings.pages.ignore_case)
    for reason, views in stages.selection.left_out.items():
        found[reason] += int(views[mask[: len(views)]].sum())
    return dict(sorted((+found).items(), key=lambda item: (-item[1], item[0])))
