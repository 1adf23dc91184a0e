"""SMDS as the paper gives it. A sequence is a tuple of frozensets."""

import math
from collections import Counter
from fractions import Fraction


def lcs(one, other):
    table = [[0] * (len(other) + 1) for _ in range(len(one) + 1)]
    for i, left in enumerate(one):
        for j, right in enumerate(other):
            matched = table[i][j] + 1 if left & right else 0
            table[i + 1][j + 1] = max(matched, table[i][j + 1], table[i + 1][j])
    return table[-1][-1]


def similarity(one, other):
    return Fraction(lcs(one, other), max(len(one), len(other)))


def aligned(columns, size, sequence, copies=1):
    """A column is (users, Counter of items). Ties prefer pairing, then skipping a column."""

    def replacing(column, step):
        users, weights = column
        mass = sum(weights.values()) + users * len(step)
        error = Fraction(mass - 2 * sum(weights[item] for item in step), mass)
        return (error * users + size - users) / size

    cost = [[i + j for j in range(len(sequence) + 1)] for i in range(len(columns) + 1)]
    for i, column in enumerate(columns):
        for j, step in enumerate(sequence):
            gap = min(cost[i][j + 1], cost[i + 1][j]) + 1
            cost[i + 1][j + 1] = min(cost[i][j] + replacing(column, step), gap)
    i, j, result = len(columns), len(sequence), []
    while i or j:
        own = Counter(dict.fromkeys(sequence[j - 1], copies))
        if (
            i
            and j
            and cost[i][j] == cost[i - 1][j - 1] + replacing(columns[i - 1], sequence[j - 1])
        ):
            result.append((columns[i - 1][0] + copies, columns[i - 1][1] + own))
            i, j = i - 1, j - 1
        elif i and cost[i][j] == cost[i - 1][j] + 1:
            result.append(columns[i - 1])
            i -= 1
        else:
            result.append((copies, own))
            j -= 1
    return result[::-1]


def filtered(columns, least):
    steps = (
        frozenset(item for item in weights if weights[item] >= least) for _, weights in columns
    )
    return tuple(step for step in steps if step)


def shared_items(one, other):
    def items(sequence):
        return Counter(item for step in sequence for item in step)

    return sum((items(one) & items(other)).values())


class Cluster:
    def __init__(self):
        self.members, self.columns, self.sums = [], [], []

    def centroid(self, k):
        least = math.ceil(k if k >= 1 else k * len(self.members))
        return filtered(self.columns, min(least, len(self.members)))

    def add(self, sequence, refresh_rank):
        shared = [shared_items(sequence, member) for member in self.members]
        self.sums = [*(old + new for old, new in zip(self.sums, shared, strict=True)), sum(shared)]
        self.members.append(sequence)
        rank = sum(total >= self.sums[-1] for total in self.sums)
        if rank > refresh_rank * len(self.members):
            self.columns = aligned(self.columns, len(self.members) - 1, sequence)
            return
        totals = dict(zip(self.members, self.sums, strict=True))
        self.columns, size = [], 0
        for member in sorted(totals, key=lambda member: -totals[member]):
            self.columns = aligned(self.columns, size, member, self.members.count(member))
            size += self.members.count(member)

    def quality(self):
        """The diameter, and AD."""
        rows = {a: [1 - similarity(a, b) for b in self.members] for a in set(self.members)}
        return max(map(max, rows.values())), min(map(sum, rows.values())) / len(self.members)


def cluster(sequences, min_similarity="0.7", tolerance="0.2", k="0.3", refresh_rank="0.5"):
    """The clusters, and each sequence's cluster number; -1 for a single page."""
    clusters, labels = [], []
    for sequence in sequences:
        if sum(map(len, sequence)) < 2:
            labels.append(-1)
            continue
        best, best_similarity = len(clusters), Fraction(min_similarity)
        for number, candidate in enumerate(clusters):
            first = len(candidate.members[0])
            if abs(len(sequence) - first) <= Fraction(tolerance) * first:
                found = similarity(sequence, candidate.centroid(Fraction(k)))
                if found > best_similarity:
                    best, best_similarity = number, found
        if best == len(clusters):
            clusters.append(Cluster())
        clusters[best].add(sequence, Fraction(refresh_rank))
        labels.append(best)
    return clusters, labels


def holds(session, pattern, gaps=True):
    if not gaps:
        places = range(len(session) - len(pattern) + 1)
        return any(holds(session[at : at + len(pattern)], pattern) for at in places)
    rest = iter(session)
    return all(any(set(step) <= set(other) for other in rest) for step in pattern)
