"""Sessions with no long journey in them, and rare ones to plant there."""

import random
from itertools import accumulate


def random_walk(count, seed, pages=200, links=5):
    """Each page links to a few others, and the next one depends on it alone."""
    rng = random.Random(seed)
    onward = [rng.sample([*range(page), *range(page + 1, pages)], links) for page in range(pages)]
    zipf = list(accumulate(1 / rank for rank in range(1, pages + 1)))
    walks = []
    for _ in range(count):
        walk = rng.choices(range(pages), cum_weights=zipf)
        while rng.random() < 0.8:
            walk += rng.choices(onward[walk[-1]], cum_weights=zipf[:links])
        walks.append(walk)
    return walks


def with_rare_journeys(sessions, seed, share=0.001):
    """Ten journeys of 6-8 of the site's pages. A tenth of the steps is lost, and as many added."""
    rng = random.Random(seed)
    pages = sorted({page for session in sessions for page in session})
    journeys = [rng.sample(pages, rng.randint(6, 8)) for _ in range(10)]

    def noisy(journey):
        for page in journey:
            yield from [page] * (rng.random() > 0.1)
            yield from [rng.choice(rng.choice(sessions))] * (rng.random() < 0.1)

    mixed = sessions + [list(noisy(one)) for one in journeys * round(share * len(sessions))]
    rng.shuffle(mixed)
    return mixed, journeys


def write_spmf(sessions, path):
    path.write_text("".join(" -1 ".join(map(str, one)) + " -1 -2\n" for one in sessions if one))
    return path
