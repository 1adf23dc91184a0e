"""Clusters the names in one folder by how they look and how they are used."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, commonest
from smds_cli.pages.shapes import NAME, ORDINARY
from smds_cli.pages.usage import FEWEST_VIEWS, Usage

ALIKE, APART = 0.25, 0.65
"""Distances in use. A name that looks like its siblings stands out only when far apart."""
INERTIA = 0.15
"""By so much the limits favour what a name was the last time."""
USUAL_FORM = 0.1  # of the names
MOST_JUDGED = 100
FEWEST_AMONG_FIXED = 50
"""So many short names of one form are not all fixed pages."""
UNKNOWN = "?"  # as the last verdict
MANY_FOLDERS, MOST_TIMES_LARGER = 25, 3


class Name(NamedTuple):
    text: str
    form: str
    pages: int  # that it has, itself and below
    may_be_fixed: bool  # it is short, and stands where pages such as /cart do


class Peers:
    """A unit is one much viewed name, judged alone, or all the less viewed ones of a form."""

    def __init__(self, names: list[Name], usage: Usage, earlier: Mapping[str, str]) -> None:
        """`earlier` are the placeholders that half as many views gave."""
        judged = set(commonest(usage.views * (usage.views >= FEWEST_VIEWS), MOST_JUDGED).tolist())
        units = defaultdict(list)
        counts = Counter(name.form for name in names)
        for at, name in enumerate(names):
            # A small department is not to be lumped with /terms.
            is_rare = name.may_be_fixed and counts[name.form] < FEWEST_AMONG_FIXED
            number = at if at in judged else -2 if is_rare and name.pages > 1 else -1
            units[number, name.form, name.may_be_fixed].append(at)
        keys = sorted(units)
        self._units = [[names[at] for at in units[key]] for key in keys]
        self.roles = usage.roles([units[key] for key in keys])
        alone, self.forms, self.may_be_fixed = map(np.array, zip(*keys, strict=True))
        self.is_judged, self.sizes = alone >= 0, np.array(list(map(len, self._units)))
        self.form_shares = (self.forms[:, None] == self.forms) @ self.sizes / len(names)
        self._pages = np.array([sum(name.pages for name in unit) for unit in self._units])
        self._were = np.array([self._last_verdict(unit, earlier) for unit in range(len(keys))])

    def names(self, units: Iterable[int]) -> list[Name]:
        return [name for unit in units for name in self._units[unit]]

    def clusters(self) -> dict[int, list[int]]:
        """The most central unit takes all that are used like it, and so on with the rest."""
        distances, is_ordinary = self.roles.distances, np.isin(self.forms, ORDINARY)
        is_usual = is_ordinary & (self.form_shares >= USUAL_FORM)
        left, centres = self._without_hubs(), dict[int, int]()
        at_home = np.zeros(len(self._units), np.bool_)
        while len(left):
            centre = int(left[(distances[np.ix_(left, left)] @ self.sizes[left]).argmin()])
            looks_alike = (self.forms == self.forms[centre]) | is_usual & is_ordinary[centre]
            belongs = looks_alike & (~self.may_be_fixed | self._like_many_folders(centre))
            limits = np.where(belongs, APART, ALIKE) + self._inertia(centre)
            is_near = distances[centre] <= limits.clip(ALIKE) + self.roles.chance[centre]
            # An earlier cluster gives up the strangers that it took for want of a better one.
            centres |= {
                unit: centre
                for unit, other in centres.items()
                if is_near[unit] and not at_home[unit]
                if distances[unit, centre] < distances[unit, other]
            }
            taken, left = left[is_near[left]], left[~is_near[left]]
            centres |= dict.fromkeys(taken.tolist(), centre)
            at_home[taken] = (belongs | looks_alike & ~self.is_judged)[taken]
        return self._with_marks_together(centres)

    def alike(self, centre: int, cluster: list[int]) -> list[int]:
        """Those of a cluster that have the views to show that they are used like its centre."""
        roles = self.roles
        limits = ALIKE + roles.chance[centre] / 2 + self._inertia(centre).clip(0)
        is_alike = (roles.distances[centre] <= limits) & (roles.views >= FEWEST_VIEWS)
        return [unit for unit in cluster if is_alike[unit]]

    def _last_verdict(self, unit: int, earlier: Mapping[str, str]) -> str:
        found = Counter(earlier[name.text] for name in self._units[unit] if name.text in earlier)
        [(kind, count)] = found.most_common(1) or [(UNKNOWN, 0)]
        # A name such as /about may have been taken in only because little was known of it.
        is_doubtful = self.may_be_fixed[unit] and self._pages[unit] == 1 and kind == NAME
        # About half of a unit's names are new since then.
        return kind if 4 * count > self.sizes[unit] and not is_doubtful else UNKNOWN

    def _inertia(self, centre: int) -> Array:
        """For those that were of the centre's type, and against those that were not."""
        were, kind = self._were, self._were[centre]
        return INERTIA * np.select(
            [(were == UNKNOWN) | (kind in ("", UNKNOWN)), were == kind], [0, 1], -1
        )

    def _like_many_folders(self, centre: int) -> Array:
        """If the centre is many folders, such as companies: those of about their size."""
        sizes = self._pages / self.sizes
        are_many = self.sizes[centre] >= MANY_FOLDERS and sizes[centre] >= 2
        return are_many & (sizes >= 2) & (sizes <= MOST_TIMES_LARGER * sizes[centre])

    def _without_hubs(self) -> Array:
        """Less the steps of a process, and a folder that holds most of the pages here."""
        in_a_row = (self.roles.in_a_row & self.is_judged).any(axis=1)
        is_outsized = 2 * self._pages > self._pages.sum()
        return np.flatnonzero(~(self.is_judged & (in_a_row | is_outsized)))

    def _with_marks_together(self, centres: dict[int, int]) -> dict[int, list[int]]:
        """Where most names of one mark, such as `-c-12`, stand apart, they all do."""
        votes: dict[str, Counter[int]] = defaultdict(Counter)
        for unit, centre in centres.items():
            votes[self.forms[unit]][centre] += self.sizes[unit]
        clusters = defaultdict(list)
        for unit, centre in centres.items():
            if (form := self.forms[unit]) not in (*ORDINARY, self.forms[centre]):
                [(centre, _)] = votes[form].most_common(1)
            clusters[centre].append(unit)
        return clusters
