"""Decides from the crowd which paths are calls, each day by the days around it."""

import numpy as np

from smds_cli.model import Array, Columns, take
from smds_cli.visits.grouping import among, mixed, places_in
from smds_cli.visits.windows import Windows, tallied

CALL, OPENS, FRAME, READ = (1 << bit for bit in range(4))
"""A call that OPENS comes once with each showing of a page. A FRAME is a call with assets of its
own. A path that people READ is a page even if it ends like a script."""
FEWEST_ASKERS, FEWEST_ASKED, FEWEST_ALONE = 3, 5, 15
_WITH_OWN_REFERRER = (
    "asked",
    "askers",
    "inner",
    "prompt",
    "unseen",
    "in_place",
    "went_on",
    "named",
    "led",
)


def verdicts(evidence: Columns, own: Array, sends_referrers: Array, names_pages: Array) -> Columns:
    """The masks say of each row whether its host is the site's, and what holds on its day."""
    # Few paths show any sign at all, and the rest need not be summed.
    signs = (evidence["in_place"] > 0) | (evidence["as_script"] > 0)
    wanted = among(evidence["shape"], evidence["shape"][signs])
    evidence = take(evidence, wanted)
    own, sends_referrers, names_pages = own[wanted], sends_referrers[wanted], names_pages[wanted]
    # Where browsers name the page that they come from, a request that names none is no evidence.
    counted = own | ((evidence["host"] == 0) & ~sends_referrers)
    counts = {name: evidence[name] * counted for name in _WITH_OWN_REFERRER}
    counts |= {name: evidence[name] for name in ("found", "as_script")}
    labels = {name: evidence[name] for name in ("day", "place", "shape")}
    labels |= {"names_pages": names_pages}
    rows = tallied(mixed(evidence["place"], evidence["day"]), labels, counts)
    by_place = Windows(rows["place"], rows["day"])
    sums = {name: by_place.sum(rows[name]) for name in counts}
    found = _judged(sums, rows["names_pages"])
    # A path that is too rare to be judged, such as /api/item/7, goes with the rare ones like it.
    rare = ~_enough(sums)
    by_shape = Windows(rows["shape"], rows["day"])
    alike = _judged({name: by_shape.sum(rows[name] * rare) for name in counts}, rows["names_pages"])
    found |= alike * (rare & (sums["led"] + sums["found"] == 0))
    is_script = by_place.sum(rows["as_script"]) > 0
    found |= np.uint8(READ) * (
        is_script & (sums["led"] >= np.where(sums["found"], 1, FEWEST_ASKERS))
    )
    return take({"day": rows["day"], "place": rows["place"], "verdict": found}, found > 0)


def _enough(sums: Columns) -> Array:
    crowd = (sums["askers"] >= FEWEST_ASKERS) & (sums["asked"] >= FEWEST_ASKED)
    return crowd | (sums["inner"] >= FEWEST_ALONE)


def _judged(sums: Columns, names_pages: Array) -> Array:
    asked, prompt, unseen = sums["asked"], sums["prompt"], sums["unseen"]
    enough = _enough(sums) & (10 * sums["found"] <= asked)
    silent = enough & (10 * sums["named"] <= asked)
    always_prompt = enough & (10 * prompt >= 9 * asked)
    # A page with no assets of its own is seldom named either, but people leave another for it.
    in_place = 2 * sums["in_place"] > asked
    in_place |= (4 * sums["in_place"] > asked) & (
        5 * sums["went_on"] >= 4 * np.maximum(asked, FEWEST_ALONE)
    )
    call = silent & (always_prompt | names_pages & in_place)
    opens = call & (4 * (prompt + unseen) >= asked) & (4 * sums["inner"] >= asked)
    frame = always_prompt & (2 * sums["named"] >= asked) & (20 * sums["led"] <= asked)
    return (CALL * call + OPENS * opens + FRAME * frame).astype(np.uint8)


class Verdicts:
    def __init__(self, rows: Columns) -> None:
        self.rows, self._keys = rows, mixed(rows["place"], rows["day"])
        self._sieve = np.zeros(1 << 16, np.bool_)  # spares most rows the search
        self._sieve[rows["place"].astype(np.uint16)] = True

    def of(self, places: Array, days: Array, wanted: Array) -> Array:
        """0 for the rows outside the mask."""
        found = np.zeros(len(places), np.uint8)
        rows = np.flatnonzero(wanted & self._sieve[places.astype(np.uint16)])
        at = places_in(mixed(places[rows], days[rows]), self._keys)
        found[rows] = np.append(self.rows["verdict"], np.uint8(0))[at]
        return found
