"""Decides from the crowd which paths are calls, each day by the days around it."""

import numpy as np

from smds_cli.facts import joined
from smds_cli.model import Array, Columns, take
from smds_cli.visits.call_evidence import COUNTS
from smds_cli.visits.grouping import among, mixed, places_in
from smds_cli.visits.windows import Windows, tallied

CALL = 1
OPENS = 2  # a call that comes once with each showing of a page
FRAME = 4  # a call with assets of its own
FORWARD = 8  # a page that another's script sends everyone on to
READ = 16  # a page, though it ends like a script
FEWEST_ASKERS, FEWEST_ASKED, FEWEST_ALONE = 3, 5, 15
FAMILY = 5
ROWS_AT_ONCE = 100_000
_WHOLE = 1 << 20  # shares of it add up the same in any order


def verdicts(evidence: Columns, own: Array, sends_referrers: Array, names_pages: Array) -> Columns:
    """The masks say of each row whether its host is the site's, and what holds on its day."""
    # Where browsers name the page that they come from, a request that names none is no evidence.
    counted = own | (evidence["host"] == 0) & ~sends_referrers
    evidence = evidence | {"counted": counted, "names_pages": names_pages}
    # Few paths show any sign at all, and the rest need not be summed.
    signs = (evidence["in_place"] + evidence["beat"] + evidence["as_api"] > 0) & counted | (
        evidence["as_script"] > 0
    )
    rows = np.flatnonzero(among(evidence["shape"], evidence["shape"][signs]))
    count = 1 + len(rows) // ROWS_AT_ONCE
    shares = evidence["shape"][rows] % count
    return joined([_of_whole_shapes(take(evidence, rows[shares == n])) for n in range(count)])


def _of_whole_shapes(evidence: Columns) -> Columns:
    counts = {name: evidence[name] * evidence["counted"] for name in COUNTS}
    counts |= {name: evidence[name] for name in ("found", "as_script")}
    labels = {name: evidence[name] for name in ("day", "place", "shape", "names_pages")}
    rows = tallied(mixed(evidence["place"], evidence["day"]), labels, counts)
    by_place = Windows(rows["place"], rows["day"])
    sums = {name: by_place.sum(rows[name]) for name in COUNTS}
    found = _judged(sums, rows["names_pages"])
    alike = _by_shape(rows, sums, found, by_place.sum(np.ones_like(rows["day"])))
    # A poll may share its shape with calls that open with their pages.
    opens = (sums["unseen"] > 0) | ~_enough(sums)
    found |= alike & np.where(opens, 0xFF, 0xFF - OPENS).astype(np.uint8)
    is_read = (sums["as_script"] > 0) & (sums["led"] >= np.where(sums["found"], 1, FEWEST_ASKERS))
    found |= np.uint8(READ) * is_read
    return take({"day": rows["day"], "place": rows["place"], "verdict": found}, found > 0)


def _by_shape(rows: Columns, sums: Columns, found: Array, days: Array) -> Array:
    """A path that nothing follows from, such as /api/item/7, goes with those like it."""
    shapes = Windows(rows["shape"], rows["day"])
    like_it = ~_enough(sums) | (found > 0) | (sums["named"] == 0)
    alike = {name: shapes.sum(rows[name] * like_it) for name in COUNTS}
    verdicts = _judged(alike, rows["names_pages"]) * (alike["newcomers"] >= FEWEST_ASKERS)
    # Its own requests must agree, as /checkout/thanks may stand beside /checkout/totals. In a
    # large family with no page in it, they need not.
    members = shapes.sum(_WHOLE // days + 1) // _WHOLE
    family = (members >= FAMILY) & (shapes.sum(rows["named"]) == 0)
    agrees = family | (sums["in_place"] == sums["asked"]) | (sums["as_api"] > 0)
    return verdicts * (agrees & (sums["led"] + sums["found"] == 0))


def _enough(sums: Columns) -> Array:
    crowd = sums["askers"] >= FEWEST_ASKERS
    crowd &= (sums["asked"] >= FEWEST_ASKED) | (sums["prompt"] == sums["asked"])
    return crowd | (sums["inner"] >= FEWEST_ALONE)


def _judged(sums: Columns, names_pages: Array) -> Array:
    def share(*names: str) -> Array:
        return np.sum([sums[name] for name in names], axis=0) / np.maximum(sums["asked"], 1)

    enough = _enough(sums) & (share("found") <= 0.1)
    always_prompt = enough & (share("prompt") >= 0.9)
    # A page with no assets of its own is seldom named either, but people leave another for it.
    stays = (share("in_place") > 0.25) & (share("went_on") >= 0.8) & (sums["asked"] >= FEWEST_ALONE)
    in_place = stays | (share("in_place") > 0.5)
    # A page may have a call's name or keep a beat too, but some people arrive on it.
    by_itself = (sums["as_api"] > 0) | (share("beat") > 0.5)
    by_itself &= 10 * sums["entry"] <= sums["askers"]
    # Nobody stays on a page that forwards, as some do on one with a call or a frame.
    forward = always_prompt & names_pages & (share("went_on") <= 0.02)
    forward &= (share("passed_on") > 0.5) | (share("led") > 0.1) & (sums["askers"] >= FEWEST_ALONE)
    always_prompt &= ~forward
    silent = enough & (share("named") <= 0.1) & ~forward
    call = silent & (always_prompt | by_itself | names_pages & in_place)
    opens = (
        call
        & (share("prompt", "unseen") >= 0.25)
        & (share("inner") >= 0.25)
        & (share("beat") < 0.25)
    )
    frame = always_prompt & (share("named") >= 0.5) & (share("led") <= 0.05)
    return (CALL * call + OPENS * opens + FRAME * frame + FORWARD * forward).astype(np.uint8)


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
