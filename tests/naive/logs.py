"""Combined-format lines to sessions, one line at a time."""

import re
from collections import defaultdict
from datetime import UTC, datetime

LINE = re.compile(r'(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) (\S+) HTTP/1.1" (\d+) \S+ "[^"]*" "([^"]*)"')


def sessions(lines, timeout=1800):
    views = defaultdict(list)
    for text in lines:
        client, stamp, method, target, status, agent = LINE.fullmatch(text).groups()
        page = target.partition("?")[0]
        if method == "GET" and status in ("200", "304") and not page.endswith((".css", ".png")):
            views[client, agent].append((datetime.strptime(stamp, "%d/%b/%Y:%H:%M:%S %z"), page))
    found = []
    for own in views.values():
        last = None
        for moment, page in sorted(own, key=lambda view: view[0]):
            if last is None or (moment - last).total_seconds() > timeout:
                found.append([moment, moment, []])
            if found[-1][2][-1:] != [page]:
                found[-1][2].append(page)
            found[-1][0] = last = moment
    return [
        {"start": f"{start.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}", "pages": pages}
        for _, start, pages in sorted(found)
    ]


def json_shape(record, kind_of, path=()):
    """Each key of a JSON line, down to four levels, with the kind of its value."""
    shape = set()
    for key, value in record.items() if len(path) < 4 else ():
        if isinstance(value, dict):
            shape |= json_shape(value, kind_of, (*path, key))
        else:
            first = (value or [None])[0] if isinstance(value, list) else value
            shape.add(((*path, key), kind_of("" if first is None else str(first))))
    return frozenset(shape)
