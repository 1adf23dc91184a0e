"""Linking as plain objects, with every search a scan of all that came before."""

from dataclasses import dataclass, field
from math import inf, log2
from types import SimpleNamespace

from smds_cli.visits import rows as r


@dataclass(eq=False)
class Visit:
    first: object
    last: int
    nodes: list = field(default_factory=list)
    current: object = None
    busy: int = 0

    def node_on(self, place):
        return next((node for node in reversed(self.nodes) if node.place == place), None)


class Linker:
    def __init__(self, timeout):
        self.timeout, self.lines = timeout, []

    def add(self, **given):
        line = SimpleNamespace(**given, number=len(self.lines), visit=None, signs=0)
        line.state, line.shown = r.NO_NODE, line.time
        visit, node = self.whose(line)
        (self.add_fetch if line.role >= r.SENT else self.add_page)(line, visit, node)
        self.lines.append(line)

    def open_nodes(self, line):
        """The newest first."""
        recent = [x for x in reversed(self.lines) if x.state and line.time - x.time <= self.timeout]
        return [
            x
            for x in recent
            if line.time - x.visit.last <= self.timeout and line.time - x.visit.first.time < 86400
        ]

    def whose(self, line):
        def party(x):
            return x.browser if x.flags & r.SHARED else x.visitor

        def cheapest(nodes, cost):
            return min(
                (x for x in nodes if cost(line, x) < inf), key=lambda x: cost(line, x), default=None
            )

        nodes, shared = self.open_nodes(line), line.flags & r.SHARED
        mine = [x for x in nodes if party(x) == party(line)]
        near, node = mine[0] if mine and not shared else None, None
        arrives = not shared and line.flags & r.ROOTED and line.named == line.place
        if not (near or arrives) and line.flags & r.OWN and not line.flags & (r.ALONE | r.VAGUE):
            alike = [x for x in nodes if (x.browser, x.place) == (line.browser, line.named)]
            near = node = cheapest([x for x in alike if not x.flags & r.ALONE], cost_by_place)
        if not near and shared:
            newest = [x for x in mine if x is x.visit.nodes[-1]]
            near = cheapest(newest, cost_on_shared) or seen_last(line, mine)
        visit, names_a_page = near and near.visit, line.flags & r.OWN and not line.flags & r.VAGUE
        return visit, node or (visit.node_on(line.named) if visit and names_a_page else None)

    def add_page(self, line, visit, node):
        state = {r.PAGE: r.VIEW, r.MAYBE: r.WAITING}.get(line.role, r.NO_VIEW)
        if visit:
            newest, linked, ahead = visit.nodes[-1], False, False
            if line.flags & r.VAGUE:
                linked, ahead = True, line.time - visit.last <= 1 and visit.current
            elif node and node.place != line.place:
                ahead = node.role != r.SENT and is_ahead(line, node)
                linked = not ahead
                name(line, node)
            led_here = newest.role == r.REDIRECT and line.time - newest.time <= 10
            if state == r.VIEW and ahead and not (led_here or line.flags & r.FORWARDED):
                state = r.WAITING
            if linked and line.time - newest.time > 2:
                line.signs |= r.FOLLOWED
            on = visit.current
            twice = on and (on.state, on.place) == (r.INFERRED, line.place)
            if twice and state != r.WAITING and line.time - on.time <= 60:
                on.state = r.NO_VIEW
                line.signs |= on.signs
        add_node(line, visit, state)

    def add_fetch(self, line, visit, node):
        if visit and line.role != r.SENT and node is not visit.nodes[-1]:
            take_back(line, visit, node)
        line.visit, on = visit, visit and visit.current
        with_page = line.flags & r.ROOTED and visit and line.time - visit.last <= 5
        if node:
            name(line, node)
            opens = line.flags & r.OPENS and line.flags & r.TELLS and not line.flags & r.SHARED
            away = visit.current is not node and line.time - visit.last > 1
            if opens and away and node.state in (r.VIEW, r.INFERRED):
                line.place, node = line.named, line
                add_node(line, visit, r.INFERRED)
        elif line.flags & r.TELLS and not (with_page or self.was_mentioned(line)):
            fresh = on and on.role <= r.BARRED and line.time - on.time <= 1
            node = on if fresh and not on.signs & r.NAMED else line
            line.place = line.named
            add_node(line, visit, r.INFERRED if node is line else r.NO_VIEW)
            node.signs |= r.NAMED
        else:
            node = on
        if node and line.role == r.SENT:
            node.signs |= r.SENT_OFF
        elif node:
            node.visit.busy = line.time
            if line.flags & (r.OWN | r.BLIND):
                node.signs |= r.LOADED
            elif line.time - node.time <= 5:
                node.loads += line.loads

    def was_mentioned(self, line):
        return any(
            (x.visitor, x.named) == (line.visitor, line.named)
            and line.time - x.time <= self.timeout
            for x in self.lines
            if x.role >= r.SENT and x.flags & r.TELLS
        )


