"""Which actions are failures that a person met, and under what name each is told."""

from smds_cli.model import FAILED_ASSET, FAILED_PAGE, POSTED, Array, Columns, Sessions, take
from smds_cli.results.errors import RequestKind
from smds_cli.schema import ABANDONED

KINDS: dict[int, RequestKind] = {FAILED_PAGE: "page", FAILED_ASSET: "asset", POSTED: "post"}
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
    actions = sessions.actions
    assert actions is not None
    return take(actions, has_failed(actions) & actions["by_person"])


def failure_name(page: str, variant: bool) -> str:
    return (
        page + (OTHER_QUERY.replace("?", "&") if "?" in page else OTHER_QUERY) if variant else page
    )
