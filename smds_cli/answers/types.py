"""The page types that were learnt, and the same as a user would write them."""

import re

import numpy as np

from smds_cli.answers.scope import Scope
from smds_cli.config.settings import Settings
from smds_cli.model import PageTypes, commonest
from smds_cli.pages.patterns import PagePattern
from smds_cli.results.types import PageType, TypesResult

EXAMPLES = 3
_PLACEHOLDER = re.compile(r"\{\w*\}")


def types(scope: Scope, settings: Settings) -> TypesResult:
    sessions, learnt = scope.sessions, scope.sessions.types
    assert learnt is not None
    views = np.bincount(sessions.sequences.tokens >> 1, minlength=len(sessions.pages))
    is_typed = learnt.typed_pages
    found: dict[int, PageType] = {}
    for page in commonest(views * is_typed, len(views)).tolist():
        code = int(learnt.codes[page])
        kind = found.setdefault(code, PageType(learnt.names[code], 0, 0, {}))
        kind.pages, kind.views = kind.pages + 1, kind.views + int(views[page])
        if len(kind.examples) < EXAMPLES:
            kind.examples[sessions.pages[page]] = int(views[page])
    return TypesResult(
        **scope.header,
        types=sorted(found.values(), key=lambda kind: (-kind.views, kind.name)),
        other_pages=int(np.count_nonzero(views * ~is_typed)),
        groups=list(dict.fromkeys([*settings.pages.groups, *_groups(learnt)])),
    )


def _groups(learnt: PageTypes) -> list[str]:
    """The first group that matches wins, so queries go before paths, and hubs before types."""
    sizes = dict(zip(learnt.names, learnt.sizes.tolist(), strict=True))
    names = [name for name, size in sizes.items() if size > 1]
    names.sort(key=lambda name: (-len(_PLACEHOLDER.sub("", name)), -sizes[name]))
    patterns = [PagePattern(name, literals=()) for name in names]
    hubs = [
        page
        for page, size in sizes.items()
        if size == 1
        and not {"{", "*"} & set(page)  # it would match other pages too
        and any(pattern.matches("", page) for pattern in patterns)
    ]
    return sorted([*hubs, *names], key=lambda text: "?" not in text)