def distance(line, node):
    if node.visitor == line.visitor or (node.network == line.network and line.flags & r.EDGE):
        return 0
    return 1 if node.network == line.network or line.flags & node.flags & r.EDGE else 2


def was_sent_on(line, node):
    return (node.role, node.named) == (r.REDIRECT, line.named) and line.time - node.time <= 10


def cost_by_place(line, node):
    far, waited = distance(line, node), line.time - node.visit.last
    if far == 2 and waited > 5 and (line.flags & r.KNOWN or node.visit.nodes[-1].flags & r.GOES_ON):
        return inf
    if line.role < r.SENT and was_sent_on(line, node.visit.nodes[-1]):
        return 6 * far - 6
    elsewhere, too_soon = node.visit.current is not node, line.role == r.PAGE and waited <= 1
    return (
        log2(2 + waited)
        + 6 * far
        + (6 if line.role in (r.REDIRECT, r.SENT) else 3) * elsewhere
        + 2 * too_soon
    )


def cost_on_shared(line, node):
    far, waited = distance(line, node), line.time - node.time
    cost = log2(2 + waited) + 6 * far
    if far == 2:
        return inf
    if line.flags & r.HANDED_BACK:
        left = node.role == r.REDIRECT or node.signs & r.SENT_OFF
        return cost if left else cost + 6 + 8 * (waited < 10)
    if was_sent_on(line, node):
        return cost - 6
    return cost if line.flags & r.VAGUE or line.role >= r.SENT else inf


def seen_last(line, nodes):
    rivals = [node for node in nodes if distance(line, node) == 0]
    patience = line.patience * (6 if line.flags & r.OWN else 1)
    new = [x for x in rivals if x is x.visit.first or x.place != x.visit.first.place]
    arrivals = sum(node.role == r.PAGE and not node.flags & r.OWN for node in new)
    for node in rivals[:1]:
        if node.role != r.REDIRECT and (line.time - node.time + 1) * max(arrivals, 1) <= patience:
            return node
    return None


def add_node(line, visit, state):
    line.visit = visit = visit or Visit(line, line.time)
    line.state = state
    visit.nodes.append(line)
    if state != r.WAITING and line.role != r.REDIRECT:
        visit.current = line
    if state in (r.VIEW, r.INFERRED):
        visit.last = line.time


def name(line, node):
    visit, late = node.visit, line.time - node.time > (5 if node.flags & r.PRERENDERED else 2)
    if node.state == r.WAITING:
        if line.flags & r.PRERENDERED or (node.flags & r.PRERENDERED and not late):
            return
        if late and (line.role >= r.SENT or visit.last > node.time):
            node.shown = line.time
        node.signs |= r.CACHED * late
        node.state, visit.current, visit.last = r.VIEW, node, max(visit.last, node.shown)
    node.signs |= r.NAMED


def is_ahead(line, node):
    waited = line.time - node.shown
    before = node.visit.node_on(line.place)
    on_load = line.time - node.visit.busy <= 5 and waited <= 60
    late = on_load or (before and before.state == r.WAITING)
    return waited <= 1 or bool(line.flags & r.FETCHES_LATE and late)


def take_back(line, visit, node):
    newest = visit.nodes[-1]
    source = visit.node_on(newest.named) if newest.flags & r.OWN else None
    just_now = newest.state == r.VIEW and line.time - newest.time <= 1
    if not just_now or newest.signs & r.NAMED or not source or source is newest:
        return
    if node is source and source.signs & r.CACHED and not source.signs & r.LOADED:
        newest.state, visit.current, source.shown = r.WAITING, source, newest.time
    elif (
        newest.flags & r.FETCHES_LATE and not line.flags & r.OWN and line.time - source.shown <= 60
    ):
        newest.state, visit.current = r.WAITING, source
