"""Sections 4.2-4.4 and 5.4: clusters one batch in one scan, and measures the clusters."""

import numpy as np

from smds_cli.jit import helper, kernel
from smds_cli.mining.smds.alignment import align
from smds_cli.mining.smds.similarity import common_with_centroid, common_with_session, toggle_masks
from smds_cli.mining.smds.workspace import (
    ALIGNED,
    BUDGET,
    COLUMNS,
    COPIES,
    FIRST_COLUMN,
    FIRST_ITEM,
    FIRST_MEMBER,
    FIRST_POSTING,
    FIRST_STEPS,
    LENGTHS,
    MEMBERS,
    MILLION,
    NEXT_COLUMN,
    NEXT_ITEM,
    NEXT_MEMBER,
    NEXT_POSTING,
    NONE,
    POSTED_CLUSTER,
    POSTINGS,
    SCRATCH,
    SCRATCH_TOO,
    SEEN_BY,
    SIMILARITY_SUM,
    SIZE,
    USERS,
    WEIGHT,
    find_steps,
)
from smds_cli.model import Array

# The rules, in millionths so that 7 of 10 does not depend on rounding. K_COUNT is 0 or a count.
MIN_SIMILARITY, TOLERANCE, K_SHARE, K_COUNT, REFRESH_RANK = range(5)

# Refreshing as the paper does can take cubic time, so it has limits.
MOST_MEMBERS = 128
FIRST_BUDGET, BUDGET_PER_TOKEN = 1_000_000, 200


@helper
def _list_for(length: int) -> int:
    return min(length, LENGTHS) - 1


