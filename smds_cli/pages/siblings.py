"""Which names in one folder are of one kind. docs/routes.md gives the rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.model import commonest
from smds_cli.pages.shapes import ID, NAME, ORDINARY, SECTION, SHORT, without_rare_marks
from smds_cli.pages.usage import FEWEST_VIEWS, Usage

# How many names make a type: numbers, other names, and short ones where the fixed pages are.
FEWEST_NUMBERS, FEWEST_NAMES, FEWEST_AMONG_FIXED = 3, 8, 50
# Fewer will do if each is seen to be used alike. Among the fixed pages, they must be sections.
FEWEST_ALIKE, FEWEST_DEPARTMENTS, FEWEST_LISTS = 4, 5, 8
ALIKE, APART = 0.25, 0.65
"""Distances in use. A name that looks like its siblings stands out only when far apart."""
INERTIA = 0.15
"""By so much the limits favour what a name was the last time."""
ODD_FORM, USUAL_FORM, NEARLY_ALL = 0.03, 0.1, 0.9  # as shares of the names
MOST_JUDGED = 100


class Name(NamedTuple):
    text: str
    form: str
    pages: int  # that it has, itself and below
    among_fixed: bool  # as at the root, where a short name may be /cart


class Unit(NamedTuple):
    """One much viewed name, or all the less viewed ones of a form."""

    form: str
    may_be_fixed: bool
    is_judged: bool
    members: list[int]


class Siblings:
    def __init__(self, names: list[Name], usage: Usage, earlier: Mapping[str, str]) -> None:
        """`earlier` are the placeholders that half as many views gave."""
        self._names, self._earlier = names, earlier
        self._forms = without_rare_marks([name.form for name in names], FEWEST_NUMBERS)
        self._units = units = self._as_units(set(_much_viewed(usage)))
        self._roles = usage.roles([unit.members for unit in units])
        self._sizes = np.array([len(unit.members) for unit in units])
        self._is_judged = np.array([unit.is_judged for unit in units])
        self._is_plain = ~np.array([unit.may_be_fixed for unit in units])
        self._inertia = np.array(list(map(self._inertia_of, units)))
        forms = np.array([unit.form for unit in units])
        self._same_form = forms[:, None] == forms
        shares = self._same_form @ self._sizes / len(names)
        self._is_ordinary, self._is_short = np.isin(forms, ORDINARY), np.isin(forms, SHORT)
        self._is_usual = self._is_ordinary & (shares >= USUAL_FORM)
        # Such as /jobs/search among /jobs/night-nurse-123.
        self._is_odd = self._is_judged & self._is_plain & self._is_short & (shares < ODD_FORM)

    def placeholders(self) -> dict[str, str]:
        """For each name of a type, and an empty one for each much viewed name of none."""
        kinds: dict[str, list[int]] = defaultdict(list)
        roles = self._roles
        for centre, cluster in self._clusters().items():
            limits = ALIKE + roles.chance[centre] / 2 + self._inertia.clip(0)
            is_alike = (roles.distances[centre] <= limits) & (roles.views >= FEWEST_VIEWS)
            alike = [at for at in cluster if is_alike[at]]
            odd = [at for at in cluster if self._is_odd[at] and not self._is_short[centre]]
            if len(odd) >= FEWEST_ALIKE:
                kinds[SECTION] += self._members(odd)
            if members := self._many([at for at in cluster if at not in odd], alike):
                for at, placeholder in zip(members, self._marks(members), strict=True):
                    kinds[placeholder].append(at)
            elif members := self._sections(cluster, [at for at in alike if self._is_judged[at]]):
                kinds[SECTION] += members
        return self._named(kinds)

    def _named(self, kinds: dict[str, list[int]]) -> dict[str, str]:
        # A mark stays once it has named a type. It makes none of a few names out of many.
        general, earlier = (
            Counter(self._forms[at] for at in kinds[NAME]),
            set(self._earlier.values()),
        )
        marks = {ID, SECTION} | earlier
        marks |= {
            mark for mark, some in kinds.items() if len(some) >= max(FEWEST_NAMES, general[mark])
        }
        found = {self._names[at].text: "" for at in self._members(np.flatnonzero(self._is_judged))}
        for kind, members in kinds.items():
            for at in members:
                form = self._forms[at]
                is_marked = kind == NAME and form in earlier and form != ID
                found[self._names[at].text] = form if is_marked else kind if kind in marks else NAME
        return found

    def _members(self, units: Iterable[int]) -> list[int]:
        return [at for number in units for at in self._units[number].members]

    def _inertia_of(self, unit: Unit) -> float:
        earlier = [self._earlier.get(self._names[at].text) for at in unit.members]
        if unit.is_judged and earlier == [""]:
            return -INERTIA
        # A name such as /about may have been taken in only because little was known of it.
        kept = [kind for kind in earlier if kind and not (unit.may_be_fixed and kind == NAME)]
        return INERTIA * (4 * len(kept) > len(earlier))  # about half of a unit's names are new

    def _as_units(self, judged: set[int]) -> list[Unit]:
        members = defaultdict(list)
        for at, (name, form) in enumerate(zip(self._names, self._forms, strict=True)):
            alone = at if at in judged else -1
            members[alone, form, form in SHORT and name.among_fixed].append(at)
        return [
            Unit(form, may_be_fixed, alone >= 0, some)
            for (alone, form, may_be_fixed), some in sorted(members.items())
        ]

    def _clusters(self) -> dict[int, list[int]]:
        """The most central unit takes all that are used like it, and so on with the rest."""
        distances, is_judged = self._roles.distances, self._is_judged
        in_a_row = (self._roles.in_a_row & is_judged).any(axis=1) & is_judged
        # A folder that holds most of the pages here is not one among many.
        pages = np.array([self._names[unit.members[0]].pages for unit in self._units])
        is_outsized = is_judged & (2 * pages > sum(name.pages for name in self._names))
        left, owners = np.flatnonzero(~in_a_row & ~is_outsized), dict[int, int]()
        at_home = np.zeros(len(self._units), np.bool_)
        while len(left):
            centre = int(left[(distances[np.ix_(left, left)] @ self._sizes[left]).argmin()])
            looks_alike = self._same_form[centre] | self._is_usual & self._is_ordinary[centre]
            limits = np.where(self._is_plain & looks_alike, APART, ALIKE)
            limits = np.maximum(limits + self._inertia, ALIKE) + self._roles.chance[centre]
            is_near = distances[centre] <= limits
            # An earlier cluster gives up the strangers that it took for want of a better one.
            owners |= {
                at: centre
                for at, owner in owners.items()
                if is_near[at] and not at_home[at] and distances[at, centre] < distances[at, owner]
            }
            taken, left = left[is_near[left]], left[~is_near[left]]
            owners |= dict.fromkeys(taken.tolist(), centre)
            at_home[taken] = (looks_alike & (self._is_plain | ~is_judged))[taken]
        return self._with_marks_together(owners)

    def _with_marks_together(self, owners: dict[int, int]) -> dict[int, list[int]]:
        """Where the names of one mark, such as `-c-12`, stand apart, they all do."""
        votes: dict[str, Counter[int]] = defaultdict(Counter)
        for at, centre in owners.items():
            votes[self._units[at].form][centre] += self._sizes[at]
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
        were = sum(
            self._earlier.get(self._names[at].text) == SECTION for at in self._members(alike)
        )
        if self._roles.hold_pages(alike):
            fewest = FEWEST_DEPARTMENTS if self._roles.have_index(alike) else FEWEST_LISTS
            members = [at for at in self._members(cluster) if self._names[at].pages > 1]
            return members if len(alike) >= fewest or were >= FEWEST_ALIKE else []
        if were >= FEWEST_ALIKE or (len(alike) >= FEWEST_LISTS and self._roles.are_lists(alike)):
            sure = self._is_judged | (self._sizes >= FEWEST_LISTS)
            return self._members(at for at in cluster if sure[at])
        return []

    def _marks(self, members: list[int]) -> list[str]:
        """Each one's placeholder. A stray name must not rename all the rest."""
        forms = [self._forms[at] for at in members]
        [(main, count)] = Counter(forms).most_common(1)
        if main == ID and 2 * count > len(forms):
            return [ID] * len(forms)
        is_marked = main not in ORDINARY and count >= NEARLY_ALL * len(forms)
        return [form if is_marked and form == main else NAME for form in forms]


def may_hold_a_type(names: list[Name], views: int) -> bool:
    """Spares most folders the work."""
    fewest = FEWEST_ALIKE if views >= FEWEST_VIEWS else FEWEST_NAMES
    marked = (name.form not in ORDINARY for name in names)
    return len(names) >= fewest or sum(marked) >= FEWEST_NUMBERS


def _much_viewed(usage: Usage) -> list[int]:
    return commonest(usage.views * (usage.views >= FEWEST_VIEWS), MOST_JUDGED).tolist()
