"""Which actions are failures that a person met, and under what name each is told."""

import numpy as np

from smds_cli.model import FAILED_ASSET, FAILED_PAGE, POSTED, Array, Columns, Sessions, take
from smds_cli.schema import ABANDONED

OTHER_QUERY = "?…"
"""Ends the name of a page that exists, where it was not found with some query that is not kept."""


def has_failed(actions: Columns) -> Array:
    statuses = actions["status"]
    is_error = (actions["kind"] != POSTED) | (statuses >= 400) | (statuses < 200)
    return is_error & (statuses != ABANDONED)


def shows_an_error(actions: Columns) -> Array:
    """A missing image or script gives no error page."""
    return has_failed(actions) & (actions["kind"] != FAILED_ASSET)


def failures_of_people(sessions: Sessions) -> Columns:
    """In order of time. `variant` marks those whose name takes OTHER_QUERY."""
    actions, times = sessions.actions, sessions.times
    assert actions is not None and times is not None
    found = take(actions, has_failed(actions) & actions["by_person"])
    last_view, last_missed = np.zeros((2, len(sessions.pages)), np.uint32)
    if found["lost_query"].any():
        np.maximum.at(last_view, sessions.sequences.tokens >> 1, times)
        missed = np.isin(actions["status"], (404, 410)) & ~actions["lost_query"]
        np.maximum.at(last_missed, actions["page"][missed], actions["time"][missed])
    exists = (last_view > last_missed)[found["page"]] | (last_view[found["page"]] > found["time"])
    return found | {"variant": found["lost_query"] & exists & (found["kind"] == FAILED_PAGE)}


def failure_name(page: str, variant: bool) -> str:
    return (
        page + (OTHER_QUERY.replace("?", "&") if "?" in page else OTHER_QUERY) if variant else page
    )
