"""What every stage of one run shares."""

from dataclasses import dataclass

from smds_cli.config.settings import SELECTION, Settings
from smds_cli.exceptions import MissedError
from smds_cli.ingest.outcome import Ingested
from smds_cli.reporter import Reporter
from smds_cli.store.database import Store
from smds_cli.workers import Workers

MISSED_SHOWN = 10
ALL_ELSE = "All else was read, and the results are of that."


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

    def delivered[Value](self, result: Value) -> Value:
        """Once the run is closed. A part of the input must not pass for the whole."""
        if missed := self.ingested.missed:
            more = [f"And {len(missed) - MISSED_SHOWN:,} more."] if missed[MISSED_SHOWN:] else []
            error = MissedError("\n".join([*missed[:MISSED_SHOWN], *more, ALL_ELSE]))
            error.result = result
            raise error
        return result
