"""Aligns every session that holds a route with it, for a weighted sequence with exact weights."""

import numpy as np

from smds_cli.jit import kernel
from smds_cli.model import Array, Pattern, Sessions, commonest_by_name
from smds_cli.results.journeys import Detour

PAGES_LISTED, DETOURS_LISTED = 5, 3


def weighted_sequence(
    sessions: Sessions, route: Pattern
) -> tuple[list[dict[str, int]], list[Detour]]:
    """The commonest pages behind each step, and the detours after each but the last."""
    typed, gaps = sessions.by_type, len(route) - 1
    behind = np.zeros((len(route), len(sessions.pages)), np.int32)
    between, straying = np.zeros((gaps, len(typed.pages)), np.int32), np.zeros(gaps, np.int64)
    _align(
        typed.sequences.tokens,
        sessions.sequences.tokens,
        sessions.sequences.offsets,
        np.array(route, np.int32),
        np.full(len(typed.pages), -1, np.int64),
        behind,
        between,
        straying,
    )
    detours = [
        Detour(count, commonest_by_name(row, typed.pages, DETOURS_LISTED))
        for count, row in zip(straying.tolist(), between, strict=True)
    ]
    return [commonest_by_name(row, sessions.pages, PAGES_LISTED) for row in behind], detours


@kernel
def _align(
    types: Array,
    pages: Array,
    offsets: Array,
    route: Array,
    counted_at: Array,
    behind: Array,
    between: Array,
    straying: Array,
) -> None:
    """A session ends the route at its first chance, and takes the steps before at their last.

    So the item behind `item > cart` is the one seen last before the cart.
    """
    for session in range(len(offsets) - 1):
        at, stop, step = offsets[session], offsets[session + 1], 0
        while at < stop and step < len(route):
            step += types[at] == route[step]
            at += 1
        if step < len(route):
            continue
        taken_at = at
        while step:
            at -= 1
            if types[at] == route[step - 1]:
                step -= 1
                behind[step, pages[at] >> 1] += 1
                if taken_at > at + 1:
                    straying[step] += 1
                taken_at = at
            elif counted_at[types[at] >> 1] != taken_at:
                counted_at[types[at] >> 1] = taken_at
                between[step - 1, types[at] >> 1] += 1
