"""DynaWeb's compiled loops. Callers allocate, which keeps the compile time short.

A set of pages is a row of `WIDTH` page numbers, filled up with `PAD`.
"""

import math

from smds_cli.jit import helper, kernel
from smds_cli.model import Array

WIDTH = 32
PAD = 2**31 - 1


@kernel
def find_neighbours(
    rows: Array,
    visits: Array,
    visit_offsets: Array,
    inverse_norms: Array,
    min_cosine: float,
    overlaps: Array,
    sessions: Array,
    cosines: Array,
    offsets: Array,
) -> None:
    """List, row after row, the sessions within `min_cosine` (above 0) of each (section 4.2)."""
    found = 0
    for row in range(len(rows)):
        size = 0
        while size < WIDTH and rows[row, size] != PAD:
            page = rows[row, size]
            visitors = visits[visit_offsets[page] : visit_offsets[page + 1]]
            for visit in range(len(visitors)):
                overlaps[visitors[visit]] += 1
            size += 1
        if size:
            inverse_norm = 1 / math.sqrt(size)
            for session in range(len(overlaps)):
                cosine = overlaps[session] * inverse_norms[session] * inverse_norm
                overlaps[session] = 0
                # Always write, and advance only on a hit: the branch would be unpredictable.
                sessions[found] = session
                cosines[found] = cosine
                found += cosine >= min_cosine
        offsets[row + 1] = found


@kernel
def pick_greedily(
    sessions: Array,
    weights: Array,
    offsets: Array,
    min_gain: float,
    explained: Array,
    bounds: Array,
    picks: Array,
) -> int:
    """Pick the rows that add most to `explained`, the best weight that each session has so far.

    Gains only fall, so a row's last gain, kept in `bounds`, spares most of the recounting.
    """
    count = 0
    while count < len(picks):
        row = 0
        for other in range(len(bounds)):
            if bounds[other] > bounds[row]:
                row = other
        if bounds[row] < min_gain:
            break
        near = sessions[offsets[row] : offsets[row + 1]]
        offered = weights[offsets[row] : offsets[row + 1]]
        gain = 0.0
        for at in range(len(near)):
            added = offered[at] - explained[near[at]]
            gain += added if added > 0 else 0.0
        if gain < bounds[row]:
            bounds[row] = gain
            continue
        for at in range(len(near)):
            if offered[at] > explained[near[at]]:
                explained[near[at]] = offered[at]
        bounds[row] = -1
        picks[count] = row
        count += 1
    return count


@kernel
def find_nearest(
    tokens: Array,
    offsets: Array,
    holders: Array,
    unit_weights: Array,
    holder_offsets: Array,
    seen: Array,
    scores: Array,
    nearest: Array,
    cosines: Array,
) -> None:
    """Each session's two nearest profiles, given the profiles that hold each page."""
    for session in range(len(offsets) - 1):
        size = 0
        for at in range(offsets[session], offsets[session + 1]):
            page = tokens[at] >> 1
            if seen[page] != session + 1:
                seen[page] = session + 1
                size += 1
                for held in range(holder_offsets[page], holder_offsets[page + 1]):
                    scores[holders[held]] += unit_weights[held]
        first, second, best, runner_up = -1, -1, 0.0, 0.0
        for profile in range(len(scores)):
            score = scores[profile]
            scores[profile] = 0
            if score > runner_up:
                if score > best:
                    first, second, best, runner_up = profile, first, score, best
                else:
                    second, runner_up = profile, score
        norm = math.sqrt(size) if size else 1.0
        nearest[0, session], nearest[1, session] = first, second
        cosines[0, session], cosines[1, session] = best / norm, runner_up / norm


@kernel
def tally_pages(
    tokens: Array,
    offsets: Array,
    members: Array,
    weights: Array,
    group_offsets: Array,
    min_share: float,
    seen: Array,
    touched: Array,
    tally: Array,
    pages: Array,
    shares: Array,
) -> None:
    """Each group's commonest pages, and the weighted share of its sessions that visit them."""
    for group in range(len(group_offsets) - 1):
        count, total = 0, 0.0
        for member in range(group_offsets[group], group_offsets[group + 1]):
            weight = weights[member]
            total += weight
            for at in range(offsets[members[member]], offsets[members[member] + 1]):
                page = tokens[at] >> 1
                if seen[page] != member + 1:
                    touched[count] = page
                    count += seen[page] <= group_offsets[group]
                    seen[page] = member + 1
                    tally[page] += weight
        for at in range(count):
            page = touched[at]
            share = tally[page] / total
            tally[page] = 0
            if share >= min_share:
                _insert(pages[group], shares[group], page, share)


@kernel
def blend_rows(
    pages: Array,
    weights: Array,
    other_pages: Array,
    other_weights: Array,
    min_weight: float,
    summed_pages: Array,
    sums: Array,
) -> None:
    """Add weighted sets row by row, and keep the heaviest pages. `other_weights` is used up."""
    for row in range(len(pages)):
        others = 0
        while others < WIDTH and other_pages[row, others] != PAD:
            others += 1
        for place in range(WIDTH):
            page, weight = pages[row, place], weights[row, place]
            if page == PAD:
                break
            for other in range(others):
                if other_pages[row, other] == page:
                    weight += other_weights[row, other]
                    other_weights[row, other] = 0
            if weight >= min_weight:
                _insert(summed_pages[row], sums[row], page, weight)
        for other in range(others):
            if other_weights[row, other] >= min_weight:
                page, weight = other_pages[row, other], other_weights[row, other]
                _insert(summed_pages[row], sums[row], page, weight)


@helper
def _insert(pages: Array, weights: Array, page: int, weight: float) -> None:
    """Keep a row in order of falling weight, then of page; the last falls off a full one."""
    place = WIDTH
    while place > 0:
        above = weights[place - 1]
        if above > weight or (above == weight and pages[place - 1] < page):
            break
        if place < WIDTH:
            pages[place], weights[place] = pages[place - 1], above
        place -= 1
    if place < WIDTH:
        pages[place], weights[place] = page, weight


@kernel
def multiply_rows(
    pages: Array,
    weights: Array,
    holders: Array,
    unit_weights: Array,
    holder_offsets: Array,
    products: Array,
) -> None:
    """The dot product of each weighted row with each profile."""
    for row in range(len(pages)):
        for place in range(WIDTH):
            page = pages[row, place]
            if page < len(holder_offsets) - 1:
                for held in range(holder_offsets[page], holder_offsets[page + 1]):
                    products[row, holders[held]] += weights[row, place] * unit_weights[held]
