"""Judges a folder only when its views have doubled, so that types hold from run to run."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from smds_cli.model import distinct
from smds_cli.pages.peers import Name, Peers
from smds_cli.pages.shapes import ID, NAME, SECTION, SHORT, form_of, without_rare_marks
from smds_cli.pages.siblings import FEWEST_NUMBERS, verdict, verdict_on_looks
from smds_cli.pages.usage import FEWEST_VIEWS, Usage, Views


def placeholders(
    branches: dict[str, list[int]],
    among_fixed: Callable[[list[int]], bool],
    views: Views,
    depth: int,
) -> dict[str, str]:
    """For each of a folder's names that belongs to a type. `branches` has the pages below each."""
    texts = list(branches)
    forms = list(map(form_of, texts))
    owner_of = {page: at for at, pages in enumerate(branches.values()) for page in pages}
    found: dict[str, str] = {}
    names: list[Name] = []
    for places in views.checkpoints(np.fromiter(owner_of, np.int64)):
        pages, below = distinct(views.pages[places]), defaultdict(list)
        for page in pages.tolist():
            below[owner_of[page]].append(page)
        names = [
            Name(texts[at], form, len(some), form in SHORT and among_fixed(some))
            for (at, some), form in zip(
                below.items(), without_rare_marks([forms[at] for at in below]), strict=True
            )
        ]
        if len(places) < FEWEST_VIEWS or len(names) < FEWEST_NUMBERS:
            found = verdict_on_looks(names)
        else:
            is_short = np.array([name.form in SHORT for name in names])
            usage = Usage(views, places, list(below.values()), is_short, depth)
            found = verdict(Peers(names, usage, found), found)
    seen, by_form = {name.text for name in names}, _by_form(names, found)
    for (text, below_it), form in zip(branches.items(), forms, strict=True):
        if text not in seen:
            may_be_fixed = form in SHORT and among_fixed(below_it)
            takes_titles = NAME in by_form.values() and form != ID and not may_be_fixed
            like = by_form.get(form, NAME if takes_titles else "")
            # Only its use could make a section of a name such as /sale.
            found[text] = "" if may_be_fixed and like == SECTION else like
    return {text: placeholder for text, placeholder in found.items() if placeholder}


def _by_form(names: list[Name], found: dict[str, str]) -> dict[str, str]:
    """The commonest verdict on each form."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        votes[name.form][found.get(name.text, "")] += 1
    return {form: counts.most_common(1)[0][0] for form, counts in votes.items()}