@helper
def _nearest(
    tokens: Array,
    steps: Array,
    length: int,
    session: int,
    rules: Array,
    nodes: Array,
    clusters: Array,
    pages: Array,
    rarity: Array,
    masks: Array,
    bits: Array,
) -> int:
    """Section 4.4's three conditions; a tie goes to the oldest cluster."""
    shortest = -(-length * MILLION // (MILLION + rules[TOLERANCE]))
    longest = length * MILLION // max(1, MILLION - rules[TOLERANCE])
    first_list, lists = _list_for(shortest), _list_for(longest) - _list_for(shortest) + 1
    for step in range(length):
        rarity[step] = 0
        for at in range(steps[step], steps[step + 1]):
            for which in range(first_list, first_list + lists):
                rarity[step] += pages[tokens[at] >> 1, POSTINGS + which]
    best, best_common, best_longer = NONE, rules[MIN_SIMILARITY], MILLION
    # A cluster that holds none of the rarest steps cannot have enough in common with the rest.
    for missed in range(length):
        if (length - missed) * best_longer < best_common * length + (best == NONE):
            break
        step = 0
        for other in range(length):
            step = other if rarity[other] < rarity[step] else step
        rarity[step] = 1 << 60
        for at in range(steps[step] * lists, steps[step + 1] * lists):
            posting = pages[tokens[at // lists] >> 1, FIRST_POSTING + first_list + at % lists]
            while posting != NONE:
                number, posting = nodes[posting, POSTED_CLUSTER], nodes[posting, NEXT_POSTING]
                if not shortest <= clusters[number, FIRST_STEPS] <= longest:
                    continue
                if clusters[number, SEEN_BY] == session:
                    continue
                clusters[number, SEEN_BY] = session
                size = clusters[number, SIZE]
                least = min(size, rules[K_COUNT] or -(-rules[K_SHARE] * size // MILLION))
                common, columns = common_with_centroid(
                    tokens,
                    nodes,
                    clusters[number, FIRST_COLUMN],
                    least,
                    masks,
                    (length + 63) >> 6,
                    bits,
                )
                longer = max(length, columns)
                lead = common * best_longer - best_common * longer
                if lead > 0 or (lead == 0 and number < best):
                    best, best_common, best_longer = number, common, longer
    return best


@helper
def _post(
    tokens: Array,
    start: int,
    stop: int,
    number: int,
    which: int,
    refreshed: bool,
    nodes: Array,
    pages: Array,
) -> None:
    """Lists the cluster under each page that this session may have brought to its alignment."""
    for at in range(start, stop):
        page = tokens[at] >> 1
        first = pages[page, FIRST_POSTING + which]
        is_new = refreshed or nodes[at, WEIGHT] > 0
        if is_new and (first == NONE or nodes[first, POSTED_CLUSTER] != number):
            nodes[at, POSTED_CLUSTER], nodes[at, NEXT_POSTING] = number, first
            pages[page, FIRST_POSTING + which] = at
            pages[page, POSTINGS + which] += 1


@helper
def _enrol(
    tokens: Array, offsets: Array, session: int, cluster: Array, members: Array, pages: Array
) -> int:
    """Updates Figure 3's table. Returns the newcomer's rank, ties last."""
    start, stop = offsets[session], offsets[session + 1]
    for at in range(start, stop):
        pages[tokens[at] >> 1, SCRATCH] += 1
    own, twin, last, member = 0, NONE, NONE, cluster[FIRST_MEMBER]
    while member != NONE:
        first, shared = offsets[member], 0
        equal = offsets[member + 1] - first == stop - start
        for at in range(first, offsets[member + 1]):
            page = tokens[at] >> 1
            pages[page, SCRATCH_TOO] += 1
            shared += pages[page, SCRATCH_TOO] <= pages[page, SCRATCH]
            equal = equal and tokens[at] == tokens[start + at - first]
        for at in range(first, offsets[member + 1]):
            pages[tokens[at] >> 1, SCRATCH_TOO] = 0
        own += shared * members[member, COPIES]
        members[member, SIMILARITY_SUM] += shared
        twin, last, member = member if equal else twin, member, members[member, NEXT_MEMBER]
    for at in range(start, stop):
        pages[tokens[at] >> 1, SCRATCH] = 0
    if twin != NONE:
        members[twin, COPIES] += 1
    else:
        cluster[MEMBERS] += 1
        members[session, COPIES], members[session, SIMILARITY_SUM] = 1, own
        if last == NONE:
            cluster[FIRST_MEMBER] = session
        else:
            members[last, NEXT_MEMBER] = session
    rank, member = 0, cluster[FIRST_MEMBER]
    while member != NONE:
        rank += members[member, COPIES] if members[member, SIMILARITY_SUM] >= own else 0
        member = members[member, NEXT_MEMBER]
    return rank


@helper
def _in_rank_order(offsets: Array, cluster: Array, members: Array, ranked: Array) -> int:
    """Fills `ranked`, ties in order of arrival. Returns what realigning them would cost."""
    count, cost, member = 0, 0, cluster[FIRST_MEMBER]
    while member != NONE:
        place = count
        while (
            place and members[ranked[place - 1], SIMILARITY_SUM] < members[member, SIMILARITY_SUM]
        ):
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place], count = member, count + 1
        cost += (offsets[member + 1] - offsets[member]) * cluster[COLUMNS]
        member = members[member, NEXT_MEMBER]
    return cost


@kernel
def cluster_batch(
    tokens: Array,
    offsets: Array,
    rules: Array,
    labels: Array,
    nodes: Array,
    clusters: Array,
    members: Array,
    pages: Array,
    masks: Array,
    bits: Array,
    steps: Array,
    costs: Array,
    order: Array,
    ranked: Array,
    moves: Array,
) -> tuple[int, int, int]:
    """Returns the number of clusters, of refreshes, and of times that a limit was hit."""
    count = refreshes = limited = 0
    for session in range(len(offsets) - 1):
        start, stop = offsets[session], offsets[session + 1]
        if stop - start < 2:
            continue
        length = find_steps(tokens, offsets, session, steps)
        toggle_masks(tokens, steps, length, masks)
        number = _nearest(
            tokens, steps, length, session, rules, nodes, clusters, pages, costs, masks, bits
        )
        toggle_masks(tokens, steps, length, masks)
        if number == NONE:
            number, count = count, count + 1
            clusters[number, FIRST_STEPS], clusters[number, BUDGET] = length, FIRST_BUDGET
        labels[session], cluster = number, clusters[number]
        cluster[SIZE] += 1
        cluster[BUDGET] += BUDGET_PER_TOKEN * (stop - start)
        refresh = False
        if cluster[MEMBERS] == MOST_MEMBERS:
            limited += 1
        else:
            rank = _enrol(tokens, offsets, session, cluster, members, pages)
            refresh = rank * MILLION <= rules[REFRESH_RANK] * cluster[SIZE] and cluster[MEMBERS] > 1
        if refresh:
            cost = _in_rank_order(offsets, cluster, members, ranked)
            refresh = cost <= cluster[BUDGET]
            cluster[BUDGET] -= cost if refresh else 0
            refreshes, limited = refreshes + refresh, limited + (not refresh)
        if refresh:
            cluster[FIRST_COLUMN], cluster[COLUMNS], cluster[ALIGNED] = NONE, 0, 0
        for place in range(cluster[MEMBERS] if refresh else 1):
            member = ranked[place] if refresh else session
            length = find_steps(tokens, offsets, member, steps)
            copies = members[member, COPIES] if refresh else 1
            identical = cluster[MEMBERS] == 1
            limited += not align(
                tokens, steps, length, copies, identical, nodes, cluster, pages, order, costs, moves
            )
        _post(tokens, start, stop, number, _list_for(cluster[FIRST_STEPS]), refresh, nodes, pages)
    return count, refreshes, limited


@kernel
def measure(
    tokens: Array,
    offsets: Array,
    clusters: Array,
    members: Array,
    masks: Array,
    bits: Array,
    steps: Array,
    totals: Array,
    quality: Array,
) -> None:
    """Each cluster's diameter, and its average distance to its center (AD)."""
    for number in range(len(clusters)):
        member, size, nearest = clusters[number, FIRST_MEMBER], 0, np.inf
        while member != NONE:
            other = members[member, NEXT_MEMBER]
            length = find_steps(tokens, offsets, member, steps)
            toggle_masks(tokens, steps, length, masks)
            while other != NONE:
                common, other_length = common_with_session(
                    tokens, offsets[other], offsets[other + 1], masks, (length + 63) >> 6, bits
                )
                distance = 1 - common / max(length, other_length)
                quality[number, 0] = max(quality[number, 0], distance)
                totals[member] += distance * members[other, COPIES]
                totals[other] += distance * members[member, COPIES]
                other = members[other, NEXT_MEMBER]
            toggle_masks(tokens, steps, length, masks)
            nearest, size = min(nearest, totals[member]), size + members[member, COPIES]
            member = members[member, NEXT_MEMBER]
        quality[number, 1] = nearest / size


@kernel
def export(tokens: Array, nodes: Array, clusters: Array, least_size: int, entries: Array) -> int:
    """Writes (cluster, column, users, page, weight) for each item of the large clusters."""
    count = exported = 0
    for number in range(len(clusters)):
        if clusters[number, SIZE] < least_size:
            continue
        column, place = clusters[number, FIRST_COLUMN], 0
        while column != NONE:
            item, first = nodes[column, FIRST_ITEM], count
            while item != NONE:
                at = count
                while at > first and entries[3, at - 1] > tokens[item] >> 1:
                    entries[3, at], entries[4, at] = entries[3, at - 1], entries[4, at - 1]
                    at -= 1
                entries[3, at], entries[4, at] = tokens[item] >> 1, nodes[item, WEIGHT]
                entries[0, count], entries[1, count] = exported, place
                entries[2, count] = nodes[column, USERS]
                item, count = nodes[item, NEXT_ITEM], count + 1
            column, place = nodes[column, NEXT_COLUMN], place + 1
        exported += 1
    return count
