"""Judges a folder only when its views have doubled, so that types hold from run to run."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from smds_cli.model import distinct
from smds_cli.pages.shapes import ID, NAME, SHORT, form_of
from smds_cli.pages.siblings import Name, Siblings, may_hold_a_type
from smds_cli.pages.usage import Usage, Views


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
            Name(texts[at], forms[at], len(some), among_fixed(some)) for at, some in below.items()
        ]
        if may_hold_a_type(names, len(places)):
            is_short = np.array([name.form in SHORT for name in names])
            usage = Usage(views, places, list(below.values()), is_short, depth)
            found = Siblings(names, usage, found).placeholders()
    judged, by_form = {name.text for name in names}, _by_form(names, found)
    for text, form in zip(texts, forms, strict=True):
        if text not in judged and (like := by_form.get(form, by_form.get(NAME * (form != ID)))):
            found[text] = like
    return {text: placeholder for text, placeholder in found.items() if placeholder}


def _by_form(names: list[Name], found: dict[str, str]) -> dict[str, str]:
    """What a name that came since gets, by its form. Under NAME, what a new form gets."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for name in names:
        votes[name.form][found.get(name.text, "")] += 1
    by_form = {form: counts.most_common(1)[0][0] for form, counts in votes.items()}
    if NAME in found.values():
        by_form[NAME] = NAME
        if any(name.among_fixed for name in names):
            by_form = dict.fromkeys(SHORT, "") | by_form
    return by_form
