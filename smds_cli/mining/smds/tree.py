"""The paper's output: a prefix tree of each large cluster's pattern, with its history."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from smds_cli.config.clock import iso
from smds_cli.config.settings import Smds
from smds_cli.mining.smds.batch import Alignments, filter_for, tree_threshold
from smds_cli.mining.smds.windows import TiltedWindows
from smds_cli.model import Array, Pattern, Sequences, Sessions, steps_of
from smds_cli.results.tree import BatchSpan, Tree, TreeNode

Counting = Callable[[Sequences, Sequence[Pattern]], Array]
"""Gives the number of these sessions that hold each pattern."""


class PatternTree:
    def __init__(self, settings: Smds) -> None:
        self._settings = settings
        self._windows: TiltedWindows[Pattern] = TiltedWindows()
        self._found_in: dict[Pattern, int] = {}
        self._filters: dict[Pattern, int] = {}
        self._evicted = 0
        self._ends = [0]  # the sessions up to each batch

    @property
    def _batches(self) -> int:
        return len(self._ends) - 1

    def add_batch(self, clusters: Iterable[tuple[Pattern, int, int]], sessions: int) -> None:
        """Takes each cluster's pattern, size and filter k."""
        self._ends.append(self._ends[-1] + sessions)
        counts: Counter[Pattern] = Counter()
        for pattern, size, k in sorted(clusters, key=lambda cluster: cluster[1]):
            counts[pattern] += size
            self._found_in.setdefault(pattern, self._batches)
            self._filters[pattern] = k
        self._windows.add(self._batches, counts)
        aged = self._windows.drop_before(self._batches - self._settings.history_batches + 1)
        if aged or len(self._found_in) > 2 * self._settings.max_patterns:
            kept, evicted = self._strongest()
            self._evicted += evicted
            self._found_in = {pattern: self._found_in[pattern] for pattern in kept}
            self._filters = {pattern: self._filters[pattern] for pattern in kept}
            for window in self._windows.newest_first():
                window.counts = Counter({key: n for key, n in window.counts.items() if key in kept})

    def _strongest(self) -> tuple[dict[Pattern, int], int]:
        totals: Counter[Pattern] = Counter()
        for window in self._windows.newest_first():
            totals.update(window.counts)
        ranked = sorted(totals.items(), key=lambda item: (-item[1], item[0]))
        most = self._settings.max_patterns
        return dict(ranked[:most]), max(0, len(ranked) - most)

    def result(self, sessions: Sessions, count: Counting) -> Tree:
        """Nodes come depth first, so a node's parent stands before it."""
        (supports, evicted), pages = self._strongest(), sessions.pages
        windows, patterns = self._windows.newest_first(), sorted(supports)
        parts = [range(self._ends[window.first - 1], self._ends[window.last]) for window in windows]
        exact = np.array(
            [count(sessions.sequences.between(part.start, part.stop), patterns) for part in parts]
        )
        nodes: list[TreeNode] = []
        path: list[tuple[int, int]] = []  # the tokens and node ids from the root
        for pattern, held in zip(patterns, exact.T.tolist(), strict=True):
            shared = 0
            while shared < len(path) and path[shared][0] == pattern[shared]:
                shared += 1
            del path[shared:]
            for token in pattern[shared:]:
                parent = path[-1][1] if path else None
                edge = "same_itemset" if token & 1 else "next_itemset"
                path.append((token, len(nodes) + 1))
                nodes.append(TreeNode(len(nodes) + 1, parent, pages[token >> 1], edge))
            node, found_in = nodes[-1], self._found_in[pattern]
            node.steps, node.k, node.support = (
                steps_of(pattern, pages),
                self._filters[pattern],
                supports[pattern],
            )
            node.windows = [
                window.counts[pattern] if window.last >= found_in else None for window in windows
            ]
            node.sessions, node.sessions_in_windows = sum(held), held
        spans = [
            BatchSpan(window.first, window.last, len(part), *_dates(sessions.ends, part))
            for window, part in zip(windows, parts, strict=True)
        ]
        return Tree(self._batches, spans, nodes, self._evicted + evicted)


def _dates(ends: Array | None, part: range) -> tuple[str | None, str | None]:
    return (None, None) if ends is None else (iso(int(ends[part[0]])), iso(int(ends[part[-1]])))


def grow_tree(alignments: Alignments, batch_sizes: list[int], settings: Smds) -> PatternTree:
    """Algorithm 1's loop over batches that are already clustered."""
    filters = filter_for(settings.k, alignments.sizes)
    patterns = alignments.filtered(filters)
    thresholds = np.array([tree_threshold(settings, size) for size in batch_sizes], np.int64)
    large = np.flatnonzero(
        (alignments.sizes >= thresholds[alignments.batches]) & (patterns.lengths > 0)
    )
    per_batch: list[list[tuple[Pattern, int, int]]] = [[] for _ in batch_sizes]
    columns = (large, alignments.batches[large], alignments.sizes[large], filters[large])
    for number, batch, size, k in zip(*(column.tolist() for column in columns), strict=True):
        per_batch[batch].append((patterns.pattern(number), size, k))
    tree = PatternTree(settings)
    for clusters, size in zip(per_batch, batch_sizes, strict=True):
        tree.add_batch(clusters, size)
    return tree
