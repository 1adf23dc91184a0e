"""The strongest part of the pattern tree, shaped for folding: a run with no fork is one branch."""

from dataclasses import dataclass, field

from smds_cli.results.common import Steps
from smds_cli.results.tree import Tree

DEEPEST = 24


@dataclass
class Branch:
    steps: Steps
    support: int  # of the pattern that ends here, or 0
    sessions: int  # that hold that pattern
    total: int  # of all patterns that pass through it, shown or not
    children: list[Branch] = field(default_factory=list)


def strongest_branches(tree: Tree, most_nodes: int) -> tuple[list[Branch], int]:
    """The branches from the root, and the number of patterns that they leave out."""
    nodes = {node.id: node for node in tree.nodes}
    totals = dict.fromkeys([None, *nodes], 0)
    for node in reversed(tree.nodes):
        totals[node.id] += node.support or 0
        totals[node.parent] += totals[node.id]
    # A parent's total is at least its child's and it stands before it, so it is kept first.
    kept = sorted(tree.nodes, key=lambda node: -totals[node.id])[:most_nodes]
    children: dict[int | None, list[int]] = {}
    for node in kept:
        children.setdefault(node.parent, []).append(node.id)
    shown = 0

    def branch(number: int, depth: int) -> Branch:
        nonlocal shown
        steps: Steps = []
        while True:
            node, below = nodes[number], children.get(number, [])
            if node.edge == "next_itemset" or not steps:
                steps.append([])
            steps[-1].append(node.page)
            if node.support or len(below) != 1 or totals[below[0]] < totals[number]:
                break
            number = below[0]
        shown += bool(node.support)
        forks = [branch(child, depth + 1) for child in below if depth < DEEPEST]
        return Branch(steps, node.support or 0, node.sessions or 0, totals[number], forks)

    roots = [branch(number, 1) for number in children.get(None, [])]
    return roots, sum(bool(node.support) for node in tree.nodes) - shown
