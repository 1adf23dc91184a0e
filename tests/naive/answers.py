"""Brute-force twins of paths, changes and the overview. A visit is (visitor, start, pages)."""

import re
from collections import Counter
from fnmatch import fnmatchcase
from itertools import pairwise, product
from statistics import median

PAUSE = 10
"""The tests' visits spend this many seconds on each page."""


def places(pages, globs):
    """Where each step is first taken, as far as the visit gets."""
    found = []
    for at, page in enumerate(pages):
        if len(found) < len(globs) and fnmatchcase(page, globs[len(found)]):
            found.append(at)
    return found


def holders(visits, steps, start=0, end=2**32):
    return [v for v in visits if start <= v[1] < end and len(places(v[2], steps)) == len(steps)]


def type_of(page):
    """On the site of tests/answers/traffic.py."""
    return re.sub(r"^/(docs|shop)/[a-h]$", r"/\1/{name}", page)


def commonest(counts, top):
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:top])


def ranking(pages, top):
    def listed(names):
        return [{"page": name, "count": n} for name, n in commonest(Counter(names), top).items()]

    return {"total": len(pages), "pages": listed(pages), "types": listed(map(type_of, pages))}


def failed(failures, top):
    """A failure is (the page before or "", page, status)."""
    ranked = sorted(Counter(failures).items(), key=lambda item: (-item[1], item[0]))[:top]
    requests = [
        {"came_from": source or None, "page": page, "status": status, "count": count}
        for (source, page, status), count in ranked
    ]
    return {"total": len(failures), "requests": requests}


def neighbours(visits, failures, glob, top):
    views = [(v[2], at) for v in visits for at, page in enumerate(v[2]) if fnmatchcase(page, glob)]
    return {
        "page": glob,
        "sessions": len(holders(visits, [glob])),
        "views": len(views),
        "entries": sum(at == 0 for _, at in views),
        "exits": sum(at == len(pages) - 1 for pages, at in views),
        "before": ranking([pages[at - 1] for pages, at in views if at], top),
        "after": ranking([pages[at + 1] for pages, at in views if pages[at + 1 :]], top),
        "linked_from": ranking([], top),  # these logs have no referrers
        "failed_from": failed([f for f in failures if fnmatchcase(f[0], glob)], top),
        "failed_for": failed([f for f in failures if fnmatchcase(f[1], glob)], top),
    }


def funnel(visits, failures, globs, top):
    walks = [(pages, places(pages, globs)) for *_, pages in visits]
    for step, glob in enumerate(globs):
        here = [(pages, found) for pages, found in walks if len(found) > step]
        rests = [p[found[-1] + 1 :] for p, found in here if len(found) == step + 1 < len(globs)]
        waits = [PAUSE * (found[step] - found[step - 1]) for _, found in here if step]
        yield {
            "page": glob,
            "sessions": len(here),
            "median_seconds": median(waits) if waits else None,
            "left": len(rests),
            "exits": rests.count([]),
            "went_to": ranking([rest[0] for rest in rests if rest], top),
            "failed_from": failed([f for f in failures if fnmatchcase(f[0], glob)], top),
        }


def at_step(visits, step, wanted):
    return [v for v in visits if len(v[2]) > step and wanted(v[2][step])]


def weighted_sequence(sessions, route):
    """A session is (pages, types). Per step its pages; per gap its sessions and their types."""
    behind, between = ([Counter() for _ in route] for _ in range(2))
    straying = [0] * len(route)
    for pages, types in sessions:
        choices = ([at for at, name in enumerate(types) if name == step] for step in route)
        ways = [way for way in product(*choices) if all(a < b for a, b in pairwise(way))]
        if ways:
            way = max(ways, key=lambda way: (-way[-1], way[::-1]))
            for step, at in enumerate(way):
                behind[step][pages[at]] += 1
            for step, (at, following) in enumerate(pairwise(way)):
                straying[step] += following > at + 1
                between[step].update(set(types[at + 1 : following]))
    return behind, straying[:-1], between[:-1]
