"""Likely goals: the forms that people send, and the pages at which a route ends."""

import numpy as np

from smds_cli.answers.runs import runs_of
from smds_cli.answers.statistics import ratio
from smds_cli.config.settings import Settings
from smds_cli.model import Sessions, commonest, distinct_counts, run_starts, take
from smds_cli.pages import rules
from smds_cli.visits.lookup import POST, sent_with_success, view_of

MOST_OF_EACH, FEWEST_VISITORS, FEWEST_AT_AN_END = 5, 3, 10
BY_HAND_SECONDS = 3
"""A POST that follows its page sooner is a script's."""
MOST_SESSIONS = 0.5
SELDOM, MOSTLY = 0.2, 0.7
LONGEST_CHAIN, LOOKED_AT = 4, 500


def likely_posts(sessions: Sessions, settings: Settings) -> list[str]:
    """First those that are sent once, as the last form of a session."""
    actions, times = sessions.actions, sessions.times
    if actions is None or times is None:
        return []
    posts, count = take(actions, sent_with_success(actions)), len(sessions.pages)
    by_hand = posts["time"] - times[view_of(sessions, posts)] >= BY_HAND_SECONDS
    sent = np.bincount(posts["page"], minlength=count)
    senders = distinct_counts(posts["page"], posts["session"], count)
    likely = np.bincount(posts["page"], by_hand, count) >= MOSTLY * sent
    # A beacon comes from most sessions, or again and again.
    likely &= (senders <= MOST_SESSIONS * len(sessions)) & (sent <= 3 * senders)
    likely &= distinct_counts(posts["page"], posts["visitor"], count) >= FEWEST_VISITORS
    page_rules = rules.PageRules(settings.pages)
    for page in np.flatnonzero(likely).tolist():
        name = sessions.pages[page]
        # A CMS's scripts post to the root, with a query that is not kept.
        likely[page] = name != "/" and not page_rules.kind(name) & (rules.LOGIN | rules.BACK_OFFICE)
    forms = take(posts, likely[posts["page"]])
    forms = take(forms, np.argsort(forms["session"], kind="stable"))
    last = take(forms, np.roll(run_starts(forms["session"]), -1))
    finishers = distinct_counts(last["page"], last["visitor"], count)
    scores = (likely + finishers) * ratio(senders, sent) ** 2
    return [POST + sessions.pages[page] for page in commonest(scores, MOST_OF_EACH).tolist()]


def likely_pages(sessions: Sessions, settings: Settings) -> dict[str, str]:
    """Each ends a chain of pages that are seldom entered, and comes with the page before it."""
    typed = sessions.by_type
    sequences, count = typed.sequences, len(typed.pages)
    pages = sequences.tokens >> 1
    views = np.bincount(pages, minlength=count)
    entries = np.bincount(sequences.first_pages, minlength=count)
    moves = runs_of(sequences, 2)
    holders = np.zeros(count, np.int64)
    singles = runs_of(sequences, 1)
    holders[singles.pages[:, 0]] = singles.sizes
    before, after = moves.pages.T
    inner = entries <= SELDOM * views
    leads_to = (moves.sizes >= MOSTLY * holders[after]) & inner[after]
    leads_to &= before != after
    chains = np.zeros(count, np.int64)
    for _ in range(LONGEST_CHAIN):
        np.maximum.at(chains, after[leads_to], chains[before[leads_to]] + 1)
    ends = (chains > 1) & (views <= (1 + SELDOM) * holders)  # nobody buys twice in a visit
    ends[before[leads_to]] = False
    if (types := sessions.types) and typed is not sessions:
        ends &= ~types.is_shared | np.array(["{name}" not in name for name in typed.pages])
    at = np.flatnonzero(ends[pages])
    visitors = distinct_counts(pages[at], sessions.visitors[sequences.owners[at]], count)
    page_rules = rules.PageRules(settings.pages)
    names = commonest(chains * visitors * (visitors >= FEWEST_AT_AN_END), LOOKED_AT).tolist()
    unlikely = rules.LOGIN | rules.DOCUMENT
    names = [page for page in names if not page_rules.kind(typed.pages[page]) & unlikely]
    reached_from = dict(zip(after[leads_to].tolist(), before[leads_to].tolist(), strict=True))
    return {typed.pages[page]: typed.pages[reached_from[page]] for page in names[:MOST_OF_EACH]}
