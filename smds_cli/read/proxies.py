"""Notices when the addresses in a log belong to a proxy rather than to visitors."""

import numpy as np

from smds_cli.model import Array, distinct
from smds_cli.schema import CDN, NO_ADDRESS, PRIVATE


class ProxyWatch:
    FEW_CLIENTS, MANY_AGENTS, ENOUGH, LOOKS_AT = 5, 8, 20, 50_000

    def __init__(self) -> None:
        self._clients: list[Array] = []
        self._agents: list[Array] = []
        self._seen = 0

    def add(self, clients: Array, agents: Array, rows: Array) -> None:
        """`rows` gives each request's place in `clients` and in the agents' hashes."""
        if self._seen < self.LOOKS_AT:
            self._clients.append(clients[rows[: self.LOOKS_AT]])
            self._agents.append(agents[rows[: self.LOOKS_AT]])
            self._seen += len(rows)

    def warning(self) -> str | None:
        if not self._seen:
            return None
        clients, agents = np.concatenate(self._clients), np.concatenate(self._agents)
        if np.mean(clients["form"] == NO_ADDRESS) > 0.5:
            return (
                "Most lines name no client, so all visitors with one browser pass for one, or for "
                "a bot. Log the client's address."
            )
        if self._seen < self.ENOUGH:
            return None
        if np.mean(clients["kind"] == CDN) > 0.5:
            return (
                "Most requests come from Cloudflare's proxies, which hide the visitors. Log "
                "X-Forwarded-For and set `trusted_proxies: [private, cloudflare]`."
            )
        hashes, counts = np.unique(clients["hash"], return_counts=True)
        busiest = np.isin(clients["hash"], hashes[np.argsort(counts)[-self.FEW_CLIENTS :]])
        busiest &= clients["with_agent"] == 1
        pairs = len(distinct(clients["hash"][busiest] ^ agents[busiest]))
        shared = pairs >= max(self.MANY_AGENTS, 3 * min(len(hashes), self.FEW_CLIENTS))
        lopsided = np.mean(clients["kind"][busiest] == PRIVATE) > 0.9 if busiest.any() else False
        if np.mean(busiest) < 0.9 or not (shared or lopsided or len(clients) >= 25 * self.ENOUGH):
            return None
        return (
            "Nearly all requests come from a few addresses, so a proxy or CDN probably hides the "
            "visitors. Log X-Forwarded-For and list the proxy under `trusted_proxies`."
        )
