"""Which names in one folder are of one kind. docs/routes.md gives the rules."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array
from smds_cli.pages.shapes import ID, NAME, ORDINARY, SECTION, SHORT, forms_of
from smds_cli.pages.usage import FEWEST_VIEWS, Usage, Views

# How many names make a type: numbers, other names, and short ones where the fixed pages are.
FEWEST_NUMBERS, FEWEST_NAMES, FEWEST_AMONG_FIXED = 3, 8, 50
# Fewer will do if each is seen to be used alike. Among the fixed pages, they must be sections.
FEWEST_ALIKE, FEWEST_DEPARTMENTS, FEWEST_LISTS = 4, 5, 8
ALIKE, APART = 0.25, 0.65
"""Distances in use. A name that looks like its siblings stands out only when far apart."""
USUAL_FORM, ODD_FORM = 0.1, 0.03  # as shares of the names
MOST_JUDGED = 100


class Unit(NamedTuple):
    """One much viewed name, or all the less viewed ones of a form."""

    form: str
    may_be_fixed: bool
    is_judged: bool
    members: list[int]


class Siblings:
    def __init__(
        self, branches: dict[str, list[int]], among_fixed: Container[str], views: Views, depth: int
    ) -> None:
        """Some names stand `among_fixed` pages, as at the root: there a short one may be /cart."""
        self._texts, self._pages = list(branches), list(branches.values())
        self._forms = forms_of(self._texts, FEWEST_NUMBERS)
        usage = Usage(views, self._pages, np.isin(self._forms, SHORT), depth)
        self._units = self._as_units(usage.views, among_fixed)
        self._roles = usage.roles([unit.members for unit in self._units])
        self._is_judged = np.array([unit.is_judged for unit in self._units])
        self._is_plain = ~np.array([unit.may_be_fixed for unit in self._units])
        forms, weights = np.array([unit.form for unit in self._units]), self._roles.names
        self._same_form = forms[:, None] == forms
        shares = self._same_form @ weights / max(1, weights.sum())
        self._is_ordinary = np.isin(forms, ORDINARY)
        self._is_short = np.isin(forms, SHORT)
        self._is_usual = self._is_ordinary & (shares >= USUAL_FORM)
        # Such as /jobs/search among /jobs/night-nurse-123.
        self._is_odd = self._is_judged & self._is_plain & self._is_short & (shares < ODD_FORM)

    def placeholders(self) -> dict[str, str]:
        """For each name that belongs to a type."""
        kinds: dict[str, list[int]] = defaultdict(list)
        for centre, cluster in self._clusters().items():
            roles = self._roles
            is_near = roles.distances[centre] <= ALIKE + roles.chance[centre] / 2
            alike = [at for at in cluster if is_near[at] and roles.views[at] >= FEWEST_VIEWS]
            odd = [at for at in cluster if self._is_odd[at] and not self._is_short[centre]]
            if len(odd) >= FEWEST_ALIKE:
                kinds[SECTION] += self._members(odd)
            if members := self._many([at for at in cluster if at not in odd], alike):
                kinds[self._mark(members)] += members
            elif members := self._sections(cluster, [at for at in alike if self._is_judged[at]]):
                kinds[SECTION] += members
        # A few much used names do not make a second type of a form that most share with the first.
        general = Counter(self._forms[at] for at in kinds[NAME])
        for mark in [mark for mark, members in kinds.items() if general[mark] > len(members)]:
            kinds[NAME] += kinds.pop(mark)
        return {self._texts[at]: name for name, members in kinds.items() for at in members}

    def _members(self, units: Iterable[int]) -> list[int]:
        return [at for number in units for at in self._units[number].members]

    def _as_units(self, views: Array, among_fixed: Container[str]) -> list[Unit]:
        busiest = np.argsort(-views, kind="stable")[:MOST_JUDGED]
        judged = set(busiest[views[busiest] >= FEWEST_VIEWS].tolist())
        members = defaultdict(list)
        for at, (text, form) in enumerate(zip(self._texts, self._forms, strict=True)):
            alone = at if at in judged else -1
            members[alone, form, form in SHORT and text in among_fixed].append(at)
        return [
            Unit(form, may_be_fixed, alone >= 0, some)
            for (alone, form, may_be_fixed), some in sorted(members.items())
        ]

    def _clusters(self) -> dict[int, list[int]]:
        """The most central unit takes all that are used like it, and so on with the rest."""
        roles, weights = self._roles, self._roles.names
        in_a_row = (roles.in_a_row & self._is_judged).any(axis=1) & self._is_judged
        left, owners = np.flatnonzero(~in_a_row), dict[int, int]()
        while len(left):
            seen = left[weights[left] > 0] if weights[left].any() else left
            centre = int(seen[(roles.distances[np.ix_(seen, left)] @ weights[left]).argmin()])
            looks_alike = self._same_form[centre] | self._is_usual & self._is_ordinary[centre]
            limits = np.where(self._is_plain & looks_alike, APART, ALIKE)
            near = (roles.distances[centre] <= limits + roles.chance[centre])[left]
            # An earlier cluster gives up what it only took for want of a better one.
            owners |= {
                at: centre
                for at, owner in owners.items()
                if roles.distances[at, centre] < ALIKE / 2 < ALIKE < roles.distances[at, owner]
                and self._is_judged[at]
            }
            owners |= dict.fromkeys(left[near].tolist(), centre)
            left = left[~near]
        return self._with_marks_together(owners)

    def _with_marks_together(self, owners: dict[int, int]) -> dict[int, list[int]]:
        """Where the names of one mark, such as `-c-12`, stand apart, they all do."""
        votes: dict[str, Counter[int]] = defaultdict(Counter)
        for at, centre in owners.items():
            votes[self._units[at].form][centre] += self._roles.names[at]
        clusters = defaultdict(list)
        for at, centre in owners.items():
            form = self._units[at].form
            if form not in ORDINARY and form != self._units[centre].form:
                [(centre, _)] = votes[form].most_common(1)
            clusters[centre].append(at)
        return clusters

    def _many(self, cluster: list[int], alike: list[int]) -> list[int]:
        """The names of a cluster that are enough for a type."""
        sizes = Counter(self._forms[at] for at in self._members(cluster))
        members = self._members(
            at
            for at in cluster
            if self._is_plain[at] or sizes[self._units[at].form] >= FEWEST_AMONG_FIXED
        )
        enough = (
            len(members) >= FEWEST_NAMES
            or sum(self._forms[at] not in ORDINARY for at in members) >= FEWEST_NUMBERS
            or len(self._members(at for at in alike if self._is_plain[at])) >= FEWEST_ALIKE
        )
        return members if enough else []

    def _sections(self, cluster: list[int], alike: list[int]) -> list[int]:
        """A shop's departments may stand beside /cart and /about: as folders, or as lists."""
        if self._roles.hold_pages(alike):
            fewest = FEWEST_DEPARTMENTS if self._roles.have_index(alike) else FEWEST_LISTS
            members = [at for at in self._members(cluster) if len(self._pages[at]) > 1]
            return members if len(alike) >= fewest else []
        if len(alike) >= FEWEST_LISTS and self._roles.are_lists(alike):
            sizes = {at: len(self._units[at].members) for at in cluster}
            return self._members(
                at for at in cluster if self._is_judged[at] or sizes[at] >= FEWEST_LISTS
            )
        return []

    def _mark(self, members: list[int]) -> str:
        forms = Counter(self._forms[at] for at in members)
        if 2 * forms[ID] > len(members):
            return ID
        [form, *others] = forms
        return NAME if others or form in ORDINARY else form
