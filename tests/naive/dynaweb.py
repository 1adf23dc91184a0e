"""DynaWeb's arithmetic, the slow and obvious way. A profile is a dict of weights by page."""

import math
from collections import Counter


def cosine(left, right):
    """Section 4.2. A set of pages has a weight of 1 for each."""
    left, right = (v if isinstance(v, dict) else dict.fromkeys(v, 1) for v in (left, right))
    product = sum(weight * right.get(page, 0) for page, weight in left.items())
    return product and product / math.hypot(*left.values()) / math.hypot(*right.values())


def weight(similarity, scale):
    """Equation 3."""
    return math.exp(-((1 - similarity) ** 2) / (2 * scale))


def density(pages, sessions, min_scale, max_scale, reach):
    """Section 4.3: three rounds of equations 3 and 4, with the scale clamped."""
    similarities = [s for s in (cosine(pages, session) for session in sessions) if s >= reach]
    if not similarities:
        return 0
    scale = min_scale
    for _ in range(3):
        weights = [weight(similarity, scale) for similarity in similarities]
        spread = sum(w * (1 - s) ** 2 for w, s in zip(weights, similarities, strict=True))
        scale = min(max(spread / sum(weights), min_scale), max_scale)
    return sum(weights) / scale


def gain(pages, chosen, sessions, scale, min_cosine):
    """The weight that a set adds to the best that each session has from those already chosen."""

    def offered(candidate, session):
        similarity = cosine(candidate, session)
        return weight(similarity, scale) if similarity >= min_cosine else 0

    return sum(
        max(0, offered(pages, session) - max((offered(c, session) for c in chosen), default=0))
        for session in sessions
    )


def relevance(sessions, weights, floor, limit):
    """Table 1: the weighted share of the sessions that visit each page."""
    tally = Counter()
    for session, count in zip(sessions, weights, strict=True):
        for page in set(session):
            tally[page] += count
    return heaviest({page: count / sum(weights) for page, count in tally.items()}, floor, limit)


def blend(old, new, rate, floor, limit):
    mixed = {page: (1 - rate) * old.get(page, 0) + rate * new.get(page, 0) for page in old | new}
    return heaviest(mixed, floor, limit)


def heaviest(profile, floor, limit):
    ordered = sorted(profile.items(), key=lambda item: (-item[1], item[0]))
    return {page: share for page, share in ordered[:limit] if share >= floor}
