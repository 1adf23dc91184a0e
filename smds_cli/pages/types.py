"""Learns page types, such as /shop/{name}, by walking down the site's folders."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from smds_cli.config.settings import Pages
from smds_cli.model import PageTypes, Sequences
from smds_cli.pages.rules import PageRules
from smds_cli.pages.settling import placeholders
from smds_cli.pages.shapes import (
    ID,
    LANGUAGE,
    LANGUAGE_CODE,
    Frame,
    date_part,
    form_of,
    framed,
    parts_of,
)
from smds_cli.pages.siblings import FEWEST_NUMBERS
from smds_cli.pages.usage import Views

MOST_PARTS = 12
PAGING = ("?page=", "?p=")
SHARED_BY_LANGUAGES = 2
PARENTS_OF_A_FIXED_NAME = 3


class Folder(NamedTuple):
    """The pages whose first parts give one name. Past a placeholder, that is many real folders."""

    name: str
    parts: int
    pages: list[int]
    is_open: bool  # whether the name holds a placeholder


def learn_types(pages: Sequence[str], sessions: Sequences, settings: Pages) -> PageTypes:
    """A user's group is its own type."""
    views = np.bincount(sessions.tokens >> 1, minlength=len(pages))
    viewed = np.flatnonzero(views).tolist()
    names = {page: pages[page] for page in viewed}
    rules = PageRules(settings)
    groups = set(filter(rules.is_group, names.values())) if rules.has_groups else set()
    free = [page for page, name in names.items() if "/" in name and name not in groups]
    if free and settings.learn_types and not (sessions.tokens & 1).any():
        names |= _Learner(pages, sessions, viewed).types(free)
    ordered = sorted(set(names.values()))
    numbers = dict(zip(ordered, range(len(ordered)), strict=True))
    codes = np.full(len(pages), -1, np.int32)
    codes[viewed] = list(map(numbers.__getitem__, names.values()))
    is_shared = np.bincount(codes[viewed], minlength=len(ordered)) > 1
    is_shared[[numbers[name] for name in groups if "{" in name or "*" in name]] = True
    return PageTypes(codes, ordered, is_shared)


class _Learner:
    def __init__(self, pages: Sequence[str], sessions: Sequences, viewed: list[int]) -> None:
        # Most parts recur, and are kept once.
        self._parts = {page: tuple(map(sys.intern, parts_of(pages[page]))) for page in viewed}
        depths, has_query = np.zeros((2, len(pages)), np.int64)
        depths[viewed] = [len(parts) - 1 - parts.count("/") for parts in self._parts.values()]
        has_query[viewed] = ["?" in pages[page] for page in viewed]
        self._views = Views(sessions, depths, has_query)

    def types(self, pages: list[int]) -> dict[int, str]:
        """For the pages that share a type with another."""
        by_host = self._by_part(Folder("", 0, pages, False))
        folders = [Folder(host, 1, some, False) for host, some in by_host.items()]
        members: dict[str, list[int]] = defaultdict(list)
        while folders:
            folder = folders.pop()
            ending = (page for page in folder.pages if len(self._parts[page]) == folder.parts)
            members[folder.name] += ending
            folders += self._subfolders(folder)
        return {page: name for name, some in members.items() if len(some) > 1 for page in some}

    def _by_part(self, folder: Folder) -> dict[str, list[int]]:
        branches = defaultdict(list)
        for page in folder.pages:
            if len(parts := self._parts[page]) > folder.parts:
                branches[parts[folder.parts]].append(page)
        return branches

    def _subfolders(self, folder: Folder) -> Iterator[Folder]:
        if len(folder.pages) == 1:
            return
        branches = self._by_part(folder)
        languages = self._languages(branches) if folder.parts == 1 else []
        renamed = dict.fromkeys(languages, "/" + LANGUAGE)
        frames: dict[Frame, dict[str, list[int]]] = defaultdict(dict)
        for part, pages in branches.items() if folder.parts < MOST_PARTS else ():
            if part not in renamed and (inside := framed(part)):
                frames[inside[0]][inside[1]] = pages
        for (lead, ending), siblings in frames.items():
            for text, placeholder in self._placeholders(folder, lead, siblings).items():
                renamed[lead + text + ending] = placeholder and lead + placeholder + ending
        merged: dict[str, list[int]] = defaultdict(list)
        for part, pages in branches.items():
            merged[renamed.get(part, part)] += pages
        for part, pages in merged.items():
            is_open = folder.is_open or part not in branches
            if part.startswith("&") and "?" not in folder.name:  # the pair before was dropped
                part = "?" + part[1:]
            yield Folder(folder.name + part, folder.parts + 1, pages, is_open)

    def _placeholders(
        self, folder: Folder, lead: str, siblings: dict[str, list[int]]
    ) -> dict[str, str]:
        """An empty one drops the part."""
        found: dict[str, str] = {}
        numbers = [text for text in siblings if text[0].isdecimal() and form_of(text) == ID]
        if lead in PAGING and "{" in folder.name.replace(LANGUAGE, ""):
            found = dict.fromkeys(numbers, "")  # /tag/tea?page=2 is a tag's page like any other
        elif numbers and lead == "/" and (placeholder := date_part(numbers, folder.name)):
            found = dict.fromkeys(numbers, placeholder)
        rest = {text: pages for text, pages in siblings.items() if text not in found}
        if len(rest) < FEWEST_NUMBERS:
            return found
        at_root = folder.parts == 1 or folder.name.endswith(LANGUAGE)
        parent = slice(1 + (LANGUAGE in folder.name), folder.parts)

        def among_fixed(pages: list[int]) -> bool:
            """At the root, in a query, or below many parents, like `apply` in /jobs/{id}/apply."""
            if at_root or lead != "/":
                return True
            if not folder.is_open or len(pages) < PARENTS_OF_A_FIXED_NAME:
                return False
            parents = {self._parts[page][parent] for page in pages}
            return len(parents) >= PARENTS_OF_A_FIXED_NAME

        return found | placeholders(rest, among_fixed, self._views, folder.parts)

    def _languages(self, branches: dict[str, list[int]]) -> list[str]:
        """Folders such as /en and /de, which hold the same names."""
        held = {
            part: set(self._by_part(Folder(part, 2, pages, False)))
            for part, pages in branches.items()
            if LANGUAGE_CODE.fullmatch(part)
        }
        holders = Counter(name for names in held.values() for name in names)
        return [
            part
            for part, names in held.items()
            if sum(holders[name] > 1 for name in names) >= SHARED_BY_LANGUAGES
        ]
