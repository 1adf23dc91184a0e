"""Which runs of neighbouring pages the sessions hold: cheap candidates, to be counted after."""

from typing import NamedTuple

import numpy as np

from smds_cli.model import Array, Sequences, commonest, distinct, offsets_of, run_starts

KEY_BITS = 31


class Runs(NamedTuple):
    pages: Array  # a row for each run
    run: Array  # with `holder`: each distinct pair of a run and one who holds it, in order
    holder: Array
    offsets: Array  # where each run's pairs start

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    def holders(self, run: int) -> Array:
        return self.holder[self.offsets[run] : self.offsets[run + 1]]

    def sums(self, values: Array) -> Array:
        """For each run, the sum of its holders' values."""
        return np.bincount(self.run, values[self.holder], len(self.pages))


def runs_of(
    sequences: Sequences, length: int, usable: Array | None = None, holders: Array | None = None
) -> Runs:
    """Of the mask of `usable` pages, as many of the commonest as fit a key: 127 for four steps.

    `holders` says who each session counts as. By default each counts as itself.
    """
    bits, pages, owners = KEY_BITS // length, sequences.tokens >> 1, sequences.owners
    views = np.bincount(pages, minlength=1 if usable is None else len(usable))
    chosen = np.sort(commonest(views if usable is None else views * usable, (1 << bits) - 1))
    numbers = np.full(len(views), -1)
    numbers[chosen] = np.arange(len(chosen))
    steps, count = numbers[pages], max(0, len(pages) - length + 1)
    keys = steps[:count]
    for ahead in range(1, length):
        keys = keys << bits | steps[ahead : ahead + count]  # negative, once any step is
    at = np.flatnonzero((keys >= 0) & (owners[:count] == owners[length - 1 :]))
    pairs = distinct(keys[at] << 32 | (owners[at] if holders is None else holders[owners[at]]))
    firsts = np.flatnonzero(run_starts(pairs >> 32))
    shifts, sizes = 32 + bits * np.arange(length)[::-1], np.diff(firsts, append=len(pairs))
    return Runs(
        pages=chosen[pairs[firsts, None] >> shifts & (1 << bits) - 1],
        run=np.repeat(np.arange(len(firsts)), sizes),
        holder=pairs & 0xFFFFFFFF,
        offsets=offsets_of(sizes),
    )
