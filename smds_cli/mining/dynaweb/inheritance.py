"""The archive as it outlives its sessions, so that profiles keep their ids."""

import math
from collections.abc import Container, Mapping, Sequence

import msgspec
import numpy as np

from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.centres import DUPLICATE_COSINE, Centres
from smds_cli.mining.dynaweb.kernels import PAD, WIDTH


class KeptProfile(msgspec.Struct):
    id: int
    support: float
    pages: dict[str, float]  # heaviest first


class Inheritance(msgspec.Struct):
    """Stores keep this as the user's data: a change to it needs a migration."""

    profiles: list[KeptProfile] = []
    next_id: int = 1

    @classmethod
    def of(cls, archive: Archive, names: Sequence[str]) -> Inheritance:
        centres = archive.centres
        rows = zip(centres.pages.tolist(), centres.weights.tolist(), strict=True)
        pages = (
            {names[page]: weight for page, weight in zip(*row, strict=True) if page != PAD}
            for row in rows
        )
        profiles = map(
            KeptProfile, archive.ids.tolist(), archive.support.tolist(), pages, strict=True
        )
        return cls(list(profiles), archive.next_id)

    def among(self, pages: Container[str]) -> Inheritance:
        """Without any other page, and without the profiles that this would turn into others."""
        profiles = []
        for profile in self.profiles:
            kept = {page: weight for page, weight in profile.pages.items() if page in pages}
            if math.hypot(*kept.values()) >= DUPLICATE_COSINE * math.hypot(*profile.pages.values()):
                profiles.append(KeptProfile(profile.id, profile.support, kept))
        return Inheritance(profiles, self.next_id)

    def archive(self, numbers: Mapping[str, int]) -> Archive:
        shape = len(self.profiles), WIDTH
        pages, weights = np.full(shape, PAD, np.int32), np.zeros(shape)
        for row, profile in enumerate(self.profiles):
            pages[row, : len(profile.pages)] = [numbers[page] for page in profile.pages]
            weights[row, : len(profile.pages)] = list(profile.pages.values())
        ids = np.array([profile.id for profile in self.profiles], np.int64)
        support = np.array([profile.support for profile in self.profiles], np.float64)
        return Archive(Centres(pages, weights), ids, support, self.next_id)
