"""The columns of the tables that the SMDS kernels share.

Nothing is allocated while clustering. Each column of an alignment, each weighted item in it and
each entry of the page index is made by some token of the batch, and lives in that token's row.
"""

from smds_cli.jit import helper
from smds_cli.model import Array

NONE = -1
MILLION = 1_000_000

# Per token.
NEXT_COLUMN, USERS, TOTAL, FIRST_ITEM, NEXT_ITEM, WEIGHT, NEXT_POSTING, POSTED_CLUSTER = range(8)
# Per cluster.
FIRST_COLUMN, COLUMNS, ALIGNED, SIZE, FIRST_STEPS, FIRST_MEMBER, MEMBERS, SEEN_BY, BUDGET = range(9)
# Per session. A member stands for all identical sessions of its cluster.
NEXT_MEMBER, COPIES, SIMILARITY_SUM = range(3)
# Per page. It lists the clusters that hold it by their length, the longer ones together.
LENGTHS = 12
SCRATCH, SCRATCH_TOO, FIRST_POSTING, POSTINGS = 0, 1, 2, 2 + LENGTHS


@helper
def find_steps(tokens: Array, offsets: Array, session: int, steps: Array) -> int:
    """Fills `steps` with where each step starts, and the last one ends. Returns their number."""
    count = 0
    for at in range(offsets[session], offsets[session + 1]):
        if not tokens[at] & 1:
            steps[count] = at
            count += 1
    steps[count] = offsets[session + 1]
    return count
