"""Finds the pages that a user means by a name or a glob."""

import numpy as np

from smds_cli.errors import InputError
from smds_cli.model import Array, Sessions
from smds_cli.pages.rules import glob_pattern

COMPARED = 5000


def pages_matching(sessions: Sessions, text: str) -> Array:
    """A mask over `sessions.pages`. With no match, the error suggests the nearest pages."""
    pattern = glob_pattern([text])
    mask = np.fromiter(map(bool, map(pattern.fullmatch, sessions.pages)), np.bool_)
    if mask.any():
        return mask
    from difflib import get_close_matches

    views = np.bincount(sessions.sequences.tokens >> 1, minlength=len(sessions.pages))
    popular = [sessions.pages[page] for page in np.argsort(-views, kind="stable")[:COMPARED]]
    holding = [page for page in popular if text.strip("*/").lower() in page.lower()]
    nearest = (
        dict.fromkeys([*get_close_matches(text, popular, 3, 0.5), *holding[:2]]) or popular[:3]
    )
    advice = f"The nearest: {', '.join(nearest)}" if nearest else "There are no sessions."
    raise InputError(f"no page matches {text}. {advice}")
