"""One file on its way into the store, and the verdict on the lines that no format read."""

from dataclasses import dataclass, field
from functools import cached_property

from smds_cli.config.settings import Reading
from smds_cli.exceptions import InputError, NoLogError
from smds_cli.read import diagnosis, excerpts
from smds_cli.read.likeness import is_like_request
from smds_cli.read.reader import BAD_LINES_SHOWN, BadLine, ChunkResult
from smds_cli.read.scan.loose import status_place
from smds_cli.store.logs import StoredLog, readable

HOPELESS = 50_000
# Servers garble a line now and then. More than this is a format that smds does not know.
MANY_MISSED, MISSED_SHARE, MISSED_IN_A_ROW = 20, 0.01, 3


@dataclass
class Passage:
    name: str
    head: bytes
    should_be_log: bool
    """It is named as one, or an earlier run found one at its path."""
    is_table: bool = False
    record: StoredLog | None = None
    starts_log: bool = True
    has_news: bool = False
    fits_format_given: bool = False
    read: int = 0
    failed: int = 0
    missed: int = 0  # the failed lines that look like requests
    of_other_logs: int = 0
    bad_lines: list[BadLine] = field(default_factory=list)

    def add(self, result: ChunkResult, record: StoredLog) -> None:
        """Before the record has these lines."""
        unread, read = result.unread, readable(result.reasons)
        shown = [bad._replace(number=record.lines + bad.number) for bad in result.bad_lines]
        earlier = [] if unread.requests and not self.missed else self.bad_lines
        self.bad_lines = (earlier + shown)[:BAD_LINES_SHOWN]
        self.read, self.failed = self.read + read, self.failed + result.reasons["malformed"]
        self.missed += unread.requests
        self.of_other_logs += unread.of_other_logs
        self.fits_format_given |= result.fits_first
        record.missed_in_a_row = unread.requests_at_end + (0 if read else record.missed_in_a_row)

    @cached_property
    def status_place(self) -> int:
        return status_place(self.head)

    @property
    def is_unread(self) -> bool:
        """It is a new log, and no line of it was read."""
        return self.starts_log and self.failed > 0 and not self.read

    @property
    def is_no_log(self) -> bool:
        if not self.is_unread or 2 * self.missed >= self.failed:
            return False
        if self.head.lstrip()[:1] in (b"[", b"{") and is_like_request(self.head):
            return False  # JSON that is spread over lines
        # A lone line may be the end of one that rotation cut in two.
        return not self.should_be_log or self.of_other_logs > 0 or self.failed == 1

    @property
    def is_hopeless(self) -> bool:
        return self.failed >= HOPELESS and self.is_unread

    @property
    def has_stopped(self) -> bool:
        """The log's latest lines are all missed."""
        in_a_row = self.record.missed_in_a_row if self.record and self.missed else 0
        return self.is_unread or in_a_row >= MISSED_IN_A_ROW

    @property
    def misses_requests(self) -> bool:
        enough = min(max(MANY_MISSED, MISSED_SHARE * self.read), max(MISSED_IN_A_ROW, self.read))
        return self.has_stopped or self.missed >= enough

    def refusal(self, reading: Reading) -> InputError:
        whole = self.record.reasons if self.record else {}
        counts = max(self.read, readable(whole)), max(self.failed, whole.get("malformed", 0))
        facts = (self.name, self.head, self.bad_lines[0], *counts)
        error = diagnosis.unrecognised(*facts, reading)
        return NoLogError(str(error)) if self.is_no_log else error

    def examples(self) -> list[str]:
        return list(map(excerpts.located, self.bad_lines))
