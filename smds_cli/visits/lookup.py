"""Finds the pages that a user means by a name or a pattern."""

lazy from difflib import get_close_matches

import numpy as np

from smds_cli.errors import InputError
from smds_cli.model import POSTED, Array, Sessions, offsets_of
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


def having_seen(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """A mask of the sessions that saw such a page, or sent such a POST with success."""
    if not text.upper().startswith(POST):
        return holding(sessions, mask_of(sessions, text, ignore_case))
    found, actions = np.zeros(len(sessions), np.bool_), sessions.actions
    if actions is not None:
        pages = mask_of(sessions, text[len(POST) :].strip(), ignore_case)
        succeeded = (actions["status"] >= 200) & (actions["status"] < 400)
        found[
            actions["session"][(actions["kind"] == POSTED) & succeeded & pages[actions["page"]]]
        ] = True
    return found


def pages_matching(sessions: Sessions, text: str, ignore_case: bool) -> Array:
    """Like `mask_of`. With no match, the error suggests the nearest pages."""
    mask = mask_of(sessions, text, ignore_case)
    if mask.any():
        return mask
    if text.startswith(POST):
        raise InputError(f"a POST is no step. To select its sessions, use --where 'saw={text}'.")
    views = np.bincount(sessions.sequences.tokens >> 1, minlength=len(sessions.pages))
    popular = [sessions.pages[page] for page in np.argsort(-views, kind="stable")[:COMPARED]]
    similar = [page for page in popular if text.strip("*/").lower() in page.lower()]
    nearest = (
        dict.fromkeys([*get_close_matches(text, popular, 3, 0.5), *similar[:2]]) or popular[:3]
    )
    advice = f"The nearest: {', '.join(nearest)}" if nearest else "There are no sessions."
    raise InputError(f"no page matches {text}. {advice}")
