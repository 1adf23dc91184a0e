"""Which clusters of a folder's names are types, and what they are called. See docs/routes.md."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from smds_cli.pages.peers import FEWEST_AMONG_FIXED, MANY_FOLDERS, Name, Peers
from smds_cli.pages.shapes import ID, NAME, ORDINARY, SECTION, SHORT

# How many names make a type: numbers, and others.
FEWEST_NUMBERS, FEWEST_NAMES = 3, 8
# Fewer will do if they are seen to be used alike. Among the fixed pages, they must be folders with
# an index, or lists, or used like the items beside them.
FEWEST_ALIKE, FEWEST_DEPARTMENTS, FEWEST_LISTS, FEWEST_BESIDE = 4, 5, 8, 10
ODD_FORM, NEARLY_ALL = 0.03, 0.9  # of the names

Kinds = dict[str, list[Name]]  # by placeholder


def verdict_on_looks(names: list[Name]) -> dict[str, str]:
    """For a folder with too few views to tell how its names are used."""
    kinds: Kinds = defaultdict(list)
    _add(kinds, _many(names, []))
    return _named(kinds, set())


def verdict(peers: Peers, earlier: Mapping[str, str]) -> dict[str, str]:
    """The placeholder for each name of a type, and an empty one for each judged name of none."""
    kinds: Kinds = defaultdict(list)
    is_short = np.isin(peers.forms, SHORT)
    # Such as /jobs/search among /jobs/night-nurse-123.
    is_odd = peers.is_judged & is_short & ~peers.may_be_fixed & (peers.form_shares < ODD_FORM)
    for centre, cluster in peers.clusters().items():
        alike = peers.alike(centre, cluster)
        judged = [unit for unit in alike if peers.is_judged[unit]]
        odd = [unit for unit in cluster if is_odd[unit] and not is_short[centre]]
        if len(odd) >= FEWEST_ALIKE:
            kinds[SECTION] += peers.names(odd)
        usual = peers.names(unit for unit in cluster if unit not in odd)
        if members := _many(usual, peers.names(alike)):
            _add(kinds, members)
            if len(beside := set(peers.names(judged)).difference(members)) >= FEWEST_BESIDE:
                kinds[SECTION] += beside
        elif members := _sections(peers, cluster, judged, earlier):
            kinds[SECTION] += members
    apart = (name.text for name in peers.names(np.flatnonzero(peers.is_judged)))
    return dict.fromkeys(apart, "") | _named(kinds, set(earlier.values()))


def _many(cluster: list[Name], alike: list[Name]) -> list[Name]:
    """The names of a cluster that are enough for a type."""
    sizes = Counter(name.form for name in cluster)
    members = [
        name for name in cluster if not name.may_be_fixed or sizes[name.form] >= FEWEST_AMONG_FIXED
    ]
    enough = (
        len(members) >= FEWEST_NAMES
        or sum(name.form not in ORDINARY for name in members) >= FEWEST_NUMBERS
        or sum(not name.may_be_fixed for name in alike) >= FEWEST_ALIKE
    )
    return members if enough else []


def _sections(
    peers: Peers, cluster: list[int], alike: list[int], earlier: Mapping[str, str]
) -> list[Name]:
    """A shop's departments may stand beside /cart and /about: as folders, or as lists."""
    roles = peers.roles
    were = sum(earlier.get(name.text) == SECTION for name in peers.names(alike)) >= FEWEST_ALIKE
    if roles.hold_pages(alike):
        fewest = FEWEST_DEPARTMENTS if roles.have_index(alike) else FEWEST_LISTS
        folders = [name for name in peers.names(cluster) if name.pages > 1]
        return folders if were or len(alike) >= fewest else []
    if were or (len(alike) >= FEWEST_LISTS and roles.are_lists(alike)):
        is_sure = peers.is_judged | (peers.sizes >= FEWEST_LISTS)
        return peers.names(unit for unit in cluster if is_sure[unit])
    return []


def _add(kinds: Kinds, members: list[Name]) -> None:
    """Under the mark that they share. A stray name must not rename all the rest."""
    [(main, count)] = Counter(name.form for name in members).most_common(1) or [(NAME, 0)]
    are_numbers = main == ID and 2 * count > len(members)
    is_marked = main not in ORDINARY and count >= NEARLY_ALL * len(members)
    for name in members:
        fits = name.text[0].isdecimal() if are_numbers else is_marked and name.form == main
        kinds[main if fits else NAME].append(name)


def _named(kinds: Kinds, earlier: set[str]) -> dict[str, str]:
    """Names are not split over two types for their use alone, and a mark that was used stays."""
    general = Counter(name.form for name in kinds[NAME])
    folders = sum(name.pages > 1 for name in kinds[NAME] if name.may_be_fixed)
    found = {}
    for kind, members in kinds.items():
        if kind == SECTION:
            stays = folders < MANY_FOLDERS
        else:
            stays = (
                kind == ID or kind in earlier or len(members) >= max(FEWEST_NAMES, general[kind])
            )
        for name in members:
            had_mark = kind == NAME and name.form in earlier and name.form != ID
            found[name.text] = name.form if had_mark else kind if stays else NAME
    return found
