"""What every stage of one run shares."""

from dataclasses import dataclass

from smds_cli.config.settings import SELECTION, Settings
from smds_cli.ingest.outcome import Ingested
from smds_cli.reporter import Reporter
from smds_cli.store.database import Store
from smds_cli.workers import Workers


@dataclass(frozen=True)
class Run:
    command: str
    settings: Settings
    store: Store  # locked, and holding the logs
    workers: Workers
    reporter: Reporter
    ingested: Ingested
    named_logs: bool  # rather than taking them from the store or from the run before

    @property
    def selects(self) -> bool:
        return any(getattr(self.settings, name) for name in SELECTION)
