"""Orders the sessions that share times and pages, so that an export depends on the lines alone."""

from zlib import crc32

import numpy as np

from smds_cli.model import ODD, Array, Sessions, ranges, run_starts


def with_ties_broken(sessions: Sessions) -> Sessions:
    """Miners see only the pages, so only exports need this."""
    sequences, actions = sessions.sequences, sessions.actions
    if sessions.starts is None or sessions.ends is None or actions is None or not len(sessions):
        return sessions
    assert sessions.times is not None and sessions.referring_pages is not None
    firsts, steps = sequences.offsets[:-1], ranges(0 * sequences.lengths, sequences.lengths)
    pages = np.add.reduceat(_digests(steps, sequences.tokens), firsts)
    opens = run_starts(sessions.ends) | run_starts(sessions.starts) | run_starts(pages)
    if opens.all():
        return sessions
    rest = np.add.reduceat(_digests(steps, sessions.times, sessions.referring_pages), firsts)
    own = actions["session"] >= 0
    told = (actions[name][own] for name in ("kind", "time", "page", "status", "referring_page"))
    np.add.at(rest, actions["session"][own], _digests(*told))
    for codes, names in sessions.attributes.values():
        checksums = np.array([crc32((name or "").encode()) for name in names])
        rest = _digests(rest, checksums[codes])
    return sessions.take(np.lexsort((rest, np.cumsum(opens))), with_lone_actions=True)


def _digests(*columns: Array) -> Array:
    digests = np.full(len(columns[0]), ODD)
    for column in columns:
        digests = (digests ^ column.astype(np.uint64)) * ODD
        digests = (digests ^ digests >> 29) * ODD
        digests ^= digests >> 32
    return digests
