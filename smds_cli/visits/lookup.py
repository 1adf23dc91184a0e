"""Finds the pages that a user means by a name or a pattern."""

lazy from difflib import get_close_matches

import numpy as np

from smds_cli.config.settings import Reading
from smds_cli.exceptions import InputError
from smds_cli.model import POSTED, Array, Columns, Sessions, commonest, offsets_of, take
from smds_cli.pages.patterns import PagePattern

COMPARED = 5000
POST = "POST "


def mask_of(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """The pages of a type, or those that a pattern matches, as a mask over `sessions.pages`."""
    types = sessions.types if "{" in text else None
    if types is not None and text not in types.names:
        types = None
    if types is None and "{" in text and text in sessions.pages:  # a mask, or a group's name
        return np.arange(len(sessions.pages)) == sessions.pages.index(text)
    pattern, hosts = PagePattern(text, ignore_case), set(sessions.hosts)
    main = sessions.hosts[0] if hosts else ""

    def matches(name: str) -> bool:
        host, slash, rest = name.partition("/")
        return pattern.matches(host, slash + rest) if host in hosts else pattern.matches(main, name)

    if types is None:
        return np.fromiter(map(matches, sessions.pages), np.bool_)
    # A type leaves out the hubs that its name would match. A page that only failed has no type.
    mask = types.codes == types.names.index(text)
    for page in np.flatnonzero(types.codes < 0).tolist():
        mask[page] = matches(sessions.pages[page])
    return mask


def holding(sessions: Sessions, pages: Array) -> Array:
    """A mask of the sessions that hold any of these pages."""
    sequences = sessions.sequences
    return np.diff(offsets_of(pages[sequences.tokens >> 1])[sequences.offsets]) > 0


def is_post(text: str) -> bool:
    return text.upper().startswith(POST)


def page_in(text: str) -> str:
    return text[len(POST) :].strip() if is_post(text) else text


def having_seen(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """A mask of the sessions that saw such a page, or sent such a POST with success."""
    return views_before(sessions, text, ignore_case) >= 0


def views_before(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """For each session: its views before it first saw or sent this, or -1 if it never did."""
    found, sequences = np.full(len(sessions), -1), sessions.sequences
    if not is_post(text):
        at = np.flatnonzero(mask_of(sessions, text, ignore_case)[sequences.tokens >> 1])
        while (shared := sequences.tokens[at] & 1).any():  # back to the start of an itemset
            at = at - shared
        owners = sequences.owners[at]
    elif (actions := sessions.actions) is not None:
        pages = mask_of(sessions, page_in(text), ignore_case)
        posts = take(actions, sent_with_success(actions) & pages[actions["page"]])
        at, owners = view_of(sessions, posts) + 1, posts["session"]
    else:
        return found
    found[owners] = len(sequences.tokens)
    np.minimum.at(found, owners, at - sequences.offsets[owners])
    return found


def sent_with_success(actions: Columns) -> Array:
    return (actions["kind"] == POSTED) & (actions["status"] >= 200) & (actions["status"] < 400)


def view_of(sessions: Sessions, actions: Columns) -> Array:
    """The token of the page that was seen last before each action. All must have a session."""
    sequences, times = sessions.sequences, sessions.times
    assert times is not None
    clock = sequences.owners.astype(np.int64) << 32 | times
    at = clock.searchsorted(actions["session"] << 32 | actions["time"], "right") - 1
    # A form's answer is often shown within the same second.
    while (
        later := (times[at] == actions["time"])
        & (sequences.tokens[at] >> 1 != actions["came_from"])
        & (at > sequences.offsets[actions["session"]])
    ).any():
        at = at - later
    return at


def pages_matching(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """Like `mask_of`. With no match, the error suggests the nearest pages."""
    mask = mask_of(sessions, text, ignore_case)
    if not mask.any():
        raise no_such_page(sessions, text)
    return mask


def no_such_page(sessions: Sessions, text: str) -> InputError:
    if is_post(text):
        return InputError(f"a POST is no step. To select its sessions, use --where 'saw={text}'.")
    if text.rpartition(".")[2].lower() in Reading().asset_extensions:
        return InputError(f"{text} is an asset, not a page. `smds errors` lists those that failed.")
    return InputError(f"no page matches {text}. {nearest_pages(sessions, text)}")


def nearest_pages(sessions: Sessions, text: str) -> str:
    """Advice for one who has named a page, or a POST, that nobody asked for."""
    if not is_post(text) and having_seen(sessions, POST + text, ignore_case=False).any():
        return f"People send a form there, which is written '{POST}{text}'."
    pages, start = sessions.sequences.tokens >> 1, POST if is_post(text) else ""
    if start:
        actions = sessions.actions
        pages = pages[:0] if actions is None else actions["page"][sent_with_success(actions)]
    popular = [start + sessions.pages[page] for page in commonest(np.bincount(pages), COMPARED)]
    similar = [page for page in popular if text.strip("*/").lower() in page.lower()]
    nearest = (
        dict.fromkeys([*get_close_matches(text, popular, 3, 0.5), *similar[:2]]) or popular[:3]
    )
    if not nearest:
        return "No session sent a POST." if len(sessions) else "There are no sessions."
    return f"The nearest: {', '.join(nearest)}"
